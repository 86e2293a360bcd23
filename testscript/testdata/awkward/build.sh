#!/usr/bin/env bash
# Builds and records the awkward binaries. Needs clang, lld and llvm-objcopy 22, and pgogate, on PATH.
set -euo pipefail
cd "$(dirname "$0")"

list=func-entry-count,bb-freq,br-prob
build() {
  clang -O2 -g -ffile-prefix-map="$PWD"=. -ffunction-sections -nostdlib -static -fuse-ld=lld -Wl,--build-id \
    -fbasic-block-address-map -mllvm -pgo-analysis-map=$list main.c count.c -o "$@"
  pgogate trace -o "$1" -- "./$1"
}

build plain
llvm-objcopy --only-keep-debug --compress-debug-sections=zstd plain stripped.debug
llvm-objcopy --strip-all --add-gnu-debuglink=stripped.debug plain stripped

build folded -flto=thin -Wl,--icf=all,--lto-basic-block-address-map -Xlinker -mllvm -Xlinker -pgo-analysis-map=$list \
  -Wl,--compress-debug-sections=zlib,--compress-sections=.llvm_bb_addr_map=zstd

# Segments that are aligned to 2 MiB, and code that does not start a page.
build aligned -Wl,-z,max-page-size=0x200000,--image-base=0x200000
build unaligned -Wl,-Ttext=0x401230
