// The functions of mpsystem_eden.h. Where it says bool, Eden 7.8 to 8.0 have a 4-byte enum, so
// these are defined with a type that suits both: 0 or 1 in a whole word.
#include <algorithm>
#include <cstdint>
#include <span>

#include "rts/eden/adapter.h"

using mpsystem::eden::adapter;
using Truth = std::uint32_t;

extern "C" {
#pragma GCC visibility push(default)

std::uint32_t nPEs = 0;
std::uint32_t thisPE = 0;
Truth IAmMainThread = 0;

Truth MP_start(int* argc, char*** argv) {
  const std::span arguments(*argv, static_cast<std::size_t>(*argc));
  const mpsystem::JobInfo& job = adapter.start(arguments);
  nPEs = job.pe_count;
  thisPE = job.this_pe;
  IAmMainThread = job.this_pe == mpsystem::main_pe ? 1 : 0;

  std::shift_left(arguments.begin() + 1, arguments.end(), 1);
  arguments.back() = nullptr;
  --*argc;
  return 1;
}

Truth MP_sync() {
  adapter.sync();
  return 1;
}

Truth MP_quit(int error) {
  if (adapter.quit(error)) nPEs = 0;
  return 1;
}

Truth MP_send(std::uint32_t pe, std::uint32_t opcode, std::uint8_t* data, std::uint32_t bytes) {
  return adapter.try_send(pe, opcode, std::as_bytes(std::span(data, bytes))) ? 1 : 0;
}

std::uint32_t MP_recv(std::uint32_t capacity, std::uint8_t* into, std::uint32_t* opcode,
                      std::uint32_t* sender) {
  const mpsystem::Envelope message =
      adapter.recv(std::as_writable_bytes(std::span(into, capacity)));
  *opcode = message.opcode;
  *sender = message.sender;
  return static_cast<std::uint32_t>(message.size);
}

Truth MP_probe() { return adapter.probe() ? 1 : 0; }

#pragma GCC visibility pop
}
