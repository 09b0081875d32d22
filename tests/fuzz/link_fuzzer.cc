// Whatever comes over a link, in whatever pieces, gives whole messages or an Error.
#include <cstdlib>

#include "mpsystem/base/opcodes.h"
#include "mpsystem/transports/tcp/inflow.h"
#include "tests/tcp/bare_port.h"

namespace mpsystem::tcp {
namespace {

void take_all(Inflow& inflow, Lane lane) {
  while (inflow.has_message()) {
    const Envelope message = inflow.front();
    if (!well_formed(lane, message.opcode, message.size)) std::abort();
    std::vector<std::byte> payload(message.size);
    inflow.take(payload.data());
    inflow.take_credit();
  }
}

// Each step of the input is a length and so many bytes. A length of 0 stands for as many zeros as
// the piece under way has room for, so that a short input can hold a large message.
void feed(Lane lane, Bytes input) {
  static std::vector<std::byte> scratch(Inflow::scratch_size);
  testing::BarePort port;
  std::size_t spent = 1000;
  Inflow inflow(port, main_pe, {2, lane}, windows_for(2)[lane], spent);
  while (!input.empty() && !inflow.is_fenced()) {
    const Bytes step =
        input.subspan(1, std::min(static_cast<std::size_t>(input[0]), input.size() - 1));
    input = input.subspan(1 + step.size());
    const Inflow::Space space = inflow.space(scratch);
    const std::size_t landed = std::min(step.size(), space.landing.size());
    if (step.empty()) std::ranges::fill(space.landing, std::byte{});
    copy_bytes(space.landing.data(), step.first(landed));
    copy_bytes(space.scratch.data(), step.subspan(landed));
    try {
      inflow.take_in(scratch, step.empty() ? space.landing.size() : step.size());
    } catch (const Error&) {
      input = {};
    }
    take_all(inflow, lane);
  }
}

}  // namespace
}  // namespace mpsystem::tcp

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const mpsystem::Lane lane : mpsystem::all_lanes) {
    mpsystem::tcp::feed(lane, std::as_bytes(std::span(data, size)));
  }
  return 0;
}
