# shellcheck shell=bash
# Runs contenders in turn and prints their figures as JSON lines, for scripts/bench.

programs=$(dirname "${BASH_SOURCE[0]}")/../../bazel-bin/bench/core
mprun=$(dirname "${BASH_SOURCE[0]}")/../../scripts/mprun
pairs=9
export UCX_NET_DEVICES=lo HYDRA_IFACE=lo

# measure WHO PLACE PES WORKLOAD SIZE COUNT: prints one figure. WHO is plain, bsend or a backend.
# PLACE is host, tcp, or unbound for one host with no binding to cores.
measure() {
  local who=$1 place=$2 pes=$3 program=ours binding=core
  local variables=()
  shift 3
  case $who in
    plain) program=yardstick ;;
    bsend) program=bsend ;;
    *) variables+=("MPSYSTEM_BACKEND=$who") ;;
  esac
  case $1 in
    loan_* | *_hop | all_to_all | memory | unattended) program=library ;;
    threads_*) program=threads ;;
  esac
  case $place in
    tcp) variables+=(MPIR_CVAR_NOLOCAL=1 'UCX_TLS=tcp,self') ;;
    unbound) binding=none ;;
  esac
  env "${variables[@]}" timeout 120 "$mprun" -n "$pes" --mpirun "-bind-to $binding" \
    "$programs/$program" "$@" </dev/null
}

# compare WORK UNIT 'PLACE PES WORKLOAD SIZE' 'WHO COUNT' 'WHO COUNT [GOAL]'...
# The first WHO is the yardstick, and each of the others gets a line. `against` may describe it,
# and `yardstick_job` give it another PLACE PES WORKLOAD SIZE.
compare() {
  local work=$1 unit=$2 job first_job who count goal index pair figures=()
  read -ra job <<<"$3"
  read -ra first_job <<<"${yardstick_job-$3}"
  shift 3
  echo "$work" >&2
  for ((pair = 0; pair < pairs; pair++)); do
    read -r who count goal <<<"$1"
    figures[1]+=${figures[1]:+,}$(measure "$who" "${first_job[@]}" "$count")
    for ((index = 2; index <= $#; index++)); do
      read -r who count goal <<<"${!index}"
      figures[index]+=${figures[index]:+,}$(measure "$who" "${job[@]}" "$count")
    done
  done
  for ((index = 2; index <= $#; index++)); do
    read -r who count goal <<<"${!index}"
    jq -cn --arg work "$work" --arg backend "$who" --arg unit "$unit" --arg goal "$goal" \
      --arg against "${against-}" --argjson size "${job[3]}" \
      --argjson ours "[${figures[index]}]" --argjson yardstick "[${figures[1]}]" \
      '$ARGS.named | with_entries(select(.value != ""))'
  done
}

# alone WORK UNIT 'PLACE PES WORKLOAD SIZE' 'WHO COUNT GOAL': a line with no yardstick.
alone() {
  local job who count goal pair
  read -ra job <<<"$3"
  read -r who count goal <<<"$4"
  echo "$1" >&2
  for ((pair = 0; pair < 5; pair++)); do measure "$who" "${job[@]}" "$count"; done |
    jq -cs --arg work "$1" --arg backend "$who" --arg unit "$2" --arg goal "$goal" '$ARGS.named + {ours: .}'
}
