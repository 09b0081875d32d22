#include "mpsystem/transports/tcp/receiver.h"

#include <algorithm>

#include "mpsystem/base/causes.h"
#include "mpsystem/transports/tcp/transport.h"

namespace mpsystem::tcp {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t streak_to_guess = 4;
constexpr int guesses_in_a_call = 8;
// The other peers are not kept waiting for longer than this.
constexpr Duration guessing_time = 10us;
// After so many, the socket leaves the epoll, where each arrival takes 7% longer on loopback.
constexpr std::uint64_t right_guesses_to_unwatch = 32;

}  // namespace

void Receiver::read_all(std::size_t direct_capacity) {
  shortage_ = nullptr;
  take_events();
  if (last_sender_ != nullptr && !last_sender_->is_watched) {
    last_sender_->stream->note_readable();
    list(*last_sender_);
  }
  for (std::size_t index = 0; index < readable_.size();) {
    Link& link = *readable_[index];
    link.is_readable = false;
    readable_[index] = readable_.back();
    readable_.pop_back();
    read(link, direct_capacity);
    // It is listed again if it has more, and must then wait for the next call.
    if (link.is_readable)
      std::swap(readable_[index++], *std::find(readable_.rbegin(), readable_.rend(), &link));
  }
  asked_at_ = events_taken_at_ = rough_now();
}

void Receiver::listen(std::size_t direct_capacity) {
  if (streak_ < streak_to_guess || abs(asked_at_ - events_taken_at_) > guessing_time) {
    read_all(direct_capacity);
    if (streak_ < streak_to_guess || has_messages() || has_more_to_read() || divertible_ != nullptr)
      return;
  }
  Link& link = *last_sender_;
  for (int guess = 0; guess < guesses_in_a_call && divertible_ == nullptr; ++guess) {
    link.stream->note_readable();
    if (!read(link, direct_capacity)) continue;
    if (++right_guesses_ == right_guesses_to_unwatch) links_.watch(link, false);
    break;
  }
  asked_at_ = rough_now();
}

void Receiver::stop_listening() {
  if (std::exchange(right_guesses_, 0) > 0) links_.watch(*last_sender_, true);
}

void Receiver::read_rest(Link& link) {
  if (!link.stream) return;
  do {
    link.stream->note_readable();
  } while (read(link, 0));
}

void Receiver::forget(const Link& link) {
  stop_listening();
  std::erase(readable_, &link);
  if (last_sender_ == &link) last_sender_ = nullptr, streak_ = 0;
  divertible_ = nullptr;
  shortage_ = nullptr;
}

void Receiver::take_events() {
  for (bool more = true; more;) {
    const std::span<epoll_event> events = epoll_.wait(events_, 0);
    more = events.size() == events_.size();
    for (const epoll_event& event : events) {
      const std::uint64_t id = event.data.u64;
      if (id == Links::switchboard_id) {
        more = collect_links() || more;
      } else if (id != foreign_id) {
        Link& link = *links_.find(Line::at(id));
        link.stream->note_writable();
        if ((event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0) link.stream->note_closing();
        if (event.events == EPOLLOUT) continue;
        link.stream->note_readable();
        list(link);
      }
    }
  }
}

// Returns whether it could.
bool Receiver::collect_links() try {
  links_.collect();
  note_news();
  return true;
} catch (const Shortage&) {
  shortage_ = std::current_exception();
  return false;
}

void Receiver::list(Link& link) {
  if (!std::exchange(link.is_readable, true)) readable_.push_back(&link);
}

// Returns whether anything came.
[[gnu::always_inline]] inline bool Receiver::read(Link& link, std::size_t direct_capacity) {
  const Buffer scratch(scratch_.data(), scratch_.capacity());
  const bool was_diverting = link.in.is_diverting();
  const auto stops_short = [&] {
    if (!link.in.pauses_for(direct_capacity)) return false;
    divertible_ = &link;
    return true;
  };
  std::size_t total = 0;
  try {
    // At most a window, so that a probe stays short however fast the sender is.
    for (bool goes_on = true; !link.in.is_fenced() && !stops_short() && goes_on;) {
      const Inflow::Space space = link.in.space(scratch);
      const std::size_t count = link.stream->read(space.landing, space.scratch);
      total += count;
      link.in.take_in(scratch, count);
      goes_on = link.stream->may_have_more() && total <= links_.windows().data &&
                link.in.is_diverting() == was_diverting && !pacing_.holds_others_up();
    }
  } catch (const Shortage&) {
    shortage_ = std::current_exception();
    list(link);
  } catch (...) {
    list(link);  // so that every later call fails in the same way
    throw;
  }
  links_.check(link);
  if (link.stream->may_have_more() && !link.in.is_fenced()) list(link);
  note_arrivals(link);
  if (total == 0) return false;
  note_news();
  if (last_sender_ != &link) {
    stop_listening();
    last_sender_ = &link;
    streak_ = 0;
  }
  ++streak_;
  return true;
}

void Receiver::note_arrivals(Link& link) {
  const auto [peer, lane] = link.line;
  if (link.in.has_message() && !waiting_[lane].contains(peer)) waiting_[lane].insert(peer);
  Link* const data = lane == Lane::system ? links_.find({peer, Lane::data}) : nullptr;
  if (data == nullptr) return;
  const bool was_fenced = data->in.is_fenced();
  data->in.note_system_arrivals(link.in.arrivals());
  if (was_fenced && !data->in.is_fenced()) list(*data);
}

bool Receiver::describe_landing(Offer& offer, const Link* landing) const {
  if (const std::optional<Envelope> next =
          landing != nullptr ? landing->in.divertible() : std::nullopt) {
    offer.envelope = *next;
    return true;
  }
  if (shortage_) std::rethrow_exception(shortage_);
  return false;
}

bool Receiver::take(Link& link, std::byte* into) {
  if (!link.in.has_message()) return take_directly(link, into);
  link.in.take(into);
  if (!link.in.has_message()) waiting_[link.line.lane].erase(link.line.peer);
  return true;
}

Chunk Receiver::take_in_place(Link& link) {
  if (port_.discarding()) return {};  // one that has come since has no memory
  Chunk payload = link.in.take_in_place();
  if (!link.in.has_message()) waiting_.data.erase(link.line.peer);
  return payload;
}

// The caller gets its buffer back if the sender stalls, so that one holds nobody else up.
bool Receiver::take_directly(Link& link, std::byte* into) {
  link.in.divert(into);
  try {
    for (Duration moved_at = rough_now(); link.in.is_diverting();) {
      link.stream->note_readable();
      if (read(link, 0)) {
        moved_at = rough_now();
      } else if (link.is_lost || abs(rough_now() - moved_at) > longest_stall) {
        break;
      }
    }
  } catch (...) {
    link.in.end_diversion();
    throw;
  }
  asked_at_ = rough_now();
  return link.in.end_diversion();
}

}  // namespace mpsystem::tcp
