#!/usr/bin/env bash
# Checks $GOLDENS with $ARGUMENTS and any $COMMAND, and sets the action's outputs.
# The exit status is pgogate's.
set -euo pipefail

verdict=error
trap 'echo "verdict=$verdict" >>"$GITHUB_OUTPUT"' EXIT

work=$(mktemp -d "$RUNNER_TEMP/pgogate.XXXXXX")
reports=$work/reports
mkdir "$reports"

program=$RUNNER_TEMP/pgogate-program/pgogate
[[ -x $program ]] || bash "$GITHUB_ACTION_PATH/build.sh" build || exit 2

command=("$program" check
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
if [[ ${COMMAND-} == *[![:space:]]* ]]; then command+=(-- bash -eo pipefail -c "${COMMAND//$'\r'/}"); fi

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
