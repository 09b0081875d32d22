# shellcheck shell=bash
# row WORK BACKEND UNIT GOAL OURS [AGAINST YARDSTICK]: prints one row as report.jq takes it. The
# samples are separated by blanks.
row() {
  # A measurement that fails inside an argument does not stop the caller.
  [[ $5 ]] || { echo "no samples for: $1" >&2 && return 1; }
  jq -cs --arg work "$1" --arg backend "$2" --arg unit "$3" --arg goal "$4" --arg against "${6-}" \
    --argjson yardstick "$(jq -s . <<<"${7-}")" \
    '$ARGS.named + {ours: .} | with_entries(select(.value | length > 0))' <<<"$5"
}
