# What mpirun starts for each PE: runs the program, and reports to mprun how it ended. mprun sends
# this text along with the arguments, so it can use no other file: see add_pe_wrapper.
# shellcheck shell=bash

mprun_host=$1 mprun_fds=$2 reports=$3 input=$4 tag=$5 main_rank=$6 input_rank=$7
shift 7
unset TMOUT

seconds_to_obey=3
seconds_to_obey_ctrl_c=6
seconds_to_await_mprun=6

rank=${OMPI_COMM_WORLD_RANK-${PMI_RANK-${PMI_ID-${PMIX_RANK-${SLURM_PROCID-0}}}}}
pe=$((rank == main_rank ? 1 : rank < main_rank ? rank + 2 : rank + 1))
phase=outside # then joined and left, as the library says through MPRUN_REPORT
pid=''
status=''
killed=''
trace=''
kill_due='' # in SECONDS
seconds_stopped=0
idle_seconds=0

# On mprun's host reports go straight to its pipe; from elsewhere, tagged, through standard error.
connect_to_mprun() {
  local boot_id
  read -r boot_id </proc/sys/kernel/random/boot_id
  if [[ "$HOSTNAME $boot_id" == "$mprun_host" && -p $mprun_fds/$reports ]]; then
    exec {to_mprun}>"$mprun_fds/$reports"
    tag=''
  else
    exec {to_mprun}>&2
  fi
}

report() { echo "${tag:+$tag }$*" >&"$to_mprun"; } 2>/dev/null

# The other end is send_input_block. Only one line is ever on its way, so head cannot read too far.
fetch_input() {
  local block fd
  # This may outlive the PE, so it must hold nothing that mpirun waits for.
  for fd in /proc/self/fd/*; do
    fd=${fd##*/}
    if ((fd > 2 && fd != events)); then exec {fd}>&-; fi
  done
  exec 2>/dev/null
  while echo wants_input >&"$events" && block=$(head -n 1) && [[ $block ]]; do
    base64 -d <<<"$block" || return
  done
}

connect_input() {
  local inherited=''
  [[ ! $tag && /dev/fd/$input -ef $mprun_fds/$input ]] && inherited=yes
  if ((pe != 1)); then
    exec </dev/null
  elif [[ $inherited ]]; then
    exec <&"$input"
  elif ((rank == input_rank)); then
    exec < <(fetch_input)
  else
    report has_no_input
    exec </dev/null
  fi
  if [[ $inherited ]]; then exec {input}<&-; fi
}

# Away from mprun, the trace goes to a file without a name, for send_trace.
divert_trace() {
  [[ $tag && ${MPSYSTEM_TRACE-} ]] && ((pe == 1)) || return 0
  local file
  file=$(mktemp) || return
  exec {trace}<"$file"
  rm -f -- "$file"
  MPSYSTEM_TRACE=/proc/$$/fd/$trace
}

# A line at a time, so that mpirun cannot put another PE's output in the middle of one.
send_trace() {
  [[ $trace && -s $MPSYSTEM_TRACE ]] || return 0
  gzip -1 <"$MPSYSTEM_TRACE" | base64 -w 2000 | stdbuf -oL sed "s/^/$tag trace /" >&"$to_mprun"
}

# UCX takes over 4 MiB of /dev/shm for each PE, and MPI_Init fails if that is not there. Its
# System V transport does the same work with memory from elsewhere.
spare_small_dev_shm() {
  [[ ! ${UCX_TLS-} ]] && ((${MPI_LOCALNRANKS-0} > 4)) || return 0
  local blocks block_size
  # The size, not the free space, which changes as PEs start: they must all choose alike.
  read -r blocks block_size < <(stat -f -c '%b %S' /dev/shm 2>/dev/null) || return 0
  ((blocks * block_size >= MPI_LOCALNRANKS * (5 << 20))) || export UCX_TLS=^posix
}

# What this shell says of a killed program becomes an event too.
run_program() {
  local errors
  exec {errors}>&2 2>&"$events"
  (
    echo "started $BASHPID" >&"$events"
    type -P -- "$1" >/dev/null || { echo missing >&"$events" && exit 127; }
    export MPRUN_REPORT=/proc/$$/fd/$events
    exec 2>&"$errors" {errors}>&- {events}>&- {to_mprun}>&-
    exec_in_callers_environment "$@"
  )
  echo "exited $?" >&"$events"
}

