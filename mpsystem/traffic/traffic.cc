// Traffic's transports, and the events of wait.
#include "mpsystem/traffic/traffic.h"

#include <algorithm>
#include <utility>

namespace mpsystem {

Traffic::Traffic(EnginePort& port, Pacing& pacing, const JobInfo& info,
                 std::vector<std::unique_ptr<Transport>> transports,
                 std::optional<std::size_t> backlog_limit)
    : port_(port),
      pacing_(pacing),
      info_(info),
      transports_(std::move(transports)),
      links_(info),
      backlog_limit_(info, backlog_limit),
      inbox_(port, links_, info.this_pe, transports_, backlog_limit_, roll_call_),
      loopback_(info.this_pe, inbox_, pacing),
      outbox_(port, links_, pacing, info.this_pe, find_routes(),
              [this](Pe peer) { report_room(peer); }),
      handshake_(info.this_pe, info.pe_count, [this](const Cue& cue) {
        if (links_.state(cue.peer) == Links::State::lost) return;
        outbox_.route(cue.peer).send_cue(cue);
      }) {
  port.open(info.pe_count);
}

std::vector<Transport*> Traffic::find_routes() {
  std::vector<Transport*> routes(info_.pe_count + 1, &loopback_);
  for (Pe pe = main_pe; pe <= info_.pe_count; ++pe) {
    if (pe == info_.this_pe) continue;
    const auto found =
        std::ranges::find_if(transports_, [pe](const auto& each) { return each->reaches(pe); });
    MPSYSTEM_ASSERT(found != transports_.end());
    routes[pe] = found->get();
  }
  return routes;
}

Event Traffic::wait(Layer layer, Duration limit, std::atomic<bool>* woken) {
  Waiter waiter(pacing_, {wait_name(layer)}, limit);
  do {
    const bool arrived = look_or_repeat_notice(layer, 0) != nullptr;
    // The events that are reported once come first, or a flood would hide them.
    if (take(woken)) return Event::woken;
    if (found_room(layer, !arrived)) return Event::room;
    if (arrived) return Event::message;
    if (layer == Layer::runtime ? found_service_work() : found_departure()) return Event::woken;
  } while (waiter.pause());
  // Even if there is no descriptor yet: another thread may ask for it.
  if (pacing_.turn != nullptr && layer == Layer::runtime) dues_.note_poller(caller());
  return Event::timeout;
}

// As a message, it ends whichever wait the services' caller is in.
void Traffic::report_room(Pe peer) {
  inbox_.add_report(info_.this_pe, {Report::Kind::room, peer});
  pacing_.event_count->notify();
}

// The thread that finds the room hears of it too: a runtime may do all its waiting on one thread.
inline bool Traffic::found_room(Layer layer, bool thorough) {
  bool found = layer != Layer::runtime ? outbox_.take_queue_news()
                                       : pacing_.turn != nullptr && dues_.take_room(caller());
  outbox_.end_refusals(layer, thorough, [&](ThreadId refused) {
    found = true;
    if (layer != Layer::runtime || refused == caller()) return;
    dues_.owe_room(refused);
    pacing_.event_count->notify();
  });
  return found;
}

// The runtime has its notices for this.
bool Traffic::found_departure() {
  const std::uint64_t departures = links_.departures();
  return links_.ending() || std::exchange(departures_reported_, departures) != departures;
}

// As Dues's stamp. After a look by the runtime, which has set the services' messages aside.
std::uint64_t Traffic::service_work() {
  const bool any =
      services_hold_work_ || (wakes_for_services_ && inbox_.holds_any(Layer::services));
  return any ? pieces_of_service_work_ + inbox_.ever_held(Layer::services) : 0;
}

inline bool Traffic::found_service_work() {
  const std::uint64_t stamp = service_work();
  if (stamp == 0) return false;
  if (pacing_.turn != nullptr && dues_.is_untold(stamp)) pacing_.event_count->notify();
  return dues_.take_service_work(caller(), stamp);
}

void Traffic::note_service_work(bool any) {
  services_hold_work_ = any;
  if (!any) return;
  ++pieces_of_service_work_;
  pacing_.event_count->notify();
}

bool Traffic::has_event() {
  bool arrived = false;
  const bool will_throw = ignoring_shortage([&] { arrived = look(Layer::runtime, 0) != nullptr; });
  return arrived || will_throw || links_.ending() || outbox_.has_refusal_to_end(Layer::runtime) ||
         dues_.is_untold(service_work());
}

std::optional<Duration> Traffic::owed_to_poller_since() {
  return dues_.owed_to_poller_since(service_work());
}

Survey Traffic::survey(bool may_poll) {
  Survey survey;
  for (const auto& transport : transports_) transport->survey(survey, may_poll);
  inbox_.survey(survey);
  outbox_.survey(survey);
  return survey;
}

bool Traffic::settled() const { return std::ranges::all_of(transports_, &Transport::settled); }

void Traffic::close() {
  std::erase_if(transports_, [](const auto& transport) { return !transport->lends(); });
}

}  // namespace mpsystem
