#include "mpsystem/work/ledger.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <new>
#include <utility>

namespace mpsystem::work {
namespace {

constinit std::atomic<Ledger*> process_ledger = nullptr;

// Another thread may have replaced it first.
Ledger& replace_process_ledger(Ledger* old) {
  auto fresh = std::make_unique<Ledger>();
  return process_ledger.compare_exchange_strong(old, fresh.get()) ? *fresh.release() : *old;
}

}  // namespace

Ledger& Ledger::of_process() {
  Ledger* const ledger = process_ledger;
  return ledger != nullptr ? *ledger : replace_process_ledger(nullptr);
}

void Ledger::adopt_process() {
  if (Ledger& ledger = of_process(); ledger.process_.saw_fork()) replace_process_ledger(&ledger);
}

Ledger::Lock::Lock(const Ledger& ledger) {
  if (ledger.process_.saw_fork()) return;
  if (ledger.listened_to_) signals_.emplace();
  lock_ = std::unique_lock(ledger.mutex_);
}

void Ledger::begin_work() {
  const Lock lock(*this);
  if (!lock) return;
  ++workers_;
  update(Judge::runtime);
}

void Ledger::end_work() {
  const Lock lock(*this);
  if (!lock) return;
  if (workers_ > 0) --workers_;
  update(Judge::runtime);
}

void Ledger::detect_work() {
  if (const Lock lock{*this}) update(Judge::cpu_time);
}

void Ledger::update(Judge at_least) {
  const State now{std::max(state_.judge, at_least), workers_ > 0};
  if (std::exchange(state_, now) == now) return;
  for (Listener* const listener : listeners_) listener->state_changed(now);
}

std::uint64_t Ledger::begin_span(std::string_view name) try {
  const OpenSpan span{std::chrono::steady_clock::now().time_since_epoch(), Name(name)};
  const Lock lock(*this);
  if (!lock) return 0;
  if (free_slots_.empty()) {
    slots_.emplace_back();
    free_slots_.reserve(slots_.capacity());
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size() - 1));
  }
  std::ranges::pop_heap(free_slots_, std::greater());
  const std::uint32_t index = free_slots_.back();
  free_slots_.pop_back();
  if (++serial_ == 0) serial_ = 1;
  slots_[index] = {std::uint64_t{serial_} << 32 | index, span};
  for (Listener* const listener : listeners_) listener->span_began(index, span);
  return slots_[index].id;
} catch (const std::bad_alloc&) {
  return 0;
}

void Ledger::end_span(std::uint64_t id) {
  const auto index = static_cast<std::uint32_t>(id);
  const Lock lock(*this);
  if (!lock || id == 0 || index >= slots_.size() || slots_[index].id != id) return;
  for (Listener* const listener : listeners_) listener->span_ended(index, slots_[index].span, true);
  slots_[index].id = 0;
  free_slots_.push_back(index);
  std::ranges::push_heap(free_slots_, std::greater());
}

State Ledger::state() const {
  const Lock lock(*this);
  return lock ? state_ : State();
}

std::vector<OpenSpan> Ledger::open_spans() const {
  const Lock lock(*this);
  if (!lock) return {};
  std::vector<OpenSpan> open;
  for (const Slot& slot : slots_) {
    if (slot.id != 0) open.push_back(slot.span);
  }
  return open;
}

void Ledger::add(Listener& listener) {
  listened_to_ = true;
  const Lock lock(*this);
  if (!lock) return;
  listeners_.push_back(&listener);
  listener.state_changed(state_);
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    if (slots_[index].id != 0) listener.span_began(index, slots_[index].span);
  }
}

void Ledger::remove(Listener& listener) {
  const Lock lock(*this);
  if (!lock || std::erase(listeners_, &listener) == 0) return;
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    if (slots_[index].id != 0) listener.span_ended(index, slots_[index].span, false);
  }
}

}  // namespace mpsystem::work
