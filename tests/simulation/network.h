#pragma once

#include <deque>
#include <list>
#include <map>
#include <tuple>
#include <vector>

#include "mpsystem/transports/net/wire.h"
#include "tests/simulation/meter.h"
#include "tests/simulation/scheduler.h"

namespace mpsystem::testing {

// A fault of the network that no protocol could hide, to show that a simulation can fail.
enum class Sabotage : std::uint8_t { none, lose_a_frame, damage_a_frame, shorten_a_body };

// The wire of every PE: a call acts for the PE that is running. It is as hostile as Wire allows. It
// delays, reorders across peers and tags, reads a send buffer as late as it may, and reports
// completions late and out of order. It fails the run if a PE breaks a rule of Wire or of shutdown.
class Network final : public net::Wire {
 public:
  Network(Scheduler& scheduler, Pe pe_count, Sabotage sabotage, Meter* meter);

  Handle send(Pe to, net::Tag tag, Bytes bytes, net::Mode mode) override;
  Handle receive(Pe from, net::Tag tag, Buffer into) override;
  std::optional<net::Completion> test(Handle handle) override;
  void cancel(Handle handle) noexcept override;
  Duration now() override;

  // The running PE has joined the counting barrier, and may send no more.
  void seal();
  // The running PE is about to free its buffers and go.
  void check_nothing_in_flight();

 private:
  struct Transfer {
    enum class State : std::uint8_t { posted, matched, complete, spent };

    Pe owner = 0;
    Pe peer = 0;
    net::Tag tag = net::Tag::data;
    Bytes from{};                   // for a send: the caller's buffer, or else `copy`
    std::vector<std::byte> copy{};  // of an eager send, which completes without being matched
    bool eager = false;
    Buffer into{};
    State state = State::posted;
    net::Completion completion{};
  };

  struct Port {
    std::list<Transfer*> receives;    // posted and unmatched, oldest first
    std::list<Transfer*> unexpected;  // arrived and unmatched, oldest first
    std::size_t open_handles = 0;
    std::size_t inbound = 0;  // sent to this PE and unmatched
    bool sealed = false;
  };

  Handle open(Pe peer, net::Tag tag);
  void dispatch(Transfer& send, net::Mode mode);
  void arrive(Transfer& send);
  void match(Transfer& send, Transfer& receive);
  void complete_later(Transfer& transfer);
  Transfer& own_transfer(Handle handle);
  Port& own_port() { return ports_[Scheduler::running()]; }

  Scheduler& scheduler_;
  Sabotage sabotage_;
  Meter* meter_;  // or null
  unsigned eager_tenths_;
  std::deque<Transfer> transfers_;  // by handle
  std::vector<Port> ports_;         // by PE number
  std::map<std::tuple<Pe, Pe, net::Tag>, Duration> last_arrival_;
};

}  // namespace mpsystem::testing
