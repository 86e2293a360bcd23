#!/usr/bin/env bash
# Gets pgogate built from the action's own checkout.
#
#   build.sh plan    sets the outputs: key and folder for the cache, and whether Go must be set up
#   build.sh build   builds into that folder
set -euo pipefail

folder=$RUNNER_TEMP/pgogate-program
cd "$GITHUB_ACTION_PATH/../../.."

# The job's own settings for Go are meant for its own code.
unset GOROOT GOOS GOARCH GOAMD64 GOEXPERIMENT GO111MODULE
export GOWORK=off GOFLAGS=-buildvcs=false CGO_ENABLED=0

# From 1.21 on, Go fetches a newer toolchain by itself if go.mod needs one.
usable() { [[ $(GOTOOLCHAIN=local GOFLAGS='' go version 2>/dev/null) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 21)); }

case $1 in
plan)
  # A branch such as main moves, so the key follows the source and not the ref.
  source=$(find go.mod go.sum cmd fixtures gate golden internal -type f -exec cksum {} + | LC_ALL=C sort | cksum)
  {
    echo "key=pgogate-$RUNNER_OS-$RUNNER_ARCH-${source// /-}"
    echo "folder=$folder"
    usable || echo needs-go=true
    if own=$(command -v go); then echo "own-go=$(dirname "$own")"; fi
  } >>"$GITHUB_OUTPUT"
  ;;
build)
  if ! usable; then
    echo "::error title=pgogate::Building pgogate takes Go 1.21 or later on the PATH."
    exit 2
  fi
  GOTOOLCHAIN=auto go build -trimpath -o "$folder/" ./cmd/pgogate
  ;;
esac
