#include "mpsystem/transports/tcp/switchboard.h"

#include <algorithm>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/base/pe_number.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem::tcp {
namespace {

using namespace std::chrono_literals;

// Ticks are counted, not the time, so a job that has been suspended loses nothing.
constexpr Duration tick_length = 200ms;
constexpr Duration time_to_prove_itself = 30s;
// Beyond one caller for each link.
constexpr std::size_t most_strangers = 32;
constexpr std::array welcome{std::byte{'+'}};

}  // namespace

Switchboard::Switchboard(os::FileDescriptor listener, Directory directory, Overseer overseer)
    : overseer_(std::move(overseer)),
      listener_(std::move(listener)),
      directory_(std::move(directory)),
      tls_(directory_.key),
      is_linked_(Line::end_of_indexes(directory_.pes.size())) {
  listener_watch_.emplace(loop_, listener_, EPOLLIN, [this] { answer(); });
  const os::SignalBlock inherited;
  thread_ = std::thread(&Switchboard::run, this);
}

Switchboard::~Switchboard() {
  stopping_ = true;
  request_bell_.ring();
  thread_.join();
}

void Switchboard::dial(Line line) {
  request([this, line] { begin_dialling(line); });
}

void Switchboard::note_change(const Life& life) {
  request([this, life] { change(life); });
}

void Switchboard::request(std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  requests_.push_back(std::move(action));
  request_bell_.ring();
}

void Switchboard::collect(const std::function<void(Made&)>& take) {
  const std::lock_guard lock(mutex_);
  for (; !made_.empty(); made_.pop_back()) take(made_.back());
  made_bell_.clear();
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
  const auto requests = std::exchange(requests_, {});
  lock.unlock();
  for (const auto& action : requests) action();
}

void Switchboard::begin_dialling(Line line) {
  if (is_linked_[line.index()] || !dialling_.try_emplace(line).second) return;
  ticker_.start(tick_length);
  try_addresses(line, 1);
}

void Switchboard::change(const Life& life) {
  directory_.pes[life.pe - 1] = {life.host, life.port, life};
  if (life.is_up) directory_.addresses[life.host] = life.addresses;
  for (const Lane lane : all_lanes) {
    const Line line{life.pe, lane};
    calls_.remove_if([line](const Call& call) { return call.to == line; });
    dialling_.erase(line);
    is_linked_[line.index()] = false;
  }
  for (auto next = calls_.begin(); next != calls_.end();) {
    const auto call = next++;
    if (!call->watch) admit(call);
  }
}

// Of those that are not being tried already. Some may lead nowhere, or to another machine.
void Switchboard::try_addresses(Line line, std::size_t most) {
  const Directory::Entry& entry = directory_.pes[line.peer - 1];
  for (const std::string& address : directory_.addresses[entry.host]) {
    if (std::ranges::any_of(
            calls_, [&](const Call& call) { return call.to == line && call.address == address; })) {
      continue;
    }
    std::string& failure =
        dialling_.at(line).failures.try_emplace(address, "no answer").first->second;
    try {
      os::FileDescriptor socket =
          os::begin_to_connect(address, entry.port, directory_.host_timeout);
      if (!socket) {
        failure = os::describe_errno(errno);
        continue;
      }
      add_call(std::move(socket), line, address);
    } catch (const std::exception& shortage) {
      failure = shortage.what();
      continue;
    }
    if (--most == 0) return;
  }
}

void Switchboard::answer() {
  if (callers_ >= is_linked_.size() + most_strangers) drop_oldest_caller();
  try {
    os::FileDescriptor socket = os::accept_by_tcp(listener_, directory_.host_timeout);
    deaf_for_ = {};
    if (socket) add_call(std::move(socket), std::nullopt, {});
  } catch (const std::exception& failure) {
    // The program may free a descriptor, or memory, before the next tick.
    listener_watch_->await(0);
    ticker_.start(tick_length);
    drop_oldest_caller();
    deaf_for_ += tick_length;
    if (deaf_for_ > patience()) overseer_.note_failure(0, 0, failure.what());
  }
}

void Switchboard::add_call(os::FileDescriptor socket, std::optional<Line> to,
                           const std::string& address) {
  const Pe self = directory_.self;
  const std::uint32_t incarnation = standing_of(self).incarnation;
  const Parties parties = to ? Parties{self, to->peer, to->lane == Lane::system ? 1U : 0U,
                                       incarnation, standing_of(to->peer).incarnation}
                             : Parties{.called = self, .calleds_incarnation = incarnation};
  Calls fresh(1);  // it joins the others only once nothing can fail
  const auto call = fresh.begin();
  call->stream = std::make_unique<Stream>(std::move(socket), tls_, parties);
  call->to = to;
  call->address = address;
  call->watch.emplace(loop_, call->stream->socket(), EPOLLIN | EPOLLOUT,
                      [this, call] { advance(call); });
  calls_.splice(calls_.end(), fresh);
  if (!to) ++callers_;
  ticker_.start(tick_length);
}

