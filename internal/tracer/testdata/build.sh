#!/bin/sh
# Rebuilds the test programs. It needs GCC and GNU binutils for x86-64.
set -eu
cd "$(dirname "$0")"
cc="gcc -O2 -Wall -ffile-prefix-map=$PWD=."

$cc life.c -o life -fexceptions
# Nothing in this one says where its functions are, but for probe.
$cc life.c -o life-bare -fno-pie -no-pie -s -fno-asynchronous-unwind-tables -Wl,--export-dynamic-symbol=probe
$cc library.c -o library.so -shared -fPIC -s -Wl,-Bsymbolic
$cc tricks.s -o tricks -nostdlib -static -Wa,--defsym,ROUNDS=80
$cc tricks.s -o tricks-hot -nostdlib -static -Wa,--defsym,ROUNDS=2400000
