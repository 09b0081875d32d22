// Traffic's part when a peer's life ends or begins.
#include "mpsystem/base/diagnostic.h"
#include "mpsystem/traffic/traffic.h"
#include "mpsystem/wait/news.h"

namespace mpsystem {

void Traffic::follow_lives(std::span<const Life> roster, bool has_services,
                           std::function<void(const Life&)> on_told) {
  has_services_ = has_services;
  inbox_.expect_peer_events(info_.pe_count, [this, tell = std::move(on_told)](const Life& life) {
    links_.note_told(life, port_.discarding());
    outbox_.note_told(life.pe);
    tell(life);
  });
  for (const Life& life : roster) {
    if (life.is_in_first_life()) continue;
    if (life.pe == info_.this_pe) {
      roll_call_.note_change(life.pe);
      if (life.is_late) handshake_.skip_sync();
    } else if (life.is_up) {
      links_.note_change(life);
      tell_of(life);
    } else {
      note_loss(life);
    }
  }
}

void Traffic::note_news() {
  has_news_ = true;
  pacing_.event_count->notify_regardless();
}

// A change cannot be left half made.
void Traffic::take_in_news() noexcept try {
  has_news_ = false;
  while (const std::optional<Life> life = pacing_.news->take()) {
    life->is_up ? note_return(*life) : note_loss(*life);
  }
  port_.note_progress();
  pacing_.event_count->notify();  // for other threads, and the descriptor
} catch (const std::exception& failure) {
  abort_job(Diagnostic(info_.this_pe) << "cannot take in the news of a peer: " << failure.what());
}

Severable& Traffic::route_to(const Life& life) const {
  return dynamic_cast<Severable&>(outbox_.route(life.pe));
}

void Traffic::note_loss(const Life& life) {
  // A message that finds no memory is lost with its sender, and so are those behind it.
  bool is_cut = false;
  route_to(life).cut_off(life, [&](const Offer& offer) {
    is_cut = is_cut || ignoring_shortage([&] { inbox_.salvage(offer); });
    if (is_cut) offer.source->take(offer.lane, life.pe, nullptr);
  });
  port_.forget(life.pe);
  links_.note_change(life);
  handle_cues();
  handshake_.note_loss(life.pe);
  tell_of(life);
}

void Traffic::note_return(const Life& life) {
  route_to(life).greet(life);
  links_.note_change(life);
  handshake_.note_return(life.pe);
  tell_of(life);
}

void Traffic::tell_of(const Life& life) {
  roll_call_.note_change(life.pe);
  outbox_.note_change(life.pe);
  inbox_.add_peer_event(life);
  if (!has_services_ || port_.discarding()) return;
  inbox_.add_report(
      life.pe, {life.is_up ? Report::Kind::back : Report::Kind::lost, life.pe, life.incarnation});
}

}  // namespace mpsystem
