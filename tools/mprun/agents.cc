#include "tools/mprun/agents.h"

#include <algorithm>
#include "mpsystem/launcher/protocol.h"
#include "tools/mprun/environment.h"

namespace mpsystem::mprun {
namespace {

// Beyond the agents that are still to come.
constexpr std::size_t max_strangers = 64;
constexpr std::size_t max_hello_size = 64 << 10;

}  // namespace

Agents::Agents(EventLoop& loop, Listeners listeners, Pe pe_count, int main_rank, Handlers handlers)
    : loop_(loop),
      listeners_(std::move(listeners)),
      main_rank_(main_rank),
      handlers_(std::move(handlers)),
      agents_(pe_count),
      silence_ticker_(loop,
                      listeners_.network
                          ? listeners_.contact.host_timeout / os::Silence::checks_per_timeout
                          : 0s,
                      [this] { check_for_silence(); }) {
  local_watch_.emplace(loop, listeners_.local, EPOLLIN,
                       [this] { accept(&Listeners::accept_from_this_host); });
  if (!listeners_.network) return;
  network_watch_.emplace(loop, listeners_.network, EPOLLIN,
                         [this] { accept(&Listeners::accept_from_other_host); });
}

void Agents::accept(Link (Listeners::*from)() const) {
  std::erase_if(strangers_, [](const auto& each) { return !each->connection->is_open(); });
  // An agent calls at every address.
  const std::size_t calls =
      (pe_count() - (keeps_listening_ ? 0 : arrived_)) * (listeners_.contact.addresses.size() + 1);
  if (strangers_.size() >= calls + max_strangers) strangers_.pop_front();
  try {
    if (Link link = (listeners_.*from)(); link.socket) add_caller(std::move(link));
  } catch (const std::system_error& failure) {
    if (failure.code() != std::errc::too_many_files_open || strangers_.empty()) throw;
    strangers_.pop_front();
  }
}

void Agents::add_caller(Link link) {
  auto owner = std::make_unique<Caller>();
  Caller& caller = *owner;
  const auto on_message = [this, &caller](Kind kind, Message& message) {
    if (caller.pe == 0) return note_hello(caller, kind, message);
    handlers_.on_message(caller.pe, kind, message);
  };
  const auto on_closed = [this, &caller](int error) {
    if (caller.pe != 0) handlers_.on_lost(caller.pe, error);
  };
  caller.connection.emplace(loop_, std::move(link), Connection::Handlers{on_message, on_closed});
  caller.connection->max_message_size = max_hello_size;
  strangers_.push_back(std::move(owner));
}

void Agents::note_hello(Caller& caller, Kind kind, Message& hello) {
  if (kind != Kind::hello || caller.hello) return caller.connection->close();
  caller.hello = std::move(hello);
  const std::optional<Tls>& tls = caller.connection->tls();
  if (tls) caller.fingerprint = tls->peer();
  if (!tls || trusted_.contains(caller.fingerprint)) admit(caller);
}

// The note and the call go different ways, so either may come first.
void Agents::trust(const std::string& fingerprint) {
  if (fingerprint.empty() || !trusted_.insert(fingerprint).second) return;
  const auto caller = std::ranges::find(strangers_, fingerprint, &Caller::fingerprint);
  if (caller != strangers_.end() && (*caller)->connection->is_open()) admit(**caller);
}

void Agents::admit(Caller& caller) {
  Hello hello;
  try {
    hello = caller.hello.value().take<Hello>();
  } catch (const std::out_of_range&) {
    return caller.connection->close();
  }
  const auto count = static_cast<int>(pe_count());
  if (hello.rank < 0 || hello.rank >= count) return caller.connection->close();
  const Pe pe = launcher::pe_of_rank(hello.rank, main_rank_, count);
  Agent& agent = agents_[pe - 1];
  if (agent.expected != hello.attempt) return caller.connection->close();

  caller.pe = pe;
  caller.hello.reset();
  caller.connection->max_message_size = Connection::usual_max_message_size;
  const bool near = !caller.connection->tls() && (hello.stands_in || hello.host == host_name());
  const auto place = std::ranges::find(strangers_, &caller, &std::unique_ptr<Caller>::get);
  if (!has_arrived(pe)) ++arrived_;
  if (agent.hello.stands_in) hello.host = agent.hello.host, hello.stands_in = true;
  agent = {std::move(*place), std::move(hello), near, std::nullopt};
  strangers_.erase(place);
  if (all_arrived() && !keeps_listening_) stop_listening();
  handlers_.on_arrival(pe);
}

void Agents::check_for_silence() {
  for (const Agent& agent : agents_) {
    if (agent.caller) agent.caller->connection->check_for_silence();
  }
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
  return "PE " + std::to_string(pe) + (agent.caller ? " on " + agent.hello.host : "");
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
