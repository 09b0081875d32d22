#include "tools/mprun/agents.h"

#include <algorithm>
#include "mpsystem/launcher/protocol.h"

namespace mpsystem::mprun {
namespace {

// Beyond the agents that are still to come.
constexpr std::size_t max_strangers = 16;
constexpr std::size_t max_hello_size = 1024;

}  // namespace

Agents::Agents(EventLoop& loop, Listeners listeners, Pe pe_count, int main_rank, Handlers handlers)
    : loop_(loop),
      listeners_(std::move(listeners)),
      main_rank_(main_rank),
      handlers_(std::move(handlers)),
      agents_(pe_count) {
  local_watch_.emplace(loop, listeners_.local, EPOLLIN,
                       [this] { add_caller(os::accept_from(listeners_.local), true); });
  if (!listeners_.network) return;
  network_watch_.emplace(loop, listeners_.network, EPOLLIN,
                         [this] { add_caller(listeners_.accept_from_other_host(), false); });
}

void Agents::add_caller(os::FileDescriptor socket, bool by_unix_socket) {
  if (!socket) return;
  std::erase_if(strangers_, [](const auto& each) { return !each->connection->is_open(); });
  if (strangers_.size() >= pe_count() - arrived_ + max_strangers) strangers_.pop_front();

  Caller& caller = *strangers_.emplace_back(std::make_unique<Caller>());
  caller.by_unix_socket = by_unix_socket;
  const auto on_message = [this, &caller](Kind kind, Message& message) {
    if (caller.pe == 0) return admit(caller, kind, message);
    handlers_.on_message(caller.pe, kind, message);
  };
  const auto on_closed = [this, &caller](int /*error*/) {
    if (caller.pe != 0) handlers_.on_lost(caller.pe);
  };
  caller.connection.emplace(loop_, std::move(socket), Connection::Handlers{on_message, on_closed});
  caller.connection->max_message_size = max_hello_size;
}

void Agents::admit(Caller& caller, Kind kind, Message& hello) {
  Pe pe = 0;
  std::string host;
  try {
    const bool knows_key =
        kind == Kind::hello && hello.take<std::string>() == listeners_.contact.key;
    const auto rank = hello.take<int>();
    host = hello.take<std::string>();
    const auto count = static_cast<int>(pe_count());
    if (knows_key && rank >= 0 && rank < count) pe = launcher::pe_of_rank(rank, main_rank_, count);
  } catch (const std::out_of_range&) {
    pe = 0;
  }
  if (pe == 0 || agents_[pe - 1].caller) return caller.connection->close();

  caller.pe = pe;
  caller.connection->max_message_size = Connection::usual_max_message_size;
  const auto place = std::ranges::find(strangers_, &caller, &std::unique_ptr<Caller>::get);
  agents_[pe - 1] = {std::move(*place), host, caller.by_unix_socket && host == host_name()};
  strangers_.erase(place);
  if (++arrived_ == pe_count()) stop_listening();
  handlers_.on_arrival(pe);
}

void Agents::stop_listening() {
  local_watch_.reset();
  network_watch_.reset();
  listeners_.local = {};
  listeners_.network = {};
  strangers_.clear();
}

bool Agents::is_connected(Pe pe) const {
  return agents_[pe - 1].caller && agents_[pe - 1].caller->connection->is_open();
}

std::string Agents::name_of(Pe pe) const {
  const Agent& agent = agents_[pe - 1];
  return "PE " + std::to_string(pe) + (agent.caller ? " on " + agent.host : "");
}

bool Agents::flushed() const {
  return std::ranges::all_of(agents_, [](const Agent& each) {
    return !each.caller || each.caller->connection->flushed();
  });
}

void Agents::send(Pe pe, const Message& message, int file) {
  if (is_connected(pe)) agents_[pe - 1].caller->connection->send(message, file);
}

void Agents::broadcast(const Message& message) {
  for (Pe pe = main_pe; pe <= pe_count(); ++pe) send(pe, message);
}

void Agents::dismiss(Pe pe) {
  if (is_connected(pe)) agents_[pe - 1].caller->connection->close();
}

void Agents::dismiss_all() {
  stop_listening();
  for (Pe pe = main_pe; pe <= pe_count(); ++pe) dismiss(pe);
}

}  // namespace mpsystem::mprun
