#include "mpsystem/backends/tcp/exchange.h"

#include <poll.h>

#include "mpsystem/error.h"

namespace mpsystem::tcp {
namespace {

// Leaves room in a packet for the verb, a rank and the mark.
constexpr std::size_t longest_piece = launcher::max_packet_size - 32;
// Each piece begins with one of these.
constexpr char more_follows = '+';
constexpr char last_piece = '.';

[[noreturn]] void throw_for_lost_agent() { throw Error(0, "mprun's agent has gone"); }

}  // namespace

Exchange::Exchange() : agent_(launcher::connect(launcher::verb::exchange)) {
  const launcher::Packet answer = agent_ ? launcher::receive(agent_) : launcher::Packet{};
  if (answer.verb == launcher::verb::exchange) {
    seat_ = launcher::Seat::parse(answer.rest);
  } else {
    agent_ = {};
  }
}

bool Exchange::tell(std::string_view verb, std::int64_t number, std::string_view rest,
                    int file) const {
  return os::send_with(agent_, launcher::text_of(verb, launcher::numbered(number, rest)), file,
                       0) >= 0;
}

void Exchange::publish(int reader, Bytes value) const {
  std::string_view rest(reinterpret_cast<const char*>(value.data()), value.size());
  do {
    const std::string_view piece = rest.substr(0, longest_piece);
    rest.remove_prefix(piece.size());
    if (!tell(launcher::verb::value, reader,
              (rest.empty() ? last_piece : more_follows) + std::string(piece))) {
      throw_for_lost_agent();
    }
  } while (!rest.empty());
}

std::optional<Exchange::Value> Exchange::look_up(int writer) {
  std::deque<Value>& wanted = by_writer_[writer].whole;
  for (pollfd source{agent_.get(), POLLIN, 0}; wanted.empty();) {
    if (os::checked(os::uninterrupted([&] { return poll(&source, 1, 0); }), "poll") == 0) return {};
    const launcher::Packet packet = launcher::receive(agent_);
    const auto [rank, piece] = launcher::split_number(packet.rest);
    if (packet.verb != launcher::verb::value || piece.empty()) throw_for_lost_agent();
    Mailbox& mailbox = by_writer_[rank];
    const Bytes bytes = std::as_bytes(std::span(piece)).subspan(1);
    mailbox.begun.insert(mailbox.begun.end(), bytes.begin(), bytes.end());
    if (piece.front() == last_piece) mailbox.whole.push_back(std::exchange(mailbox.begun, {}));
  }
  Value value = std::move(wanted.front());
  wanted.pop_front();
  return value;
}

}  // namespace mpsystem::tcp
