/* A pretend runtime in plain C. Its scenarios are written against this header, which bytes.c and
 * words.c each implement with one of Eden's ABIs. Sizes here are in 64-bit words. */
#ifndef TESTS_EDEN_RUNTIME_H
#define TESTS_EDEN_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

enum {
  PP_READY = 0x50,
  PP_FINISH = 0x53,
  PP_RFORK = 0x55,
  PP_DATA = 0x57,
  PP_TERMINATE = 0x5b,
  LAST_OPCODE = 0x5f,
};

enum { WORDS_PER_MIB = 131072, SMALLEST_PACKET = 9 };

typedef struct {
  int sender;
  int opcode;
  int words;
} Message;

/* The ABI. */
void rt_start(int* argc, char*** argv); /* leaves the arguments as the program should see them */
void rt_sync(void);
void rt_quit(int error);
bool rt_send(int pe, int opcode, int64_t* data, int words);
Message rt_recv(int64_t* into, int capacity);
bool rt_probe(void);
int rt_pes(void);
int rt_this_pe(void);
bool rt_is_main(void);

/* A scenario runs on every PE, between MP_start and the end of main. */
typedef struct {
  const char* name;
  void (*run)(void);
} Scenario;

/* Each list ends with a null name. */
extern const Scenario abi_scenarios[], traffic_scenarios[], ending_scenarios[];

#define EXPECT(condition) \
  ((condition) ? (void)0 : expectation_failed(__FILE__, __LINE__, #condition))
_Noreturn void expectation_failed(const char* file, int line, const char* condition);

/* Message `number` has a pattern of its own, so that loss, damage and disorder all show. */
bool offer_numbered(int pe, int opcode, int number, int words);
void send_numbered(int pe, int opcode, int number, int words); /* retries until accepted */
void expect_numbered(int sender, int opcode, int number, int words);

/* Skips data. */
void expect_finish(int sender, int error);
/* The usual end: the main PE waits for a word from each worker, then tells all to finish. */
void finish_together(void);

/* Signals through files, for a PE that must not touch the library meanwhile. */
void raise_flag(const char* name);
bool flag_is_up(const char* name);
void await_flag(const char* name);

/* Sends PE `pe` more PP_TERMINATEs, numbered from 0, than any buffer holds. */
enum { BURST = 20000, BURST_WORDS = 64 };
void send_terminate_burst(int pe);
void expect_terminate_burst(int sender);

/* Calls `handler` every millisecond, on the signal that GHC's timer uses. */
void start_ticking(void (*handler)(int));
double seconds_now(void);
void sleep_ms(int milliseconds);

#endif
