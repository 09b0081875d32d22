/* Preloaded, it plays a file system without locks if NO_LOCKS is set, and kills the process at its
 * KILL_AT-th step with the disk. It says each step if SAY_STEPS is set. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#pragma GCC visibility push(default)

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static void step(const char* name) {
  static long count;
  const char* const fatal = getenv("KILL_AT");
  if (fatal != NULL && ++count == strtol(fatal, NULL, 10)) kill(getpid(), SIGKILL);
  if (getenv("SAY_STEPS") != NULL) dprintf(STDERR_FILENO, "%s ", name);
}

static int is_folder(int file) {
  struct stat status;
  return fstat(file, &status) == 0 && S_ISDIR(status.st_mode);
}

ssize_t write(int fd, const void* buf, size_t n) {
  if ((REAL(fcntl)(fd, F_GETFL) & O_APPEND) != 0 && fd > STDERR_FILENO) step("write");
  return REAL(write)(fd, buf, n);
}

int fdatasync(int fildes) {
  step("sync");
  return REAL(fdatasync)(fildes);
}

int fsync(int fd) {
  step(is_folder(fd) ? "folder" : "sync");
  return REAL(fsync)(fd);
}

int rename(const char* old, const char* new) {
  step("rename");
  return REAL(rename)(old, new);
}

int fcntl(int fd, int cmd, ...) {
  va_list rest;
  va_start(rest, cmd);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  if (cmd != F_OFD_SETLK || getenv("NO_LOCKS") == NULL) return REAL(fcntl)(fd, cmd, argument);
  errno = ENOLCK;
  return -1;
}
