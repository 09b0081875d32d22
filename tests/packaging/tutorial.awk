# Turns a tutorial into a bash script that does what its reader would.
#
# A block after `<!-- from: PATH -->` is saved under PATH's last name, and further blocks from that
# PATH are added to it. An `sh` block is run, unless it follows `<!-- not run -->`. A `text` block is
# what the `sh` block before it must have printed.

BEGIN { print "set -euo pipefail; printed=$(mktemp)" }

closing && /^```$/ { print closing; closing = ""; next }
closing { print; next }

/^<!-- from: / { source = $3; next }
/^<!-- not run -->$/ { skipped = 1; next }

/^```./ {
  closing = "END_OF_BLOCK"
  if (source) {
    name = source
    sub(/.*\//, "", name)
    print "cat " (saved[source]++ ? ">>" : ">") name " <<'END_OF_BLOCK'"
  } else if (skipped) {
    print ": <<'END_OF_BLOCK'"
  } else if ($0 == "```sh") {
    print "{"
    closing = "} >\"$printed\""
  } else {
    print "diff - \"$printed\" >&2 <<'END_OF_BLOCK'"
    checks++
  }
  source = skipped = ""
}

END { if (!checks) print "echo 'the tutorial shows no output to check' >&2; exit 1" }
