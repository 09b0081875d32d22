/* For a C program that tests one job. */
#pragma once

#include <mpsystem_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static mpsystem_job* job;

static void expect(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (last error: %s)\n", line, text, mpsystem_error(job));
  abort();
}
#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define EXPECT_ERROR(call, cause) \
  EXPECT((call) == MPSYSTEM_ERROR && strstr(mpsystem_error(job), cause) != NULL)
