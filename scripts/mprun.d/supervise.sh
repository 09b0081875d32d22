# Runs mpirun, follows the PEs' reports, and ends the job when one of them fails. Left to itself,
# mpirun hangs when a PE dies before MPI_Init, ORs statuses together, and may return 0 for a failure.
# shellcheck shell=bash disable=SC2034,SC2154 # The parts of mprun share their variables.

# A PE that fails outside MPI may have siblings that are about to print why.
seconds_to_explain=2
# Beyond the time that pe.sh gives a PE to obey a signal.
seconds_for_mpirun_to_end=10

mpirun_pid=''
mpirun_status=1
job_status=0
pes_ended=0
some_pe_joined=''
early_leaver='' # names a PE that exited with 0 and never joined
epilogue=''     # explains a status that is not the main PE's
failed=''
interruption='' # the signal that mprun received
signal_due=''   # in SECONDS
kill_due=''     # in SECONDS; set once mpirun has been signalled

# fail_job STATUS MESSAGE SECONDS_BEFORE_ENDING_THE_REST
fail_job() {
  [[ $failed || $interruption ]] && return
  failed=yes
  say "$2"
  ((job_status)) || job_status=$1
  signal_due=$((SECONDS + $3))
}

# on_pe_ended PE HOST PHASE STATUS [SIGNAL]
on_pe_ended() {
  local name="PE $1 on $2" phase=$3 status=$4 signal=${5-}
  ((++pes_ended))
  case $phase in
    missing) fail_job "$status" "$name cannot run '${program[0]}': no such program there" 0 ;;
    stopped) fail_job 1 "$name has been stopped for longer than MPSYSTEM_QUIT_TIMEOUT" 0 ;;
    left)
      [[ ! $signal || $kill_due ]] || say "$name was killed by SIG$signal after it left the job"
      if [[ ! $failed ]] && ((status && (!job_status || $1 == 1))); then
        job_status=$status epilogue=''
        [[ $1 == 1 || $signal ]] || epilogue="$name exited with status $status after it left the job"
      fi
      ;;
    *)
      if [[ $signal ]]; then
        fail_job "$status" "$name was killed by SIG$signal" 0
      elif [[ $phase == joined ]]; then
        fail_job $((status ? status : 1)) "$name exited with status $status in mid-job" 0
      elif ((status)); then
        fail_job "$status" "$name exited with status $status" "$seconds_to_explain"
      else
        early_leaver=${early_leaver:-$name}
      fi
      ;;
  esac
}

on_report() {
  case $1 in
    launched) mpirun_pid=$2 ;;
    mpirun_ended) mpirun_pid='' mpirun_status=$2 ;;
    joined) some_pe_joined=yes ;;
    ended) on_pe_ended "${@:2}" ;;
    host_failed) fail_job 255 "mpirun cannot reach a host, or cannot start MPI there" 0 ;;
    wants_input) send_input_block ;;
    has_no_input)
      [[ /dev/fd/$input -ef /dev/null ]] ||
        say "PE 1 gets no standard input: on another host, MPICH passes it to rank 0 only"
      ;;
    trace_lost)
      say "could not bring the trace to '$MPSYSTEM_TRACE'"
      ((job_status)) || job_status=1
      ;;
  esac
  if [[ $early_leaver && $some_pe_joined ]]; then
    fail_job 1 "$early_leaver exited without joining the job" 0
  fi
  if [[ $failed ]] && ((pes_ended == pe_count)); then signal_due=0; fi
}

act_on_deadlines() {
  [[ $mpirun_pid ]] || return
  if [[ $kill_due ]]; then
    ((SECONDS < kill_due)) || kill -KILL "$mpirun_pid"
  elif [[ $signal_due ]] && ((SECONDS >= signal_due)); then
    kill_due=$((SECONDS + seconds_for_mpirun_to_end))
    if [[ $interruption == INT ]]; then kill -INT "$mpirun_pid"; else kill -TERM "$mpirun_pid"; fi
  fi
} 2>/dev/null

on_signal() {
  interruption=${interruption:-$1}
  signal_due=0
  echo interrupted >&"$reports" # wakes follow_reports
}

follow_reports() {
  local first rest words
  while true; do
    # A timeout could split a line, so only the wait for its first letter has one.
    first=''
    read -r -n 1 -t 1 -u "$reports" first
    if [[ $first ]]; then
      read -r -u "$reports" rest
      read -r -a words <<<"$first$rest"
      [[ ${words[0]} == finished ]] && return
      on_report "${words[@]}"
    fi
    act_on_deadlines
  done
}

exit_as_the_job_did() {
  if [[ $interruption ]]; then
    # Dying of the signal, rather than exiting, lets a calling shell stop its loop.
    trap - "$interruption"
    kill -s "$interruption" $$
    exit $((128 + $(kill -l "$interruption")))
  fi
  if [[ $epilogue && ! $failed ]]; then say "$epilogue"; fi
  if ((!job_status && pes_ended < pe_count)); then
    say "mpirun ended with status $mpirun_status; $pes_ended of $pe_count PEs ran to their end"
    job_status=$((mpirun_status ? mpirun_status : 1))
  fi
  exit $((job_status ? job_status : mpirun_status))
}

supervise() {
  local signal boot_id reader
  [[ -e /dev/fd/0 ]] || exec </dev/null
  # Pipes without names leave no file behind, however mprun dies.
  exec {input}<&0 {reports}<> <(:) {feed}<> <(:)
  tag=mprun-$$-$RANDOM$RANDOM
  read -r boot_id </proc/sys/kernel/random/boot_id
  add_pe_wrapper "$HOSTNAME $boot_id" "/proc/$$/fd" "$reports" "$input" "$tag" "$main_rank" \
    "$input_rank"

  # shellcheck disable=SC2064 # The name is meant to be fixed now.
  for signal in HUP INT QUIT TERM; do trap "on_signal $signal" "$signal"; done
  # In a process group of its own, mpirun gets a Ctrl-C once, from here, rather than twice.
  set -m
  launch &
  set +m
  disown
  follow_reports
  for reader in $(jobs -pr); do kill "$reader" 2>/dev/null; done
  exit_as_the_job_did
}