# A stopped PE would hold the others up for ever. One that a debugger holds is in state t, not T.
check_for_stop() {
  local stat limit=${MPSYSTEM_QUIT_TIMEOUT:-30}
  read -r stat <"/proc/$pid/stat"
  if [[ ${stat##*) } == T* ]]; then ((++seconds_stopped)); else seconds_stopped=0; fi
  # The margin lets the library's own deadline speak first.
  if [[ $limit == *[1-9]* && $limit =~ ^([0-9]{0,9})(\.|$) ]] &&
    ((seconds_stopped > 10#0${BASH_REMATCH[1]} + 2)); then
    phase=stopped
    kill -KILL "$pid"
  fi
} 2>/dev/null

# mpirun has sent the program the same signal, which a stopped one would not see.
on_signal() {
  kill_due=${kill_due:-$((SECONDS + $1))}
  [[ $pid ]] && kill -CONT "$pid"
} 2>/dev/null

follow_program() {
  local first rest
  until [[ $status ]]; do
    first=''
    read -r -n 1 -t 1 -u "$events" first
    if [[ $first ]]; then
      read -r -u "$events" rest
      case $first$rest in
        'started '*) pid=${rest#* } ;;
        'exited '*) status=${rest#* } ;;
        joined) phase=joined && report joined ;;
        left | missing) phase=$first$rest ;;
        wants_input) report wants_input ;;
        *) killed=yes ;;
      esac
    elif [[ ! -p /proc/$$/fd/$events ]]; then # somebody has killed the program's parent
      kill -KILL "$pid" 2>/dev/null
      status=137 killed=yes
    elif [[ $kill_due ]]; then
      ((SECONDS < kill_due)) || kill -KILL "$pid" 2>/dev/null
    else
      check_for_stop
      # Only traffic makes TCP notice that mprun's host has gone; mpirun then ends this host's PEs.
      if [[ $tag ]] && ((++idle_seconds % 60 == 0)); then report alive; fi
    fi
  done
}

# A shell gives 128 + N both for signal N and for a plain exit with that status. It remarks on
# every signal but these three.
signal_name() {
  if [[ $killed || ($phase != left && $status =~ ^(130|141|143)$) ]]; then kill -l "$status"; fi
} 2>/dev/null

await_signal() {
  local due=$((SECONDS + seconds_to_await_mprun))
  until [[ $kill_due ]] || ((SECONDS >= due)); do read -r -t 0.02 -u "$events"; done
  [[ $kill_due ]]
}

# Signing off keeps MPICH from killing the other PEs before they have had their say, and from
# printing its banner on standard output. It waits for mprun's signal, because MPICH cannot pass one
# on once any host has finished. If none comes, this host is cut off, and MPI's daemon must clear
# it and go. MPICH's does so when a PE does not sign off; Open MPI's has to be told.
sign_off() {
  [[ $phase != left ]] || return 0
  [[ $phase != outside || $status != 0 || $kill_due ]] || return 0
  if ! await_signal; then
    [[ ! ${OMPI_COMM_WORLD_RANK-} ]] || kill -TERM "$PPID"
    return
  fi
  [[ ${PMI_FD-} ]] || return 0
  local reply=''
  echo cmd=finalize >&"$PMI_FD" || return
  # An answer to the program's last request may come first.
  until [[ $reply == *finalize_ack* ]]; do read -r -t 1 -u "$PMI_FD" reply || return; done
} 2>/dev/null

watch_program() {
  trap 'on_signal $seconds_to_obey' TERM
  trap 'on_signal $seconds_to_obey_ctrl_c' INT
  trap '' PIPE
  echo >&"$ready"
  follow_program
  send_trace
  local signal=''
  ((status > 128)) && signal=$(signal_name)
  report ended "$pe" "$HOSTNAME" "$phase" "$status" "$signal"
  sign_off
  # Open MPI would take the status of quit(error) for a crash.
  [[ $phase == left ]] || exit "$status"
}

exec {events}<> <(:)
connect_to_mprun
connect_input
divert_trace
spare_small_dev_shm
# Until the watcher is ready for a signal, one must end this shell, or it would be lost.
exec {ready}<> <(:)
watch_program &
watcher=$!
read -r -u "$ready"
exec {ready}>&-
trap : INT TERM
run_program "$@"
# A signal cuts a wait short.
while wait "$watcher"; status=$? && kill -0 "$watcher"; do :; done 2>/dev/null
exit "$status"
