/* host LIBRARY [hangup | COMMAND]: a runtime that sets itself up, and only then loads the library
 * and starts a job. It prints what has changed in its process, and then what its main PE's COMMAND
 * does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rts/c/mpsystem_c.h"

enum { most_lines = 2048, longest_line = 80 };

struct State {
  int count;
  char lines[most_lines][longest_line];
};

#define NOTE(state, ...) snprintf((state)->lines[(state)->count++], longest_line, __VA_ARGS__)

static void describe(struct State* state) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action = {0};
    sigaction(signal, NULL, &action);
    NOTE(state, "signal %d: %p %x %d", signal, (void*)action.sa_handler,
         action.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART), sigismember(&mask, signal));
  }
  NOTE(state, "stdout: %zu %d", __fbufsize(stdout), __flbf(stdout) != 0);
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) == 0) NOTE(state, "a child inherits %d", descriptor);
  }
  for (char** variable = environ; *variable != NULL; ++variable) NOTE(state, "%s", *variable);
}

static void print_additions(const struct State* before, const struct State* after) {
  for (int line = 0; line < after->count; ++line) {
    int known = 0;
    for (int old = 0; old < before->count; ++old) {
      known |= strcmp(before->lines[old], after->lines[line]) == 0;
    }
    if (!known) puts(after->lines[line]);
  }
}

static void on_signal(int signal, siginfo_t* info, void* context) {
  (void)info;
  (void)context;
  _exit(signal);
}

#define CALL(name, ...) ((__typeof__(&(name)))dlsym(library, #name))(__VA_ARGS__)

int main(int argc, char** argv) {
  static struct State before;
  static struct State after;
  static char buffer[3000];
  const int hangs_up = argc > 2 && strcmp(argv[2], "hangup") == 0;
  const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGHUP};
  for (int index = 0; index < (hangs_up ? 1 : 5); ++index) sigaction(signals[index], &action, NULL);
  if (hangs_up) signal(SIGHUP, SIG_DFL);
  setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
  describe(&before);

  void* const library = dlopen(argv[1], RTLD_NOW);
  if (library == NULL) abort();
  mpsystem_job* const job = CALL(mpsystem_create, );
  if (CALL(mpsystem_start, job) != 0 || CALL(mpsystem_sync, job) != 0) abort();
  describe(&after);
  print_additions(&before, &after);

  if (hangs_up) raise(SIGHUP);
  if (argc > 2 && !hangs_up && CALL(mpsystem_this_pe, job) == 1 && system(argv[2]) != 0) abort();
  return CALL(mpsystem_quit_together, job);
}
