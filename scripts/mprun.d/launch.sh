# Runs mpirun in the background, and reports its start and end to the supervisor.
# shellcheck shell=bash disable=SC2154 # The parts of mprun share their variables.

# The shells between the user and the program may have overwritten some of the user's variables:
# TMOUT, and any in lower case. pe.sh is sent this function too.
exec_in_callers_environment() {
  local ENTRY
  while IFS= read -r -d '' ENTRY; do
    [[ $ENTRY == [[:lower:]]* || $ENTRY == TMOUT=* ]] || continue
    [[ $ENTRY =~ ^([a-z0-9_]+|TMOUT)= ]] || continue
    unset -v "${BASH_REMATCH[1]}"
    export "${ENTRY?}"
  done </proc/$$/environ
  exec -- "$@"
}

# When ssh fails, MPICH neither notices nor reaps it, and waits for that host for ever.
report_failed_children() {
  local child stat fields
  for child; do
    read -r stat <"/proc/$child/stat" || continue
    read -r -a fields <<<"${stat##*) }" # from the state to the wait status
    if [[ ${fields[0]} == Z && ${fields[49]} != 0 ]]; then echo host_failed >&"$reports"; fi
  done
}

# guard_mpirun PID, with mpirun's status to come on standard input. It outlives mprun.
guard_mpirun() {
  local status='' children=() seconds_alone=0
  until read -r -t 1 status || (($? <= 128)); do
    read -r -a children <"/proc/$1/task/$1/children"
    report_failed_children "${children[@]}"
    [[ -p /proc/$$/fd/$reports ]] && continue
    # mprun has been killed outright. A second SIGTERM would make Open MPI skip its cleaning up.
    ((seconds_alone++)) || kill -TERM "$1"
    ((seconds_alone <= seconds_for_mpirun_to_end)) || kill -KILL "$1"
  done
  # An ssh to a host that is cut off would stay, and keep mprun reading its standard error.
  [[ $status == 0 ]] || kill -TERM "${children[@]}"
} 2>/dev/null

# Whatever this shell might say of a killed mpirun is dropped; mpirun's own words are not.
run_mpirun() {
  exec_in_callers_environment "${mpirun[@]}" <&"$feed" 2>&3 3>&- {feed}>&- {reports}>&- &
  local pid=$! status
  echo "launched $pid" >&"$reports"
  exec 3> >(guard_mpirun "$pid")
  wait "$pid"
  status=$?
  echo "mpirun_ended $status" >&"$reports"
  echo "$status" >&3
} 3>&2 2>/dev/null

launch() {
  if all_pes_are_local; then
    (run_mpirun)
  else
    { run_mpirun 2>&1 >&4 4>&- | sort_standard_error | receive_trace; } 4>&1
  fi
  echo finished >&"$reports"
}
