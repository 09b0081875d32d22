// The counting barrier and the gathers of a job that survives. Both pass through the main PE, after
// mprun has closed the job to new lives.

#include "mpsystem/backends/surviving/backend.h"
#include "mpsystem/base/block.h"

namespace mpsystem::surviving {
namespace {

template <typename T>
std::vector<T> array_in(Bytes bytes) {
  std::vector<T> array(bytes.size() / sizeof(T));
  copy_bytes(reinterpret_cast<std::byte*>(array.data()), bytes.first(array.size() * sizeof(T)));
  return array;
}

}  // namespace

void SurvivingBackend::begin_tally(std::span<const Tally> for_each_pe) {
  std::vector<LinkCount> sent;
  for (Pe pe = main_pe; pe <= pe_count_; ++pe) {
    if (for_each_pe[pe - 1].frames != 0) sent.push_back({pe, for_each_pe[pe - 1].frames});
  }
  if (self_ != main_pe) return judge_->publish(main_pe, std::as_bytes(std::span(sent)));
  tallies_.assign(pe_count_ + 1, {LinkCount{0, for_each_pe.front().status}});
  add_counts(main_pe, sent);
}

void SurvivingBackend::add_counts(Pe sender, std::span<const LinkCount> sent) {
  for (const auto [receiver, frames] : sent) tallies_.at(receiver).push_back({sender, frames});
}

std::optional<Tally> SurvivingBackend::test_tally() {
  if (self_ != main_pe) {
    const std::optional<Judge::Value> counts = judge_->look_up(main_pe);
    if (!counts) return std::nullopt;
    return expect(array_in<LinkCount>(*counts));
  }
  for (; tallied_ < pe_count_; ++tallied_) {
    const Pe worker = tallied_ + 1;
    if (const std::optional<Judge::Value> sent = judge_->look_up(worker)) {
      add_counts(worker, array_in<LinkCount>(*sent));
    } else if (!judge_->is_lost(worker)) {
      return std::nullopt;
    }
  }
  for (Pe worker = main_pe + 1; worker <= pe_count_; ++worker) {
    if (!judge_->is_lost(worker))
      judge_->publish(worker, std::as_bytes(std::span(tallies_[worker])));
  }
  return expect(tallies_[main_pe]);
}

Tally SurvivingBackend::expect(std::span<const LinkCount> counts) {
  Tally sum{.status = counts.front().frames};
  expected_.resize(pe_count_ + 1);
  for (const auto [sender, frames] : counts.subspan(1)) sum.frames += expected_.at(sender) = frames;
  return sum;
}

// Gives none if the writer is lost.
std::optional<Judge::Value> SurvivingBackend::await_value(Pe writer) {
  std::optional<Judge::Value> value;
  event_count_->sleep_until(
      [&] { return value || judge_->is_lost(writer) || (value = judge_->look_up(writer)); });
  return value;
}

// One blob at a time, so that the main PE never holds them all.
void SurvivingBackend::gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) {
  if (self_ != main_pe) {
    await_value(main_pe);
    return judge_->publish(main_pe, blob);
  }
  consume(main_pe, blob);
  for (Pe worker = main_pe + 1; worker <= pe_count_; ++worker) {
    if (!judge_->is_lost(worker)) judge_->publish(worker, {});
    if (const std::optional<Judge::Value> its = await_value(worker)) consume(worker, *its);
  }
}

void SurvivingBackend::leave() {
  launcher::report(launcher::left);
  judge_->stop();
  if (network_) network_->stop();
  exchange_.reset();
}

}  // namespace mpsystem::surviving
