# Decides where the PEs run, and how many there are.
# shellcheck shell=bash disable=SC2034,SC2154 # The parts of mprun share their variables.

max_host_file_bytes=1048576
max_host_list_bytes=131071 # what Linux allows one argument
max_local_pes=1024

hosts=()              # in order of first mention
declare -A slots_of=() # by name in lower case

# add_host LINE_NUMBER LINE
add_host() {
  local name='[A-Za-z0-9_][A-Za-z0-9_.-]*' gap='[[:space:]]'
  local form="^$gap*($name)(($gap*:|$gap+[Ss][Ll][Oo][Tt][Ss]$gap*=)$gap*([0-9]+))?$gap*\$"
  [[ $2 =~ $form ]] ||
    refuse "$host_file: line $1: expected HOST, HOST:N or HOST slots=N, not '${2:0:60}'"
  local host=${BASH_REMATCH[1]} slots=${BASH_REMATCH[4]:-1}
  is_number "$slots" 1 "$max_pes" ||
    refuse "$host_file: line $1: slots must be from 1 to $max_pes, not '${slots:0:60}'"
  [[ ${slots_of[${host,,}]-} ]] || hosts+=("$host")
  slots_of[${host,,}]=$((${slots_of[${host,,}]-0} + 10#$slots))
}

read_host_file() {
  local LC_ALL=C text line lines
  [[ -r $host_file && ! -d $host_file ]] || refuse "cannot read the host file '$host_file'"
  # read succeeds only if it stops before the end: at the limit, or at a zero byte.
  if IFS= read -r -d '' -n $((max_host_file_bytes + 1)) text <"$host_file"; then
    ((${#text} <= max_host_file_bytes)) || refuse "$host_file: larger than 1 MiB"
    refuse "$host_file: line $(wc -l <<<"$text"): a zero byte; save the file as UTF-8, not UTF-16"
  fi
  # As NUMBER:LINE, without comments and blank lines.
  mapfile -t lines < <(LC_ALL=C sed $'s/^\xef\xbb\xbf//; s/\r$//; s/\r/\\n/g' <<<"$text" |
    cut -d '#' -f 1 | LC_ALL=C grep -an '[^[:space:]]')
  ((${#lines[@]} <= max_pes)) || refuse "$host_file: more than $max_pes lines name a host"
  for line in "${lines[@]}"; do add_host "${line%%:*}" "${line#*:}"; done
  ((${#hosts[@]})) || refuse "$host_file: names no host"
}

# Says whether mpirun might be given hosts by some other means than mprun's host file.
mpirun_may_choose_hosts() {
  ((${#mpirun_options[@]})) ||
    [[ ${SLURM_JOB_ID-}${SLURM_NODELIST-}${PBS_NODEFILE-}${LSB_MCPU_HOSTS-}${PE_HOSTFILE-} ||
      ${LOADL_HOSTFILE-}${COBALT_NODEFILE-}${HYDRA_HOST_FILE-}${OMPI_MCA_orte_default_hostfile-} ]]
}

all_pes_are_local() { [[ ! $host_file ]] && ! mpirun_may_choose_hosts; }

choose_pe_count() {
  if [[ ! $pe_count && $host_file ]]; then
    local slots total=0
    for slots in "${slots_of[@]}"; do ((total += slots)); done
    set_pe_count "$total"
  elif [[ ! $pe_count ]]; then
    set_pe_count "$(OMP_NUM_THREADS='' OMP_THREAD_LIMIT='' nproc)" # nproc would obey those
  fi
  if all_pes_are_local && ((pe_count > max_local_pes)); then
    refuse "$pe_count PEs are too many for one host; more than $max_local_pes need a host file"
  fi
}

# Sets host_list to HOST:SLOTS,..., or to nothing if the choice is mpirun's.
list_hosts() {
  local host
  host_list=''
  for host in "${hosts[@]}"; do host_list+=${host_list:+,}$host:${slots_of[${host,,}]}; done
  ((${#host_list} <= max_host_list_bytes)) || refuse "$host_file: the names add up to over 128 KiB"
  if all_pes_are_local; then host_list=localhost:$pe_count; fi
}
