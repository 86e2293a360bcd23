#!/usr/bin/env bash
# Builds pgogate from the action's own checkout, checks $GOLDENS with $ARGUMENTS, and sets the action's outputs.
# The exit status is pgogate's.
set -euo pipefail

verdict=error
trap 'echo "verdict=$verdict" >>"$GITHUB_OUTPUT"' EXIT

work=$(mktemp -d "$RUNNER_TEMP/pgogate.XXXXXX")
reports=$work/reports
mkdir "$reports"

# The job's own settings for Go are meant for its own code.
GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-buildvcs=false GOOS='' GOARCH='' \
  go build -C "$GITHUB_ACTION_PATH/../../.." -o "$work/" ./cmd/pgogate || exit 2

command=("$work/pgogate" check
  --output "html=$reports/report.html" --output "markdown=$reports/report.md" --output "json=$reports/report.json"
  --output "junit=$reports/junit.xml" --output "golden=$reports/goldens/")

# add appends each line of its argument to the command, as one word.
add() {
  local line
  while read -r line; do
    if [[ -n $line ]]; then command+=("$line"); fi
  done <<<"${1//$'\r'/}"
}
add "$ARGUMENTS"
add --
add "$GOLDENS"

status=0
"${command[@]}" || status=$?

# Without a report nothing was checked, whatever the status: an argument was wrong, or asked for help.
if [[ ! -f $reports/report.html && $status != 1 ]]; then
  echo "::error title=pgogate::pgogate wrote no report. The log says why; check the action's inputs."
  exit 2
fi
case $status in
0) verdict=pass ;;
1) verdict=regression ;;
esac
printf 'report=%s\nfolder=%s\n' "$reports/report.html" "$reports" >>"$GITHUB_OUTPUT"
exit "$status"
