#!/bin/sh
# Records the fixtures with callgrind. The PATH must have valgrind and llvm-strip.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# record NAME PROGRAM OPTION ARGS...
record() {
  name=$1 program=$2 option=$3
  shift 3
  llvm-strip -g "$here/../../../fixtures/data/$program" -o "$program" # valgrind cannot read clang's DWARF 5
  env -i valgrind -q --tool=callgrind --collect-jumps=yes --dump-instr=yes "$option" --callgrind-out-file=out \
    "./$program" "$@" >/dev/null
  # The names of folders, source files and functions are not needed.
  sed -E 's|^(c?ob=\([0-9]+\) ).*/|\1|; /^(f[lien]|[cj]f[in])=/d' out | gzip -9n >"$here/$name.gz"
}

record calc calc --skip-plt=no 3
record pack-32 pack-32 --skip-plt=no text 3
record pack-skips-plt pack --skip-plt=yes text 3
