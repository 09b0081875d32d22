#!/usr/bin/env bash
# Usage: assemble.sh TARBALL VERSION ABI_VERSION SYSTEM_LIBRARIES FILE...
#
# Lays the files out as they are installed, and packs them so that equal files give equal bytes.
set -euo pipefail
umask 022

tarball=$1 version=$2 abi_version=$3 system_libraries=$4
shift 4

# GHC puts a user's libraries before the runtime that calls them, where a linker would drop them.
eden_link_options='-Wl,-u,MP_start -Wl,--no-as-needed'

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
top=$stage/mpsystem-$version
mkdir -p "$top"/{bin,lib/pkgconfig,lib/cmake/mpsystem}

# fill TEMPLATE [NAME VALUE]...: prints the template with each @NAME@ replaced.
fill() {
  local text
  text=$(<"$1")
  set -- "${@:2}" VERSION "$version" ABI_VERSION "$abi_version"
  while (($#)); do
    text=${text//"@$1@"/"$2"}
    shift 2
  done
  printf '%s\n' "$text"
}

write_pkg_config_files() {
  local template=$1
  write() {
    fill "$template" NAME "$1" DESCRIPTION "$2" LIBS "${4:+$4 }-l$1" STATIC_LIBS "$3" \
      >"$top/lib/pkgconfig/$1.pc"
  }
  write mpsystem "Message passing for parallel runtimes" "$system_libraries"
  write mpsystem-threads "mpsystem with PEs as threads, and no MPI" ""
  write mpsystem-eden "mpsystem behind Eden's byte ABI" \
    "-lmpsystem $system_libraries" "$eden_link_options"
  write mpsystem-eden-words "mpsystem behind Eden's word ABI" \
    "-lmpsystem $system_libraries" "$eden_link_options"
}

for file; do
  name=${file##*/}
  case $file in
    *.a) install -m 644 "$file" "$top/lib/${name/.pic.a/.a}" ;;
    *.so.*)
      install -m 755 "$file" "$top/lib/$name"
      ln -s "$name" "$top/lib/${name%".$version"}.$abi_version"
      ln -s "$name" "$top/lib/${name%".$version"}"
      ;;
    rts/*.h | */rts/*.h) install -D -m 644 "$file" "$top/include/$name" ;;
    *.h) install -D -m 644 "$file" "$top/include/mpsystem/${file##*mpsystem/}" ;;
    *.pc.in) write_pkg_config_files "$file" ;;
    *.cmake) fill "$file" EDEN_LINK_OPTIONS "$eden_link_options" >"$top/lib/cmake/mpsystem/$name" ;;
    */mprun/installed) install -m 755 "$file" "$top/bin/mprun" ;;
    */doctor) install -m 755 "$file" "$top/bin/mpsystem-doctor" ;;
    *.1) install -D -m 644 "$file" "$top/share/man/man1/$name" ;;
    *LICENSE) install -D -m 644 "$file" "$top/share/doc/mpsystem/LICENSE" ;;
    *) echo "assemble.sh: no place is known for $file" >&2 && exit 1 ;;
  esac
done

tar --create --directory="$stage" --sort=name --mtime=2026-01-01T00:00:00Z \
  --owner=0 --group=0 --numeric-owner "${top##*/}" | gzip --no-name >"$tarball"
