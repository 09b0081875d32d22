#include "mpsystem/traffic/handshake.h"

#include <string>
#include <utility>

#include "mpsystem/base/assert.h"
#include "mpsystem/error.h"

namespace mpsystem {

Handshake::Handshake(Pe self, Pe pe_count, std::function<void(const Cue&)> send)
    : self_(self),
      pe_count_(pe_count),
      send_(std::move(send)),
      quitting_(is_main() ? pe_count + 1 : 0),
      is_ready_(quitting_.size()),
      unanswered_(is_main() ? pe_count - 1 : 0) {}

void Handshake::arrive() {
  if (std::exchange(arrived_, true)) return;
  if (is_main()) {
    release_if_all_arrived();
  } else {
    send_({Cue::Kind::ready, main_pe});
  }
}

bool Handshake::on_cue(const Cue& cue) {
  if (Cue::goes_to_main(cue.kind) ? !is_main() : cue.peer != main_pe) {
    throw Error(self_, "damaged frame from PE " + std::to_string(cue.peer) + ": stray cue");
  }
  note_error(cue.error);
  switch (cue.kind) {
    case Cue::Kind::ready:
      MPSYSTEM_ASSERT(!is_ready_[cue.peer]);
      note_ready(cue.peer);
      return false;
    case Cue::Kind::go:
      go_ = true;
      return false;
    case Cue::Kind::end:
      ending_ = ended_ = true;
      return true;
    case Cue::Kind::quitting:
      MPSYSTEM_ASSERT(unanswered_ > 0 && !quitting_[cue.peer]);
      quitting_[cue.peer] = true;
      --unanswered_;
      ending_ = true;
      return !announced_;
  }
  return false;
}

void Handshake::note_ready(Pe worker) {
  is_ready_[worker] = true;
  ++ready_;
  release_if_all_arrived();
}

void Handshake::note_loss(Pe worker) {
  if (!is_main()) return;
  if (!is_ready_[worker]) note_ready(worker);
  if (!quitting_[worker].exchange(true)) --unanswered_;
}

void Handshake::note_return(Pe worker) {
  if (!is_main()) return;
  MPSYSTEM_ASSERT(!announced_ && quitting_[worker]);
  quitting_[worker] = false;
  ++unanswered_;
}

void Handshake::announce_quit(int error) {
  if (std::exchange(announced_, true)) return;
  note_error(error);
  ending_ = true;
  if (is_main()) {
    ended_ = true;
    tell_workers(Cue::Kind::end, first_error());
  } else {
    send_({Cue::Kind::quitting, main_pe, error});
  }
}

bool Handshake::awaits_answer_from(Pe pe) const {
  return is_main() && pe != main_pe && !quitting_[pe];
}

void Handshake::note_error(int error) {
  if (first_error() == 0) first_error_ = error;
}

void Handshake::release_if_all_arrived() {
  if (!arrived_ || ready_ + 1 < pe_count_ || ending_) return;
  go_ = true;
  tell_workers(Cue::Kind::go, 0);
}

void Handshake::tell_workers(Cue::Kind kind, int error) {
  for (Pe worker = main_pe + 1; worker <= pe_count_; ++worker) send_({kind, worker, error});
}

}  // namespace mpsystem
