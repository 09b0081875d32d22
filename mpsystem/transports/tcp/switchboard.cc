#include "mpsystem/transports/tcp/switchboard.h"

#include <algorithm>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/os/signal_block.h"
#include "mpsystem/os/tcp.h"

namespace mpsystem::tcp {
namespace {

using namespace std::chrono_literals;

// Ticks are counted, not the time, so a job that has been suspended loses nothing.
constexpr Duration tick_length = 200ms;
constexpr Duration time_to_prove_itself = 30s;
// Beyond one caller for each PE.
constexpr std::size_t most_strangers = 32;
constexpr std::array welcome{std::byte{'+'}};

}  // namespace

Switchboard::Switchboard(os::FileDescriptor listener, Directory directory, Overseer overseer)
    : overseer_(std::move(overseer)),
      listener_(std::move(listener)),
      directory_(std::move(directory)),
      tls_(directory_.key),
      is_linked_(directory_.pes.size() + 1) {
  listener_watch_.emplace(loop_, listener_, EPOLLIN, [this] { answer(); });
  const os::SignalBlock inherited;
  thread_ = std::thread(&Switchboard::run, this);
}

Switchboard::~Switchboard() {
  stopping_ = true;
  request_bell_.ring();
  thread_.join();
}

void Switchboard::dial(Pe peer) {
  const std::lock_guard lock(mutex_);
  requests_.push_back(peer);
  request_bell_.ring();
}

std::vector<Switchboard::Made> Switchboard::collect() {
  const std::lock_guard lock(mutex_);
  made_bell_.clear();
  return std::exchange(made_, {});
}

void Switchboard::run() try {
  const os::Watch requests(loop_, request_bell_.file(), EPOLLIN, [this] { take_requests(); });
  loop_.run_until([this] { return stopping_.load(); });
} catch (const std::exception& failure) {
  abort_job(Diagnostic(directory_.self)
            << "aborting the job: cannot make links: " << failure.what());
}

void Switchboard::take_requests() {
  std::unique_lock lock(mutex_);
  request_bell_.clear();
  const std::vector<Pe> requests = std::exchange(requests_, {});
  lock.unlock();
  for (const Pe peer : requests) {
    if (is_linked_[peer] || !dialling_.try_emplace(peer).second) continue;
    ticker_.start(tick_length);
    try_addresses(peer, 1);
  }
}

// Of those that are not being tried already. Some may lead nowhere, or to another machine.
void Switchboard::try_addresses(Pe peer, std::size_t most) {
  const Directory::Entry& entry = directory_.pes[peer - 1];
  for (const std::string& address : directory_.addresses[entry.host]) {
    if (std::ranges::any_of(
            calls_, [&](const Call& call) { return call.to == peer && call.address == address; })) {
      continue;
    }
    os::FileDescriptor socket = os::begin_to_connect(address, entry.port, directory_.host_timeout);
    const int error = errno;
    dialling_.at(peer).failures.try_emplace(address, "no answer");
    if (!socket) {
      dialling_.at(peer).failures[address] = os::describe_errno(error);
      continue;
    }
    add_call(std::move(socket), peer, address);
    if (--most == 0) return;
  }
}

void Switchboard::answer() {
  if (callers_ >= directory_.pes.size() + most_strangers) drop_oldest_caller();
  try {
    os::FileDescriptor socket = os::accept_by_tcp(listener_, directory_.host_timeout);
    deaf_for_ = {};
    if (socket) add_call(std::move(socket), 0, {});
  } catch (const std::system_error& failure) {
    // The program may free a descriptor before the next tick.
    listener_watch_->await(0);
    ticker_.start(tick_length);
    drop_oldest_caller();
    if (is_too_long(deaf_for_ += tick_length)) overseer_.note_failure(0, failure.what());
  }
}

void Switchboard::add_call(os::FileDescriptor socket, Pe to, const std::string& address) {
  const Parties parties = to == 0 ? Parties{0, directory_.self} : Parties{directory_.self, to};
  const auto call = calls_.emplace(calls_.end());
  call->stream = std::make_unique<Stream>(std::move(socket), tls_, parties);
  call->to = to;
  call->address = address;
  call->watch.emplace(loop_, call->stream->socket(), EPOLLIN | EPOLLOUT,
                      [this, call] { advance(call); });
  if (to == 0) ++callers_;
  ticker_.start(tick_length);
}

void Switchboard::advance(Calls::iterator call) {
  Stream& stream = *call->stream;
  stream.note_readable();
  stream.note_writable();
  call->is_proven = call->is_proven || stream.shake_hands();
  if (call->is_proven && call->to == 0) {
    const Pe caller = stream.parties().caller;
    if (!is_welcome(caller)) return drop(call);
    stream.write({}, welcome);
    // A new connection has room for one byte, unless it has failed.
    return stream.is_flushed() ? hand_over(call, caller) : drop(call);
  }
  const bool flushed = stream.flush();
  if (std::array<std::byte, 1> reply{}; call->is_proven && stream.read({}, reply) == 1) {
    return reply == welcome ? hand_over(call, call->to) : drop(call);
  }
  if (!stream.failure().empty()) return drop(call);
  call->watch->await(flushed ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

bool Switchboard::is_welcome(Pe caller) const {
  if (caller == 0 || caller > directory_.pes.size() || caller == directory_.self) return false;
  return !is_linked_[caller] && (caller < directory_.self || !dialling_.contains(caller));
}

void Switchboard::hand_over(Calls::iterator call, Pe peer) {
  if (call->to != 0) {
    // The next PE of that host is likely to be reached in the same way.
    auto& addresses = directory_.addresses[directory_.pes[peer - 1].host];
    const auto used = std::ranges::find(addresses, call->address);
    std::rotate(addresses.begin(), used, used + 1);
  } else {
    --callers_;
  }
  call->watch.reset();
  std::unique_ptr<Stream> stream = std::move(call->stream);
  calls_.erase(call);
  calls_.remove_if([peer](const Call& other) { return other.to == peer; });
  dialling_.erase(peer);
  is_linked_[peer] = true;

  stream->begin_messages(directory_.plaintext);
  overseer_.note_link(peer, stream->socket());
  const std::lock_guard lock(mutex_);
  made_.push_back({peer, std::move(stream)});
  made_bell_.ring();
}

void Switchboard::drop(Calls::iterator call) {
  if (call->to == 0) {
    --callers_;
  } else {
    dialling_.at(call->to).failures[call->address] = call->stream->failure();
  }
  calls_.erase(call);
}

// If that was a PE, it calls again.
void Switchboard::drop_oldest_caller() {
  const auto oldest = std::ranges::find(calls_, Pe{0}, &Call::to);
  if (oldest != calls_.end()) drop(oldest);
}

void Switchboard::tick() {
  listener_watch_->await(EPOLLIN);
  for (auto next = calls_.begin(); next != calls_.end();) {
    const auto call = next++;
    if (call->to == 0 && (call->age += tick_length) >= time_to_prove_itself) drop(call);
  }
  for (const auto& [peer, dialling] : dialling_) go_on_dialling(peer);
  if (!calls_.empty() || !dialling_.empty()) ticker_.start(tick_length);
}

// While a host answers it waits on, as the PE there may be stopped.
void Switchboard::go_on_dialling(Pe peer) {
  if (std::ranges::any_of(calls_, [peer](const Call& call) {
        return call.to == peer && call.stream->is_connected();
      })) {
    return try_addresses(peer, SIZE_MAX);
  }
  Dialling& dialling = dialling_.at(peer);
  if (!is_too_long(dialling.unanswered += tick_length)) return try_addresses(peer, SIZE_MAX);
  std::string cause = "cannot connect to port " + std::to_string(directory_.pes[peer - 1].port);
  const char* joint = " of ";
  for (const auto& [address, failure] : dialling.failures) {
    cause.append(std::exchange(joint, " or ")).append(address + " (" + failure + ")");
  }
  overseer_.note_failure(peer, cause);
  dialling.unanswered = {};
}

bool Switchboard::is_too_long(Duration time) const {
  // With no host timeout, for about as long as TCP itself would try.
  return time > (directory_.host_timeout == 0s ? 2min : directory_.host_timeout);
}

}  // namespace mpsystem::tcp
