# Checks that each file includes only the folders of mpsystem/ that docs/architecture.md allows it.
# Bazel's visibility sees to declared dependencies, but lets a file include what those depend on.
BEGIN {
  may["mpsystem/os"] = ""
  may["mpsystem/base"] = ""
  may["mpsystem/launcher"] = may["mpsystem/work"] = "os"
  may["mpsystem/services"] = may["rts/eden"] = "base os services"
  may["rts/c"] = "base os services work"
  may["mpsystem/observe"] = may["mpsystem/core"] = "base os launcher work"
  may["mpsystem/shm"] = may["mpsystem/net"] = "base os core"
  may["mpsystem/threads"] = may["mpsystem/local"] = "base os launcher core shm"
  may["mpsystem/mpi"] = "base os launcher core net"
  may["mpsystem/hybrid"] = "base os core shm mpi"
  may["tools/mprun"] = "base os launcher observe"
  may["tools/doctor"] = "services"
}

/^#include "mpsystem\/[a-z]+\// {
  split(FILENAME, own, "/")
  split($2, included, "/")
  folder = own[1] "/" own[2]
  if (folder in may && folder != "mpsystem/" included[2] && !index(" " may[folder] " ", " " included[2] " ")) {
    print FILENAME ":" FNR ": " folder " may not include mpsystem/" included[2]
    failed = 1
  }
}

END { exit failed }
