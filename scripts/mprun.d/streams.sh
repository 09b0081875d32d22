# mprun's end of what travels to and from other hosts, where mpirun's streams are the only way.
# shellcheck shell=bash disable=SC2154 # The parts of mprun share their variables.

# MPICH aborts the job when 64 KiB of input are waiting, so the main PE asks for one block at a
# time. A block is a line of base64, and an empty line is the end.
send_input_block() {
  dd bs=45K count=1 status=none <&"$input" > >(base64 -w 0 >&"$feed" && echo >&"$feed") &
}

# Takes the lines that pe.sh has tagged out of standard error. Reports go to the supervisor, and
# pieces of the trace to standard output. Only sed's own two streams can be flushed line by line,
# so they carry what cannot wait.
sort_standard_error() {
  LC_ALL=C stdbuf -oL -eL sed -n "
    /$tag/ !{
      w /dev/stderr
      d
    }
    h
    s/$tag.*//
    /./ w /dev/stderr
    g
    s/.*$tag //
    /^trace / !{ p; d; }
    s/^trace //
    w /dev/fd/3" 3>&1 >&"$reports"
}

receive_trace() {
  local first
  read -r first || return 0
  { echo "$first" && cat; } | base64 -d | gzip -d >"$MPSYSTEM_TRACE" && return
  echo trace_lost >&"$reports"
  cat >/dev/null
}
