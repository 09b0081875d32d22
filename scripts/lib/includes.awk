# Checks that each file includes only the folders of mpsystem/ that docs/architecture.md allows it.
BEGIN {
  may["mpsystem/os"] = may["mpsystem/base"] = may["mpsystem/detail"] = ""
  may["mpsystem/launcher"] = may["mpsystem/work"] = "base os"
  may["mpsystem/wait"] = "base os"
  may["mpsystem/transports"] = "base os wait"
  may["mpsystem/traffic"] = "base detail os wait"
  may["mpsystem/observe"] = "base os launcher work"
  may["mpsystem/engine"] = "base detail os launcher observe traffic wait work"
  may["mpsystem/backends"] = "base os launcher engine transports wait"
  may["mpsystem/services"] = may["rts/eden"] = "base detail os engine services traffic"
  may["mpsystem/api"] = "base backends engine work"
  may["rts/c"] = "base os services work"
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
