# shellcheck shell=bash
# Runs contenders in turn and prints their figures as JSON lines, for scripts/bench.

checkout=$(dirname "${BASH_SOURCE[0]}")/../..
programs=$checkout/bazel-bin/bench/core
mprun=$checkout/scripts/mprun
pairs=9
export UCX_NET_DEVICES=lo HYDRA_IFACE=lo

# loopback_hosts COUNT: prints a host file.
loopback_hosts() { seq --format=127.0.0.%g "$1"; }

# Each of these three is given PLACE PES WORKLOAD SIZE COUNT.

on_open_mpi() {
  local btl=sm binding=core:overload-allowed
  [[ $1 != tcp* ]] || btl=tcp
  [[ $1 != *unbound ]] || binding=none
  # It listens on every interface, so it gets a network that has only loopback.
  unshare --map-current-user --keep-caps --net sh -c 'ip link set lo up && exec "$@"' sh \
    timeout 120 "$OPEN_MPI/bin/mpirun" --allow-run-as-root --oversubscribe -n "$2" --bind-to "$binding" \
    --mca pml ob1 --mca btl "self,$btl" --mca btl_tcp_if_include lo "$OPEN_MPI/yardstick" "${@:3}"
}

on_tcp_backend() {
  local hosts=$2 options=(--backend tcp --launcher fork)
  [[ $who == tls ]] || options+=(--plaintext)
  [[ $1 != two ]] || hosts=2
  [[ $1 == *unbound ]] || options+=(--wrap 'all=taskset -c 0' --wrap '2=taskset -c 1')
  timeout 120 "$mprun" -n "$2" --hostfile <(loopback_hosts "$hosts") "${options[@]}" "$program" "${@:3}"
}

on_mpirun() {
  local binding=core prefix=(env)
  [[ $who == plain || $who == bsend ]] || prefix+=("MPSYSTEM_BACKEND=$who")
  [[ $1 != *unbound && $1 != squeezed ]] || binding=none
  case $1 in
    tcp*) prefix+=(MPIR_CVAR_NOLOCAL=1 'UCX_TLS=tcp,self') ;;
    two) prefix+=(MPIR_CVAR_NUM_CLIQUES=2 MPIR_CVAR_CLIQUES_BY_BLOCK=1 'UCX_TLS=tcp,self') ;;
    squeezed) prefix+=(taskset -c 0) ;;
  esac
  "${prefix[@]}" timeout 120 "$mprun" -n "$2" --mpirun "-bind-to $binding" "$program" "${@:3}"
}

# measure WHO PLACE PES WORKLOAD SIZE COUNT: prints one figure.
#
# WHO is a backend; tls for tcp without --plaintext; plain or open_mpi; bsend; or socket or blocking,
# for a bare socket. PLACE is one of these, and a PE is bound to a core unless it ends in `unbound`:
#   host, unbound     one host
#   squeezed          one core
#   tcp, tcp_unbound  a host for each PE
#   two               two hosts, with the lower PEs on the first
measure() {
  local who=$1 program=$programs/ours
  shift
  case $3 in
    loan_* | *_hop | *_to_all | memory | unattended) program=$programs/library ;;
    threads_*) program=$programs/threads ;;
  esac
  case $who in
    plain) program=$programs/yardstick on_mpirun "$@" ;;
    bsend) program=$programs/bsend on_mpirun "$@" ;;
    open_mpi) on_open_mpi "$@" ;;
    tcp | tls) on_tcp_backend "$@" ;;
    socket) timeout 120 "$programs/socket" "${@:3}" ;;
    blocking) BLOCKING=1 timeout 120 "$programs/socket" "${@:3}" ;;
    *) on_mpirun "$@" ;;
  esac </dev/null
}

# compare WORK UNIT 'PLACE PES WORKLOAD SIZE' 'WHO COUNT' 'WHO COUNT [GOAL]'...
# The first WHO is the yardstick, and each of the others gets a line. `against` may describe it,
# and `yardstick_job` give it another PLACE PES WORKLOAD SIZE.
compare() {
  local work=$1 unit=$2 job first_job who count goal index pair figures=() lines='' rivals=''
  read -ra job <<<"$3"
  read -ra first_job <<<"${yardstick_job-$3}"
  shift 3
  echo "$work" >&2
  for ((pair = 0; pair < pairs; pair++)); do
    [[ "${job[*]:0:2}" != 'host 2' || ! ${job[2]} =~ ^(hop|cold|rate|bandwidth)$ ]] ||
      lines+=${lines:+,}$("$programs/floor" line)
    read -r who count goal <<<"$1"
    figures[1]+=${figures[1]:+,}$(measure "$who" "${first_job[@]}" "$count")
    [[ $who != plain || ! ${OPEN_MPI-} ]] || rivals+=${rivals:+,}$(measure open_mpi "${first_job[@]}" "$count")
    for ((index = 2; index <= $#; index++)); do
      read -r who count goal <<<"${!index}"
      figures[index]+=${figures[index]:+,}$(measure "$who" "${job[@]}" "$count")
    done
  done
  for ((index = 2; index <= $#; index++)); do
    read -r who count goal <<<"${!index}"
    jq -cn --arg work "$work" --arg backend "$who" --arg unit "$unit" --arg goal "$goal" \
      --arg against "${against-}" --argjson size "${job[3]}" --argjson lines "[$lines]" \
      --argjson ours "[${figures[index]}]" --argjson yardstick "[${figures[1]}]" \
      --argjson open_mpi "[$rivals]" '$ARGS.named | with_entries(select(.value != "" and .value != []))'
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
