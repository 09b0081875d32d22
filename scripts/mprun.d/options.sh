# Reads mprun's command line, and refuses whatever can be seen to be wrong before the job starts.
# shellcheck shell=bash disable=SC2034,SC2154 # The parts of mprun share their variables.

max_pes=65536

program=() # with its arguments
mpirun_options=()
pe_count=''
main_rank=0
host_file=''
eden=''
dry_run=''

print_help() {
  cat <<'END'
Usage: mprun [OPTIONS] PROGRAM [ARGUMENTS...]

Runs PROGRAM as a job of PEs and exits with the job's status.

  -n N              the number of PEs (default: what the host file offers, or the cores)
  --hostfile FILE   the hosts to use, one a line: HOST, HOST:2 or HOST slots=2
  --backend NAME    hybrid (the default) or mpi
  --eden            start an Eden program: take -N4, -qp4 and -MPI@FILE from
                    +RTS ... -RTS, and use ./mpihosts if it is there
  --stats           print each PE's traffic at the end
  --trace FILE      write a trace that Perfetto opens
  --mpirun OPTIONS  pass options on to mpirun, as in --mpirun '-bind-to core'
  --dry-run         print the mpirun command instead of running it
  --version         print the version
  -h, --help        print this text

MPSYSTEM_MPI chooses the mpirun: mpich, openmpi or the absolute prefix of an MPI.
END
}

# is_number TEXT LEAST MOST
is_number() { [[ $1 =~ ^[0-9]{1,9}$ ]] && ((10#$1 >= $2 && 10#$1 <= $3)); }

set_pe_count() {
  is_number "$1" 1 "$max_pes" || refuse "the number of PEs must be from 1 to $max_pes, not '$1'"
  pe_count=$((10#$1))
}

# xargs honours quotes as a shell does, and expands nothing.
add_mpirun_options() {
  xargs true <<<"$1" 2>/dev/null || refuse "--mpirun has an unmatched quote: $1"
  mapfile -d '' -O "${#mpirun_options[@]}" mpirun_options < <(xargs -r printf '%s\0' <<<"$1")
}

set_option() {
  [[ $2 ]] || refuse "$1 needs a value"
  case $1 in
    -n | -np) set_pe_count "$2" ;;
    --hostfile) host_file=$2 ;;
    --backend) export MPSYSTEM_BACKEND=$2 ;;
    --trace) export MPSYSTEM_TRACE=$2 ;;
    --mpirun) add_mpirun_options "$2" ;;
  esac
}

parse_options() {
  while [[ ${1-} == -* ]]; do
    case $1 in
      -n | -np | --hostfile | --backend | --trace | --mpirun) set_option "$1" "${2-}" && shift ;;
      --hostfile=* | --backend=* | --trace=* | --mpirun=*) set_option "${1%%=*}" "${1#*=}" ;;
      -n[0-9]*) set_pe_count "${1#-n}" ;;
      --eden) eden=yes ;;
      --stats) export MPSYSTEM_STATS=1 ;;
      --dry-run) dry_run=yes ;;
      --version) echo "mprun (mpsystem) $version" && exit ;;
      -h | --help) print_help && exit ;;
      --) shift && break ;;
      *) refuse "unknown option '$1'; see --help (options for mpirun go in --mpirun '...')" ;;
    esac
    shift
  done
  (($#)) || refuse "no program given; see --help"
  program=("$@")
}

# Removes the flags that Eden's runtime would reject. They override mprun's own options, being
# later on the line. As in GHC's runtime, nothing after --RTS or -- is a flag.
take_eden_flags() {
  local word place=outside kept=("${program[0]}")
  for word in "${program[@]:1}"; do
    case $place:$word in
      past:*) ;;
      *:--RTS | *:--) place=past ;;
      *:+RTS) place=inside ;;
      *:-RTS) place=outside ;;
      inside:-N) pe_count='' && continue ;;
      inside:-N*) set_pe_count "${word#-N}" && continue ;;
      inside:-qp*) set_pe_count "${word#-qp}" && continue ;;
      inside:-MPI@) refuse "-MPI@ needs a host file" ;;
      inside:-MPI@*) host_file=${word#-MPI@} && continue ;;
    esac
    kept+=("$word")
  done
  program=("${kept[@]}")
  if [[ ! $host_file && -e mpihosts ]]; then host_file=./mpihosts; fi
}

check_program() {
  local name=${program[0]}
  if [[ $name == */* ]]; then
    [[ -e $name ]] || refuse "cannot run '$name': no such file" 127
    [[ -f $name && -x $name ]] || refuse "cannot run '$name': not an executable file" 126
  elif [[ ! -x $(type -P -- "$name") ]]; then
    [[ -f $name ]] && refuse "cannot run '$name': not on PATH; write './$name'" 127
    refuse "cannot run '$name': not on PATH" 127
  fi
}

check_main_rank() {
  local rank=${MPSYSTEM_MAIN_RANK:-0} last=$((pe_count - 1))
  is_number "$rank" 0 "$last" || refuse "MPSYSTEM_MAIN_RANK must be from 0 to $last, not '$rank'"
  main_rank=$((10#$rank))
}

# Only an attempt tells whether a path can be written. It leaves the path as it was.
check_trace_file() {
  [[ ${MPSYSTEM_TRACE-} ]] || return 0
  [[ $MPSYSTEM_TRACE == /* ]] || MPSYSTEM_TRACE=$PWD/$MPSYSTEM_TRACE
  local existed='' complaint
  [[ -e $MPSYSTEM_TRACE || -L $MPSYSTEM_TRACE ]] && existed=yes
  # Opening a pipe would wait for its reader, and closing it would send that reader away.
  [[ -p $MPSYSTEM_TRACE && -w $MPSYSTEM_TRACE ]] && return
  complaint=$({ : >>"$MPSYSTEM_TRACE"; } 2>&1) ||
    refuse "cannot write the trace to '$MPSYSTEM_TRACE': ${complaint##*: }"
  [[ $existed ]] || rm -f -- "$MPSYSTEM_TRACE"
}
