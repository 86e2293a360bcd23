#!/bin/sh
# Records this folder's profiles again. A scenario's figures follow from them.
set -eu
cd "$(dirname "$0")"
go run -trimpath -tags record -pgo=off . >first.pprof
go run -trimpath -tags record -pgo=off . -queries=false >no-queries.pprof
mv first.pprof default.pgo
go run -trimpath -tags record . >refreshed.pprof
