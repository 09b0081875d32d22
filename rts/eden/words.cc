#include <span>
#include <string>

#include "rts/eden/adapter.h"
#include "rts/eden/mpsystem_eden_words.h"

using mpsystem::eden::adapter;

namespace {

unsigned natural(int value, const char* what) {
  if (value < 0) adapter.reject(std::string(what) + " is negative: " + std::to_string(value));
  return static_cast<unsigned>(value);
}

}  // namespace

unsigned nPEs = 0;
unsigned thisPE = 0;
int IAmMainThread = 0;

int MP_start(int* argc, char** argv) {
  const mpsystem::JobInfo& job = adapter.start({argv, natural(*argc, "argc")});
  nPEs = job.pe_count;
  thisPE = job.this_pe;
  IAmMainThread = job.this_pe == mpsystem::main_pe ? 1 : 0;
  return 1;
}

int MP_sync() {
  adapter.sync();
  return 1;
}

int MP_quit(int error) {
  if (adapter.quit(error)) nPEs = 0;
  return 1;
}

int MP_send(int pe, int opcode, long* data, int words) {
  adapter.send(natural(pe, "the PE"), natural(opcode, "the opcode"),
               std::as_bytes(std::span(data, natural(words, "the size"))));
  return 1;
}

int MP_recv(int capacity, long* into, int* opcode, unsigned* sender) {
  const mpsystem::Envelope message =
      adapter.recv(std::as_writable_bytes(std::span(into, natural(capacity, "the capacity"))));
  *opcode = static_cast<int>(message.opcode);
  *sender = message.sender;
  return static_cast<int>(message.size / sizeof(long));
}

int MP_probe() { return adapter.probe() ? 1 : 0; }
