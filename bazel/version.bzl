"""The release. The tarball, the libraries' names and `--version` all take it from here."""

VERSION = "0.3.0"

# In the shared libraries' sonames. Raise it when a program built against the last release would break.
ABI_VERSION = "1"