void Switchboard::advance(Calls::iterator call) {
  Stream& stream = *call->stream;
  stream.note_readable();
  stream.note_writable();
  call->is_proven = call->is_proven || stream.shake_hands();
  if (call->is_proven && !call->to) return admit(call);
  const bool flushed = stream.flush();
  if (std::array<std::byte, 1> reply{}; call->is_proven && stream.read({}, reply) == 1) {
    return reply == welcome ? hand_over(call, *call->to) : drop(call);
  }
  if (!stream.failure().empty()) return drop(call);
  call->watch->await(flushed ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

void Switchboard::admit(Calls::iterator call) {
  const Parties& parties = call->stream->parties();
  const Pe caller = parties.caller;
  if (!is_pe(caller, directory_.pes.size()) || caller == directory_.self ||
      standing_of(caller).has_outlived(parties.callers_incarnation)) {
    return drop(call);
  }
  // A new life may be quicker than the news of it.
  if (parties.callers_incarnation > standing_of(caller).incarnation) return call->watch.reset();
  const Line line{caller, parties.is_system != 0 ? Lane::system : Lane::data};
  const bool is_welcome =
      !is_linked_[line.index()] && (caller < directory_.self || !dialling_.contains(line));
  is_welcome ? hand_over(call, line) : drop(call);
}

void Switchboard::hand_over(Calls::iterator call, Line line) {
  const bool was_called = !call->to;
  if (!was_called) {
    // The next PE of that host is likely to be reached in the same way.
    auto& addresses = directory_.addresses[directory_.pes[line.peer - 1].host];
    const auto used = std::ranges::find(addresses, call->address);
    if (used != addresses.end()) std::rotate(addresses.begin(), used, used + 1);
  } else {
    --callers_;
  }
  call->watch.reset();
  std::unique_ptr<Stream> stream = std::move(call->stream);
  calls_.erase(call);
  calls_.remove_if([line](const Call& other) { return other.to == line; });
  dialling_.erase(line);
  is_linked_[line.index()] = true;

  const std::uint32_t incarnation = standing_of(line.peer).incarnation;
  overseer_.note_link(line.peer, incarnation, stream->socket());
  // The bell comes before the welcome, so a poll finds whatever the caller has flushed since.
  const std::lock_guard lock(mutex_);
  made_bell_.ring();
  if (was_called) stream->write({}, welcome);  // a new connection has room, unless it has failed
  stream->begin_messages(directory_.plaintext);
  made_.push_back({line, incarnation, std::move(stream)});
}

void Switchboard::drop(Calls::iterator call) {
  const std::string& failure = call->stream->failure();
  if (call->to) {
    dialling_.at(*call->to).failures[call->address] = failure.empty() ? "no answer" : failure;
  } else {
    --callers_;
  }
  call->stream->hang_up();
  calls_.erase(call);
}

// If that was a PE, it calls again.
void Switchboard::drop_oldest_caller() {
  const auto oldest = std::ranges::find_if(calls_, [](const Call& call) { return !call.to; });
  if (oldest != calls_.end()) drop(oldest);
}

void Switchboard::tick() {
  listener_watch_->await(EPOLLIN);
  for (auto next = calls_.begin(); next != calls_.end();) {
    const auto call = next++;
    if (has_expired(*call)) drop(call);
  }
  for (auto& [line, dialling] : dialling_) go_on_dialling(line, dialling);
  if (!calls_.empty() || !dialling_.empty()) ticker_.start(tick_length);
}

// For as long as its host is heard, a PE that has been called is waited for, as it may be stopped.
bool Switchboard::has_expired(Call& call) {
  call.age += tick_length;
  if (!call.to) return call.age >= time_to_prove_itself;
  const Duration timeout = directory_.host_timeout;
  if (timeout == 0s || !call.stream->is_connected() ||
      call.age < timeout / os::Silence::checks_per_timeout) {
    return false;
  }
  call.age = {};
  if (!call.silence.check(call.stream->socket())) return false;
  dialling_.at(*call.to).unanswered += timeout;
  return true;
}

void Switchboard::go_on_dialling(Line line, Dialling& dialling) {
  const bool is_answered = std::ranges::any_of(
      calls_, [line](const Call& call) { return call.to == line && call.stream->is_connected(); });
  if (!is_answered) dialling.unanswered += tick_length;
  if (is_answered || dialling.unanswered <= patience()) {
    return try_addresses(line, SIZE_MAX);
  }
  std::string cause =
      "cannot connect to port " + std::to_string(directory_.pes[line.peer - 1].port);
  const char* joint = " of ";
  for (const auto& [address, failure] : dialling.failures) {
    cause.append(std::exchange(joint, " or "))
        .append(address)
        .append(" (")
        .append(failure)
        .append(")");
  }
  overseer_.note_failure(line.peer, standing_of(line.peer).incarnation, cause);
  dialling.unanswered = {};
}

// With no host timeout, about as long as TCP itself would try.
Duration Switchboard::patience() const {
  return directory_.host_timeout == 0s ? 2min : directory_.host_timeout;
}

}  // namespace mpsystem::tcp
