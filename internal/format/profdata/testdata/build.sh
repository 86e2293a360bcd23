#!/usr/bin/env bash
# Writes the profiles in this folder, and beside each what LLVM 22 prints for it (NAME.summary).
# The PATH must have rustc, and clang-N and llvm-profdata-N for the versions named below.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# run NAME COMPILER ARGS...: writes NAME.profraw.
run() { "${@:2}" -o "$work/program" && LLVM_PROFILE_FILE=$1.profraw "$work/program"; }
ir=(-no-pie -fprofile-generate loops.c)

run "$work/14" clang-14 "${ir[@]}"
llvm-profdata-14 merge "$work/14.profraw" -o indexed7.profdata
run raw9 clang-18 "${ir[@]}"
run raw10 clang-22 "${ir[@]}"
run raw11 clang-23 "${ir[@]}"
llvm-profdata-22 merge --text raw10.profraw -o ir.proftext
llvm-profdata-14 merge --text indexed7.profdata -o "$work/old.proftext"
for pair in 5:4 9:5 11:6 15:8 16:9 17:10; do "llvm-profdata-${pair%:*}" merge "$work/old.proftext" -o "indexed${pair#*:}.profdata"; done
llvm-profdata-18 merge raw9.profraw -o indexed11.profdata
llvm-profdata-19 merge raw10.profraw -o indexed12.profdata
llvm-profdata-22 merge raw10.profraw -o indexed13.profdata

run 32bit clang-22 -m32 "${ir[@]}"
run entry-first clang-22 -mllvm -pgo-instrument-entry -mllvm -enable-name-compression=false "${ir[@]}"
run coverage clang-22 -mllvm -pgo-block-coverage "${ir[@]}"
run temporal clang-22 -ftemporal-profile "${ir[@]}"
llvm-profdata-22 merge --text temporal.profraw -o temporal.proftext
run vtables clang-22 -no-pie -fprofile-generate -mllvm -enable-vtable-value-profiling shapes.cpp -lstdc++
echo 'int main(int n, char **v) { return n > 1 && v[1][0]; }' >"$work/both.c"
run bitmap clang-22 -no-pie -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc "$work/both.c"
llvm-profdata-22 merge bitmap.profraw -o bitmap.profdata
llvm-profdata-22 merge --text bitmap.profraw -o bitmap.proftext
run rust rustc -O -Cprofile-generate -Crelocation-model=static loops.rs
cat vtables.profraw raw10.profraw raw10.profraw >joined.profraw

for file in *.prof{raw,data,text}; do
  case $file in
    raw9.* | raw11.* | indexed*) ;; # the tests know these counts
    *) llvm-profdata-22 show --detailed-summary "$file" >"$file.summary" ;;
  esac
done

samples() { llvm-profdata-22 merge --sample "${@:2}" -o "$1.afdo"; }
samples samples samples.txt
samples plain --binary samples.txt
samples packed --compress-all-sections --use-md5 samples.txt
samples split --split-layout samples.txt
samples vtables --extbinary-write-vtable-type-prof samples.txt
samples contexts contexts.txt
samples copies copies.txt
samples nested --convert-sample-profile-layout=nest --generate-merged-base-profiles contexts.txt
llvm-profdata-22 merge --sample --text nested.afdo -o nested.txt
for file in *.afdo *.txt; do
  llvm-profdata-22 show --sample --detailed-summary "$file" | sed -n '/^Total functions/,$p' >"$file.summary"
done
