// Through the Eden byte ABI, as a runtime would call it.
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/core/contender.h"
#include "rts/eden/mpsystem_eden.h"

namespace bench {
namespace {

constexpr std::uint32_t data_opcode = 0x57;

}  // namespace

Place start(int /*argc*/, char** argv) {
  std::string any_pe_count = "0";
  std::vector<char*> arguments = {argv[0], any_pe_count.data(), nullptr};
  int count = 2;
  char** values = arguments.data();
  MP_start(&count, &values);
  MP_sync();
  return {thisPE, nPEs};
}

// As in Eden, the workers wait to be told.
void finish() {
  std::vector<std::uint8_t> notice(16);
  std::uint32_t opcode = 0;
  std::uint32_t sender = 0;
  if (thisPE != 1) MP_recv(16, notice.data(), &opcode, &sender);
  MP_quit(0);
}

void send(unsigned to, Payload payload) {
  while (!MP_send(to, data_opcode, payload.data(), static_cast<std::uint32_t>(payload.size()))) {
  }
}

void receive(unsigned from, Payload into) {
  std::uint32_t opcode = 0;
  std::uint32_t sender = 0;
  const auto size = static_cast<std::uint32_t>(into.size());
  if (MP_recv(size, into.data(), &opcode, &sender) != size || sender != from) {
    throw std::runtime_error("an unexpected message arrived");
  }
}

bool probe() { return MP_probe(); }

void receive_idly(unsigned from, Payload into) { receive(from, into); }

void send_stream(unsigned to, Payload payload, long count) {
  for (; count > 0; --count) send(to, payload);
}

void receive_stream(unsigned from, Payload into, long count) {
  for (; count > 0; --count) receive(from, into);
}

}  // namespace bench
