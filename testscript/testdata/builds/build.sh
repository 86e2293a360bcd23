#!/usr/bin/env bash
# Builds the pack fixture with one fault or edit each, for the scenarios of audit and of causes.
# The PATH must have go, gcc and LLVM 22 with BOLT and llvm-profgen.
set -euo pipefail
export LC_ALL=C

here=$(cd "$(dirname "$0")" && pwd)
root=$here/../../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(cd "$root" && go build -o "$work/pgogate" ./cmd/pgogate)
cd "$work"
mkdir keep
cp "$root"/fixtures/src/{pack.c,pack.h,lz.c,huffman.c,huffman.h} .

sources=(pack.c lz.c huffman.c)
common=(-O2 -w "-ffile-prefix-map=$work=." -ffile-prefix-map=/usr=sysroot)
debug=(-g -gz)
link=(-fuse-ld=lld -no-pie)
map=(-fbasic-block-address-map -mllvm "-pgo-analysis-map=func-entry-count,bb-freq,br-prob")

# train NAME ARGS...: writes NAME.profdata from a build with these compiler arguments.
train() {
  clang "${common[@]}" "${link[@]}" -fprofile-generate "${@:2}" -o first
  LLVM_PROFILE_FILE=$1.profraw ./first text 1 >/dev/null
  llvm-profdata merge "$1.profraw" -o "keep/$1.profdata"
}

# final NAME ARGS...: links the build that would be shipped.
final() { clang "${common[@]}" "${debug[@]}" "${link[@]}" "${map[@]}" "${@:2}" -o "keep/$1"; }

record() { ./pgogate trace -o "$1" -- "keep/$1" text 3 >/dev/null && mv "$1.pin" keep; }

# sample NAME FLAGS...: writes NAME.afdo, a sample profile, from an exact run.
sample() {
  clang "${common[@]}" -g "${link[@]}" "${@:2}" "${sources[@]}" -o sampled
  ./pgogate trace -- ./sampled text 1 >/dev/null
  awk '$2 ~ /^[0-9a-f]+$/ && $3 ~ /^[0-9a-f]+$/ && $1 != "F" { branches[$2 "->" $3] += $1 == "B" ? $4 : $5 }
    $1 ~ /^[TR]$/ && $3 ~ /^[0-9a-f]+$/ && length($4) < 12 { runs[$3 "-" $4] += $5 }
    END {
      print length(runs); for (r in runs) print r ":" runs[r]
      print length(branches); for (b in branches) print b ":" branches[b]
    }' sampled.preagg >sampled.txt
  llvm-profgen --binary sampled --unsymbolized-profile sampled.txt --use-offset=0 -o "keep/$1.afdo" 2>/dev/null
}

instrumentation() {
  train healthy "${sources[@]}"
  use=-fprofile-use=keep/healthy.profdata
  final healthy $use "${sources[@]}"
  record healthy
  final small $use -Os "${sources[@]}"
  record small

  clang "${common[@]}" "${debug[@]}" -c lz.c "${map[@]}" -o without-profile.o
  final without-profile $use pack.c without-profile.o huffman.c
  clang "${common[@]}" "${debug[@]}" -c huffman.c -o without-flags.o
  final without-flags $use pack.c lz.c without-flags.o

  train dot-slash pack.c ./lz.c huffman.c
  final dot-slash -fprofile-use=keep/dot-slash.profdata "${sources[@]}"
  train O0 -O0 "${sources[@]}"
  final O0 -fprofile-use=keep/O0.profdata "${sources[@]}"

  sed -i.original 's|for (; at < end && at < searchable; at++) {|& if (in[at] % 2) continue;|' lz.c
  train edited "${sources[@]}"
  final edited -fprofile-use=keep/edited.profdata "${sources[@]}"
  record edited
  final edited-unplaced -fprofile-use=keep/edited.profdata -mllvm -disable-block-placement "${sources[@]}"
  record edited-unplaced
  mv lz.c.original lz.c

  clang "${common[@]}" "${link[@]}" -s -Wl,--gc-sections -fprofile-generate "${sources[@]}" -o keep/instrumented-clang
  # The counters hold the path of their object, less the working folder.
  gcc "${common[@]}" -fprofile-generate=/gcda "-fprofile-prefix-path=$work" -c "${sources[@]}"
  gcc -s -fprofile-generate pack.o lz.o huffman.o -o keep/instrumented-gcc
}

# With LTO, the second round of context-sensitive training is applied by the linker.
context() {
  local lto=(-flto=thin "-Wl,--lto-basic-block-address-map" -Xlinker -mllvm -Xlinker "${map[2]}")
  train first -flto=thin "${sources[@]}"
  clang "${common[@]}" "${link[@]}" -flto=thin -fprofile-use=keep/first.profdata -fcs-profile-generate "${sources[@]}" -o second
  LLVM_PROFILE_FILE=second.profraw ./second text 1 >/dev/null
  llvm-profdata merge second.profraw -o keep/second.profdata
  llvm-profdata merge keep/{first,second}.profdata -o keep/both.profdata
  LLVM_PROFILE_FILE=idle.profraw ./second >/dev/null 2>&1 || true
  llvm-profdata merge --text idle.profraw | awk '/^# Counter Values/ { zero = 1; print; next } /^#|^$/ { zero = 0 } { print zero ? 0 : $0 }' >idle.txt
  llvm-profdata merge keep/first.profdata idle.txt -o keep/idle.profdata
  clang "${common[@]}" -g -flto=thin -fprofile-use=keep/both.profdata -c "${sources[@]}"
  final both "${lto[@]}" -fprofile-use=keep/both.profdata pack.o lz.o huffman.o
  final unlinked "${lto[@]}" pack.o lz.o huffman.o
}

samples() {
  sample lines -fdebug-info-for-profiling
  llvm-profdata merge --sample --extbinary --use-md5 keep/lines.afdo -o keep/md5.afdo
  local use=(-fdebug-info-for-profiling -fprofile-sample-use=keep/lines.afdo)
  final lines "${use[@]}" "${sources[@]}"
  final lines-renamed "${use[@]}" -Dfind_match=longest_match "${sources[@]}"
  sample probes -fpseudo-probe-for-profiling
  final probes -fpseudo-probe-for-profiling -fprofile-sample-use=keep/probes.afdo "${sources[@]}"
  final probes-edited -fpseudo-probe-for-profiling -fprofile-sample-use=keep/probes.afdo -DEDIT_STALE "${sources[@]}"
  sed -i 's|^  unsigned tries = MAX_TRIES;|\n\n\n&|' lz.c
  final lines-shifted "${use[@]}" "${sources[@]}"
}

bolt() {
  cp "$root"/fixtures/data/{pack,pack.fdata} .
  local reorder=(--reorder-blocks=ext-tsp --reorder-functions=cdsort)
  rewrite() { llvm-bolt pack -o "keep/$1" --no-huge-pages "${@:2}" >/dev/null 2>&1; }
  echo '1 other 0 1 other 10 0 100' >other.fdata
  rewrite bolt-no-profile "${reorder[@]}"
  rewrite bolt-other-profile "${reorder[@]}" --data other.fdata
  rewrite instrumented-bolt --instrument --instrumentation-file=prof.fdata
}

instrumentation
context
samples
bolt
cp keep/* "$here"
