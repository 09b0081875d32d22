/* One loop that serves a timer, standard input and messages. The main PE hands each line of its
 * input to the next PE in turn, which answers with its length. Each second, it says how many
 * answers are due. */
#include <errno.h>
#include <mpsystem_c.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { line_opcode, length_opcode };

static mpsystem_job* job;
static long lines_sent, lines_answered;

static void fail(const char* cause) {
  fprintf(stderr, "%s\n", cause);
  exit(mpsystem_quit(job, 1));
}

static int check(int result) {
  if (result < 0) fail(mpsystem_error(job));
  return result;
}

static void serve_message(void) {
  const void* payload = NULL;
  mpsystem_envelope from;
  check(mpsystem_borrow(job, &payload, &from));
  if (from.opcode == line_opcode) {
    check(mpsystem_send(job, from.sender, length_opcode, &from.size, sizeof from.size));
  } else if (from.opcode == length_opcode) {
    printf("PE %u: %lu bytes\n", from.sender, (unsigned long)*(const uint64_t*)payload);
    ++lines_answered;
  } else {
    exit(mpsystem_quit(job, 0)); /* a notice */
  }
  check(mpsystem_return(job, payload));
}

/* Returns 0 at the end of the input. A line that fills the buffer counts as whole. */
static int serve_input(void) {
  static char text[65536];
  static size_t held;
  const ssize_t count = read(STDIN_FILENO, text + held, sizeof text - held);
  if (count < 0) fail(strerror(errno));
  held += (size_t)count;
  while (held > 0) {
    const char* end = memchr(text, '\n', held);
    if (end == NULL && count > 0 && held < sizeof text) break;
    const size_t length = end == NULL ? held : (size_t)(end - text);
    const uint32_t to = (uint32_t)(++lines_sent % mpsystem_pe_count(job) + 1);
    check(mpsystem_send(job, to, line_opcode, text, length));
    const size_t used = length + (end != NULL);
    memmove(text, text + used, held -= used);
  }
  return count > 0;
}

static void serve_timer(int timer) {
  uint64_t ticks = 0;
  if (read(timer, &ticks, sizeof ticks) < 0) fail(strerror(errno));
  if (lines_answered < lines_sent) fprintf(stderr, "%ld due\n", lines_sent - lines_answered);
}

int main(void) {
  job = mpsystem_create();
  check(mpsystem_start(job));
  check(mpsystem_sync(job));
  const int leads = mpsystem_this_pe(job) == MPSYSTEM_MAIN_PE;

  const struct itimerspec each_second = {{1, 0}, {1, 0}};
  const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  if (timer < 0 || timerfd_settime(timer, 0, &each_second, NULL) != 0) fail(strerror(errno));
  struct pollfd sources[] = {{.fd = check(mpsystem_fd(job)), .events = POLLIN},
                             {.fd = timer, .events = POLLIN},
                             {.fd = leads ? STDIN_FILENO : -1, .events = POLLIN}};
  for (;;) {
    /* The descriptor speaks only after a wait has timed out. */
    for (int event; (event = check(mpsystem_wait(job, 0))) != MPSYSTEM_EVENT_TIMEOUT;) {
      if (event == MPSYSTEM_EVENT_MESSAGE) serve_message();
    }
    if (leads && sources[2].fd < 0 && lines_answered == lines_sent) return mpsystem_quit(job, 0);
    if (poll(sources, 3, -1) < 0) fail(strerror(errno));
    if (sources[1].revents != 0) serve_timer(timer);
    if (sources[2].revents != 0 && !serve_input()) sources[2].fd = -1;
  }
}
