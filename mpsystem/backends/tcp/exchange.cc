#include "mpsystem/backends/tcp/exchange.h"

#include <poll.h>

#include "mpsystem/error.h"

namespace mpsystem::tcp {
namespace {

[[noreturn]] void throw_for_lost_agent() { throw Error(0, "mprun's agent has gone"); }

}  // namespace

Exchange::Exchange() try : agent_(launcher::connect(launcher::verb::exchange)) {
  launcher::Packet answer = agent_ ? launcher::receive(agent_) : launcher::Packet{};
  if (answer.verb == launcher::verb::exchange) {
    seat_ = launcher::Seat::parse(answer.rest);
    memory_ = std::move(answer.file);
  } else {
    agent_ = {};
  }
} catch (const std::system_error& failure) {
  throw Error(0, std::string("cannot reach mprun: ") + failure.what());
}

bool Exchange::tell(std::string_view verb, std::int64_t number, std::string_view rest,
                    int file) const {
  return os::send_with(agent_, launcher::text_of(verb, launcher::numbered(number, rest)), file,
                       0) >= 0;
}

void Exchange::publish(int reader, Bytes value) const {
  launcher::for_each_piece({reinterpret_cast<const char*>(value.data()), value.size()},
                           [&](const std::string& piece) {
                             if (!tell(launcher::verb::value, reader, piece))
                               throw_for_lost_agent();
                           });
}

std::pair<const int, Exchange::Mailbox>& Exchange::take_piece() {
  const launcher::Packet packet = launcher::receive(agent_);
  const auto [rank, piece] = launcher::split_number(packet.rest);
  if (packet.verb != launcher::verb::value || piece.empty()) throw_for_lost_agent();
  auto& entry = *by_writer_.try_emplace(rank).first;
  auto& [whole, begun] = entry.second;
  const Bytes bytes = std::as_bytes(std::span(piece)).subspan(1);
  begun.insert(begun.end(), bytes.begin(), bytes.end());
  if (piece.front() == launcher::last_piece) whole.push(std::exchange(begun, {}));
  return entry;
}

std::optional<Exchange::Value> Exchange::look_up(int writer) {
  Fifo<Value>& wanted = by_writer_[writer].whole;
  for (pollfd source{agent_.get(), POLLIN, 0}; wanted.empty(); take_piece()) {
    if (os::checked(os::uninterrupted([&] { return poll(&source, 1, 0); }), "poll") == 0) return {};
  }
  return wanted.pop();
}

std::pair<int, Exchange::Value> Exchange::await_any() {
  for (;;) {
    auto& [writer, mailbox] = take_piece();
    if (!mailbox.whole.empty()) return {writer, mailbox.whole.pop()};
  }
}

}  // namespace mpsystem::tcp
