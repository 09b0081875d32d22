#include "mpsystem/traffic/links.h"

#include <utility>

namespace mpsystem {

Links::Links(const JobInfo& job) : self_(job.this_pe), links_(job.pe_count + 1) {
  links_[self_].as_told.incarnation = job.incarnation;
  for (Pe worker = main_pe + 1; worker <= job.pe_count; ++worker) await(worker, true);
}

void Links::await(Pe peer, bool is_awaited) {
  if (std::exchange(links_[peer].is_awaited, is_awaited)) --awaited_;
  if (is_awaited) ++awaited_;
}

void Links::begin_closing(Pe peer) {
  if (peer != self_ && state(peer) == State::open) links_[peer].state = State::closing;
}

void Links::note_farewell(Pe worker) {
  links_[worker].has_quit = true;
  ++departures_;
  await(worker, false);
  begin_closing(worker);
}

void Links::note_ending(const Ending& ending) {
  if (ending_) return;
  ending_ = ending;
  for (Pe peer = main_pe; peer < links_.size(); ++peer) begin_closing(peer);
}

void Links::note_change(const Life& life) {
  Link& link = links_[life.pe];
  ++link.changes;
  link.has_quit = false;
  link.state = life.is_up ? State::open : State::lost;
  await(life.pe, false);
  if (!life.is_up) ++departures_;
  if (ending_) begin_closing(life.pe);
}

void Links::note_told(const Life& life, bool in_quit) {
  Link& link = links_[life.pe];
  ++link.changes_told;
  link.as_told = life;
  await(life.pe, !in_quit && is_as_told(life.pe) && !link.has_quit);
}

}  // namespace mpsystem
