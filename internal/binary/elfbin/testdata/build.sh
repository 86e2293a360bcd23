#!/bin/sh
# Builds twice.c with its debug information in unusual places. The PATH must have clang 22, lld and GNU objcopy.
set -eu
cd "$(dirname "$0")"

build() { clang -O2 -g -shared -nostdlib -fuse-ld=lld -Wl,--build-id=0xabcdef0123456789 "-ffile-prefix-map=$PWD=." twice.c "$@"; }

build -gdwarf64 -o dwarf64
build -o plain
objcopy --compress-debug-sections=zlib-gnu plain zdebug
objcopy --only-keep-debug plain debug
objcopy --strip-all plain stripped
rm plain
