#!/usr/bin/env bash
# Rebuilds this folder's programs for macOS and Windows, with LLVM 22 on Linux.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

# A PDB and the recorded flags hold the build folder, so it is a fixed one.
root=/tmp/foreign-fixtures
mkdir "$root"
trap 'rm -rf "$root"' EXIT
cd "$root"
cp "$here/count.c" .

clang -O2 -fprofile-generate count.c -o instrumented
LLVM_PROFILE_FILE=count.profraw ./instrumented
llvm-profdata merge count.profraw -o count.profdata

# macos OUTPUT ARCH FLAGS...
macos() {
  clang --target="$2-apple-macos12" -O2 -ffreestanding "${@:3}" -c count.c -o count.o
  ld64.lld -arch "$2" -platform_version macos 12 12 -e _main -undefined dynamic_lookup count.o -o "$1"
}
macos arm64 arm64 -frecord-command-line -fprofile-use=count.profdata
macos x86_64 x86_64 -frecord-command-line
llvm-lipo -create arm64 x86_64 -output universal
macos counting arm64 -fprofile-generate

# windows NAME FLAGS...
windows() {
  clang --target=x86_64-pc-windows-msvc -O2 -ffreestanding -g -gcodeview "${@:2}" -c count.c -o count.obj
  lld-link /entry:main /subsystem:console /nodefaultlib /debug /brepro count.obj "/out:$1.exe"
}
windows pgo -fprofile-use=count.profdata
windows plain

# Most of these files is padding, and pgogate reads them compressed.
for file in universal counting {pgo,plain}.{exe,pdb}; do gzip -9n <"$file" >"$here/$file"; done
cp count.profdata "$here"
