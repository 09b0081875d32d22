#include <algorithm>
#include <span>

#include "rts/eden/adapter.h"
#include "rts/eden/mpsystem_eden.h"

using mpsystem::eden::adapter;

uint32_t nPEs = 0;
uint32_t thisPE = 0;
bool IAmMainThread = false;

bool MP_start(int* argc, char*** argv) {
  const std::span arguments(*argv, static_cast<std::size_t>(*argc));
  const mpsystem::JobInfo& job = adapter.start(arguments);
  nPEs = job.pe_count;
  thisPE = job.this_pe;
  IAmMainThread = job.this_pe == mpsystem::main_pe;

  std::shift_left(arguments.begin() + 1, arguments.end(), 1);
  arguments.back() = nullptr;
  --*argc;
  return true;
}

bool MP_sync() {
  adapter.sync();
  return true;
}

bool MP_quit(int error) {
  if (adapter.quit(error)) nPEs = 0;
  return true;
}

bool MP_send(uint32_t pe, uint32_t opcode, uint8_t* data, uint32_t bytes) {
  return adapter.try_send(pe, opcode, std::as_bytes(std::span(data, bytes)));
}

uint32_t MP_recv(uint32_t capacity, uint8_t* into, uint32_t* opcode, uint32_t* sender) {
  const mpsystem::Envelope message =
      adapter.recv(std::as_writable_bytes(std::span(into, capacity)));
  *opcode = message.opcode;
  *sender = message.sender;
  return static_cast<uint32_t>(message.size);
}

bool MP_probe() { return adapter.probe(); }
