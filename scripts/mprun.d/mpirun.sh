# Finds the mpirun of the library's MPI, and speaks its dialect.
# shellcheck shell=bash disable=SC2034,SC2154 # The parts of mprun share their variables.

mpirun=()    # the command, up to the program
input_rank=0 # the rank to which mpirun passes its standard input

add_mpich_options() {
  if [[ $host_list ]]; then mpirun+=(-hosts "$host_list"); fi
}

# Open MPI puts all arguments in one variable, which Linux limits to 128 KiB. pe.sh needs some.
check_openmpi_argument_size() {
  local LC_ALL=C text
  printf -v text '%q ' "${program[@]}"
  ((${#text} <= 112 * 1024)) || refuse "the arguments are too long for Open MPI: over 112 KiB"
}

# Variables rather than options, so that the user's own settings win.
add_openmpi_options() {
  check_openmpi_argument_size
  export OMPI_MCA_rmaps_base_oversubscribe=${OMPI_MCA_rmaps_base_oversubscribe-1}
  # A PE may have threads, and Open MPI would bind them all to one core.
  export OMPI_MCA_hwloc_base_binding_policy=${OMPI_MCA_hwloc_base_binding_policy-none}
  # After quit(error) every PE exits non-zero, and the first must not cut the others short.
  export OMPI_MCA_orte_abort_on_non_zero_status=${OMPI_MCA_orte_abort_on_non_zero_status-0}

  if [[ $host_list ]]; then mpirun+=(--host "$host_list"); fi
  input_rank=$main_rank
  mpirun+=(--stdin "$input_rank")
  local name
  for name in "${!MPSYSTEM_@}"; do mpirun+=(-x "$name"); done
}

build_mpirun_command() {
  local mpi=${MPSYSTEM_MPI:-$default_mpi}
  case $mpi in
    mpich | openmpi) mpirun=("mpirun.$mpi") ;;
    /*) mpirun=("${mpi%/}/bin/mpirun") ;;
    *) refuse "MPSYSTEM_MPI must be mpich, openmpi or an absolute prefix, not '$mpi'" ;;
  esac
  [[ -x $(type -P "${mpirun[0]}") ]] ||
    refuse "cannot find ${mpirun[0]}; install it, or set MPSYSTEM_MPI to the library's MPI" 127

  list_hosts
  if [[ $mpi == openmpi || ($mpi == /* && $("${mpirun[0]}" --version 2>&1) == *'Open MPI'*) ]]; then
    add_openmpi_options
  else
    add_mpich_options
  fi
  mpirun+=("${mpirun_options[@]}" -n "$pe_count")
}

shell_word() {
  if [[ $1 =~ ^[A-Za-z0-9_./:,=@+-]+$ ]]; then printf %s "$1"; else printf %s "${1@Q}"; fi
}

print_command() {
  local name word
  for name in "${!MPSYSTEM_@}" "${!OMPI_MCA_@}"; do
    printf %s= "$name" && shell_word "${!name}" && printf ' '
  done
  shell_word "${mpirun[0]}"
  for word in "${mpirun[@]:1}" "${program[@]}"; do printf ' ' && shell_word "$word"; done
  echo
}

# Makes mpirun start pe.sh, and hands that the given settings and the program. All travel as quoted
# text, so no host needs a file of mprun's, and mpirun never sees an argument that it would act on
# (`:`, `-mca`) or more arguments than it has room for.
add_pe_wrapper() {
  local LC_ALL=C text start piece=32768
  printf -v text '%q ' "$(declare -f exec_in_callers_environment && cat "$parts/pe.sh")" \
    "$@" "${program[@]}"
  # shellcheck disable=SC2016 # For the PE's shell to expand.
  mpirun+=(bash --norc -p -c 'printf -v text %s "${@#+}"; eval "set -- $text"; eval "shift; $1"')
  mpirun+=(mprun-pe)
  for ((start = 0; start < ${#text}; start += piece)); do mpirun+=("+${text:start:piece}"); done
}
