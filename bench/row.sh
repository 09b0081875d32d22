# shellcheck shell=bash
# row WORK BACKEND UNIT GOAL OURS [AGAINST YARDSTICK]: prints one row as report.jq takes it. The
# samples are separated by blanks.
row() {
  jq -cs --arg work "$1" --arg backend "$2" --arg unit "$3" --arg goal "$4" --arg against "${6-}" \
    --argjson yardstick "$(jq -s . <<<"${7-}")" \
    '$ARGS.named + {ours: .} | with_entries(select(.value | length > 0))' <<<"$5"
}
