# shellcheck shell=bash
# For the scripts here. The working directory holds the samples of each series, in a file of its name.

# clock SERIES ANSWER COMMAND...
clock() {
  local start=$EPOCHREALTIME output
  output=$(timeout 120 "${@:3}" </dev/null 2>../log) || die "$1 failed: $(<../log)"
  local end=$EPOCHREALTIME
  [[ $output == "$2" ]] || die "$1 printed $output, not $2"
  jq -n "$end - $start" >>"$1"
}

# summarise JQ_ARGUMENT..., where each series is a variable.
summarise() {
  local name series=()
  for name in *; do series+=(--slurpfile "$name" "$name"); done
  jq --null-input --compact-output "${series[@]}" "$@"
}
