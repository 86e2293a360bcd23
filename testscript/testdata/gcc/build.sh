#!/usr/bin/env bash
# Rebuilds this folder's programs and profiles from fixtures/src, with GCC 12 and GNU ld.
# GCC9 and GCC15 name two more compilers, of which only the counts are kept.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# GCC writes the build folder into file names and DWARF, so it is a fixed one.
root=/tmp/gcc-fixtures
mkdir "$root"
trap 'rm -rf "$root"' EXIT

# compile FOLDER OBJECTS PROGRAM FLAGS...: builds pack in FOLDER.
compile() (
  mkdir -p "$root/$1/$2" && cd "$root/$1"
  cp -R "$here/../../../fixtures/src" .
  for unit in pack lz huffman; do
    "${CC:-gcc}" -O2 -g -gz "${@:4}" -c "src/$unit.c" -o "$2/$unit.o"
  done
  "${CC:-gcc}" -gz "${@:4}" "$2"/*.o -o "$3"
)

# train NAME ARGS...: runs the instrumented pack, and keeps its counts as the folder NAME.
train() {
  rm -rf "$root/counts" "${here:?}/$1"
  "$root/instrumented" "${@:2}" >/dev/null
  cp -R "$root/counts" "$here/$1"
}

for version in 9 15; do
  compiler=GCC$version
  CC=${!compiler} compile train obj "$root/instrumented" -gz=none -fprofile-generate="$root/counts"
  train "gcc$version" text 1
done

compile train obj "$root/instrumented" -fprofile-generate="$root/counts"
train mistrained binary 1
train retrained text 2
train counts text 1

use=-fprofile-use=$root/counts
compile train obj "$here/pack" "$use"
compile train obj "$here/pack-off"
compile train obj "$here/pack-renamed" "$use" -w -Dfind_match=longest_match
compile release obj "$here/pack-moved" "$use" -w

# The same, with one function that is hot by its attribute.
printf '#include "src/pack.h"\n__attribute__((hot)) static size_t fold_capitals(const uint8_t *, size_t, uint8_t *);\n' >"$root/release/hot.h"
compile release obj "$here/pack-attribute" "$use" -w -include hot.h

# The objects go to out/, and the files were renamed to match.
for file in "$here"/counts/*; do
  name=$(basename "$file")
  cp "$file" "$root/counts/${name/obj/out}"
done
compile train out "$here/pack-displaced" "$use" -w

# One object is compiled without its file.
rm "$root"/counts/*lz.gcda
compile train obj "$here/pack-partly" "$use" -w

# C++, compiled and linked in one step, with its counts beside it.
cd "$root/train"
g++ -O2 -fprofile-generate src/calc.cpp -o calc
./calc 1 >/dev/null
g++ -O2 -g -gz -fprofile-use src/calc.cpp -o calc
cp calc calc.gcda "$here"
