#!/usr/bin/env bash
# Builds the binaries in this folder, each with perf2bolt's fdata. Needs LLVM 22 and mold on PATH.
set -euo pipefail
cd "$(dirname "$0")"
data=../../../fixtures/data

# The code is that of the fixture pack-bolt, whose recordings therefore fit.
llvm-bolt $data/pack -o translated --data $data/pack.fdata --reorder-blocks=ext-tsp --reorder-functions=cdsort \
  --split-functions --split-all-cold --no-huge-pages --no-threads --enable-bat >/dev/null
perf2bolt translated --pa -p $data/pack-bolt.sampled.preagg -o translated.fdata >/dev/null

for linker in lld mold; do
  clang -O0 -nostdlib -static -fuse-ld=$linker slots.c -o $linker
  llvm-objdump -d --no-show-raw-insn $linker | awk '$2 == "callq" { print "B", substr($1, 1, length($1) - 1), substr($3, 3), 7, 0 }' >$linker.preagg
  perf2bolt $linker --pa -p $linker.preagg -o $linker.fdata >/dev/null
done
