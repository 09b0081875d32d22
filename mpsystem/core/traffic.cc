#include "mpsystem/core/traffic.h"

#include <algorithm>
#include <utility>

#include "mpsystem/error.h"

namespace mpsystem {
namespace {

// For a look that is only made in passing: the next call that needs the message will throw. Returns
// whether there was a shortage.
template <typename Action>
bool ignoring_shortage(Action look) {
  try {
    look();
    return false;
  } catch (const Shortage&) {
    return true;
  }
}

}  // namespace

Traffic::Traffic(Context& context, const JobInfo& info,
                 std::vector<std::unique_ptr<Transport>> transports,
                 std::optional<std::size_t> backlog_limit)
    : context_(context),
      info_(info),
      transports_(std::move(transports)),
      backlog_limit_(info, backlog_limit),
      inbox_(context, transports_, backlog_limit_, roll_call_),
      loopback_(info.this_pe, inbox_, context.pacing),
      outbox_(context, info.this_pe, find_routes()),
      handshake_(info.this_pe, info.pe_count,
                 [this](const Signal& signal) { outbox_.route(signal.peer).send_signal(signal); }) {
  context_.frames_sent_to.assign(info.pe_count + 1, 0);
}

std::vector<Route*> Traffic::find_routes() {
  std::vector<Route*> routes(info_.pe_count + 1, &loopback_);
  for (Pe pe = main_pe; pe <= info_.pe_count; ++pe) {
    const auto found =
        std::ranges::find_if(transports_, [pe](const auto& each) { return each->reaches(pe); });
    MPSYSTEM_ASSERT(found != transports_.end() || pe == info_.this_pe);
    if (found != transports_.end()) routes[pe] = found->get();
  }
  return routes;
}

// Returns whether `attempt` succeeded. It must fail only for lack of room for `size` bytes.
template <typename Attempt>
bool Traffic::find_room(Layer layer, Pe to, Lane lane, std::size_t size, WhenFull when_full,
                        Attempt attempt) {
  const auto succeeds = [&] { return outbox_.has_room(to, lane, size) && attempt(); };
  // A loan that is sent, or another thread's wait, answers no earlier refusal.
  if (!outbox_.clear() && when_full != WhenFull::queue && when_full != WhenFull::retry) {
    outbox_.forget_refusal(layer, to, lane);
  }
  if (attempt()) return true;
  // A caller that only ever retries must still advance its sends and learn that the job is ending.
  if (when_full == WhenFull::queue) {
    ignoring_shortage([this] { advance(); });
  } else {
    advance();
  }
  if (succeeds()) return true;
  if (when_full == WhenFull::retry) {
    take_in_arrivals();
    return succeeds();
  }
  if (when_full != WhenFull::wait) {
    if (when_full != WhenFull::queue) outbox_.note_refusal(layer, to, lane, size);
    return false;
  }
  for (Waiter waiter(context_.pacing, {"send", to});; waiter.pause()) {
    take_in_arrivals();
    if (succeeds()) return true;
  }
}

bool Traffic::send(Layer layer, const Outgoing& message, WhenFull when_full) {
  if (find_room(layer, message.to, message.lane, message.payload.size(), when_full,
                [&] { return outbox_.submit(message, when_full); })) {
    return true;
  }
  if (when_full == WhenFull::queue) outbox_.queue(message);
  return when_full == WhenFull::queue;
}

Chunk Traffic::loan(Layer layer, Pe to, std::size_t capacity, WhenFull when_full) {
  if (when_full != WhenFull::queue && !find_room(layer, to, Lane::data, capacity, when_full, [&] {
        return outbox_.has_room(to, Lane::data, capacity);
      })) {
    return {};
  }
  Chunk chunk = outbox_.route(to).lend(to, capacity);
  return chunk ? std::move(chunk) : context_.heap.acquire(capacity);
}

Flush Traffic::flush(Duration limit, bool wakeable) {
  if (flushed()) return Flush::done;
  advance();
  Waiter waiter(context_.pacing, {"flush"}, limit);
  do {
    if (!flushed()) take_in_arrivals();
    if (flushed() || context_.ending) return Flush::done;
    if (wakeable && take_wake()) return Flush::woken;
  } while (waiter.pause());
  return Flush::timeout;
}

bool Traffic::advance_unattended() {
  if (outbox_.has_queued()) outbox_.advance();
  bool unfinished = outbox_.has_queued();
  for (const auto& transport : transports_) unfinished |= transport->advance_unattended();
  return unfinished;
}

const Offer* Traffic::look_after_signals(Layer layer, std::size_t direct_capacity) {
  const Offer* offer = nullptr;
  while (!context_.signals.empty()) {
    handle_signals();
    offer = inbox_.next(layer, direct_capacity);
  }
  return offer;
}

// Once the job is ending, nothing that the runtime waits for need ever come.
const Offer* Traffic::look_or_repeat_notice(Layer layer, std::size_t direct_capacity) {
  const Offer* const offer = look(layer, direct_capacity);
  if (offer != nullptr || layer != Layer::runtime || !context_.ending) return offer;
  post_notice(*context_.ending);
  return look(layer, 0);
}

const Offer* Traffic::await(Layer layer, std::size_t direct_capacity) {
  for (Waiter waiter(context_.pacing, {"recv"});; waiter.pause()) {
    if (const Offer* const offer = look_or_repeat_notice(layer, direct_capacity)) return offer;
  }
}

Chunk Traffic::borrow(Layer layer, Envelope& message) {
  const Offer* const offer = await(layer, 0);
  message = as_delivered(offer->envelope);
  return inbox_.borrow(layer, *offer);
}

const Offer* Traffic::await_fit(Layer layer, const Offer* offer, Buffer into) {
  if (offer == nullptr) offer = await(layer, into.size());
  if (offer->envelope.size <= into.size()) return offer;
  // A caller that sized its buffer by probe must not be let down by a later system message.
  const Offer* const probed = inbox_.reserved(layer);
  if (probed != nullptr && probed->envelope.size <= into.size()) return probed;
  inbox_.reserve(layer, *offer);  // the error describes it as probe would
  throw BufferTooSmall(info_.this_pe, as_delivered(offer->envelope), into.size());
}

Event Traffic::wait(Layer layer, Duration limit) {
  Waiter waiter(context_.pacing, {wait_name(layer)}, limit);
  do {
    const bool arrived = look_or_repeat_notice(layer, 0) != nullptr;
    // The events that are reported once come first, or a flood would hide them.
    if (layer == Layer::runtime && take_wake()) return Event::woken;
    if (outbox_.found_room(layer)) return Event::room;
    if (arrived) return Event::message;
    if (found_departure(layer)) return Event::woken;
    if (layer == Layer::runtime && services_have_news()) {
      services_ask_to_wake_ = false;
      services_reported_ = inbox_.ever_held(Layer::services);
      return Event::woken;
    }
  } while (waiter.pause());
  return Event::timeout;
}

bool Traffic::has_event() {
  bool arrived = false;
  const bool will_throw = ignoring_shortage([&] { arrived = look(Layer::runtime, 0) != nullptr; });
  return arrived || will_throw || context_.ending || context_.woken ||
         outbox_.has_room_to_report(Layer::runtime) || services_have_news();
}

Backlog Traffic::survey(bool may_poll) {
  Backlog backlog;
  for (const auto& transport : transports_) transport->survey(backlog, may_poll);
  inbox_.survey(backlog);
  outbox_.survey(backlog);
  return backlog;
}

bool Traffic::take_wake() { return context_.woken.load() && context_.woken.exchange(false); }

void Traffic::wake_for_services(bool now) {
  wakes_for_services_ = true;
  if (!now) return;
  services_ask_to_wake_ = true;
  context_.pacing.event_count->notify();
}

// The answer leaves now: another thread may be asleep in a wait, with no helper to wake it.
void Traffic::end_collective(bool finished) {
  roll_call_.end_collective(finished);
  if (outbox_.has_queued()) outbox_.advance();
}

// After a look by the runtime that found nothing, which has set the services' messages aside.
bool Traffic::services_have_news() {
  if (services_ask_to_wake_) return true;
  return wakes_for_services_ && inbox_.holds_any(Layer::services) &&
         inbox_.ever_held(Layer::services) != services_reported_;
}

// The runtime has its notices for this.
bool Traffic::found_departure(Layer layer) {
  if (layer == Layer::runtime) return false;
  const std::size_t farewells = context_.farewells.size();
  return context_.ending || std::exchange(farewells_reported_, farewells) != farewells;
}

// On a user's backend, the notice may be behind other system messages.
std::optional<Ending> Traffic::ending() {
  if (!context_.ending && !quiet()) ignoring_shortage([this] { take_in_arrivals(false); });
  return context_.ending;
}

void Traffic::take_in_arrivals(bool data_too) {
  if (outbox_.has_queued()) outbox_.advance();
  inbox_.take_in_arrivals(data_too);
  handle_signals();
}

void Traffic::handle_signals() {
  // NOLINTNEXTLINE(modernize-loop-convert): taking messages in may add more
  for (std::size_t index = 0; index < context_.signals.size(); ++index) {
    const Signal signal = context_.signals[index];
    context_.pacing.progressed = true;
    if (!handshake_.on_signal(signal)) continue;
    // A notice follows the system messages that its sender sent before it.
    inbox_.take_in_system_messages(signal.peer);
    const Ending ending{signal.peer, signal.error};
    if (!context_.ending) context_.ending = ending;
    post_notice(ending);
  }
  context_.signals.clear();
}

void Traffic::post_notice(const Ending& ending) {
  const Notice notice{info_.notice_opcode, ending.error};
  copy_bytes(inbox_.add(Lane::system, {ending.sender, info_.notice_opcode, sizeof notice}),
             std::as_bytes(std::span(&notice, 1)));
}

void Traffic::begin_discarding() {
  context_.discarding = true;
  for (const Layer layer : {Layer::services, Layer::settings, Layer::observer}) {
    route(layer, Layer::runtime);
  }
}

bool Traffic::discard_arrivals() {
  MPSYSTEM_AUDIT(context_.discarding);
  for (int count = 0; count < Inbox::arrivals_per_call; ++count) {
    const Offer* const offer = look(Layer::runtime, 0);
    if (offer == nullptr) return true;
    const Envelope& message = offer->envelope;
    if (message.opcode != info_.notice_opcode) {
      context_.count_discarded(message.opcode, message.size);
    }
    inbox_.take(Layer::runtime, *offer, nullptr);
    context_.pacing.progressed = true;
  }
  return false;
}

bool Traffic::flushed() const {
  return !outbox_.has_queued() && std::ranges::all_of(transports_, &Transport::flushed);
}

bool Traffic::settled() const { return std::ranges::all_of(transports_, &Transport::settled); }

void Traffic::close() {
  std::erase_if(transports_, [](const auto& transport) { return !transport->lends(); });
}

void Traffic::stop_sending() {
  outbox_.discard_queued();
  for (const auto& transport : transports_) transport->stop_sending();
}

}  // namespace mpsystem
