# Reads lines of STATUS, TARGET and LOG from Bazel. Prints `PASS TARGET` or `FAIL TARGET` for each
# case in the log: those of doctest's last summary, or a script's own PASS and FAIL lines. A test
# with neither counts once. Repeats lines that say why something was skipped.
{
  passed = failed = 0
  while ((getline line < $3) > 0) {
    if (line ~ /^SKIPPED: /) print "SKIP " $2 substr(line, 8)
    if (line ~ /^PASS /) passed++
    if (line ~ /^FAIL /) failed++
    if (line ~ /^\[doctest\] test cases:/) {
      split(line, counts, "|")
      passed = counts[2] + 0
      failed = counts[3] + 0
    }
  }
  close($3)

  # Bazel's verdict decides: a program can crash after its summary, or quote another's.
  if ($1 != "PASSED") failed = failed ? failed : 1
  else {
    passed = passed ? passed : 1
    failed = 0
  }
  while (passed--) print "PASS " $2
  while (failed--) print "FAIL " $2
}
