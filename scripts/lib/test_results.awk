# Reads lines of STATUS, TARGET and LOG from Bazel. Prints `PASS TARGET` or `FAIL TARGET` for each
# doctest case that the log's last summary counts, or once for a test that is not doctest's.
{
  passed = failed = 0
  while ((getline line < $3) > 0) {
    if (line !~ /^\[doctest\] test cases:/) continue
    split(line, counts, "|")
    passed = counts[2] + 0
    failed = counts[3] + 0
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
