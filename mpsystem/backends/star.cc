#include "mpsystem/backends/star.h"

#include <algorithm>

namespace mpsystem {
namespace {

void append(std::vector<std::byte>& to, Bytes more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

JobInfo StarBackend::meet(int rank, int size, const std::string& size_hint) {
  rank_ = rank;
  ranks_.resize(static_cast<std::size_t>(size));
  self_ = launcher::pe_of_rank(rank, settings_.main_rank, size);

  // Through rank 0, as they may not agree on which is the main one.
  const std::string firsts = text_in(broadcast(bytes_of(settings_.shared()), 0));
  std::string problem = settings_.problem_in(static_cast<Pe>(size), size_hint);
  if (problem.empty()) problem = settings_.difference_from(firsts);
  const std::vector<Value> problems = all_gather_by_rank(bytes_of(problem), {});
  if (const auto first = std::ranges::find_if_not(problems, &Value::empty);
      first != problems.end()) {
    leave();
    const auto whose = static_cast<int>(first - problems.begin());
    throw Error(launcher::pe_of_rank(whose, settings_.main_rank, size), text_in(*first));
  }

  if (self_ == main_pe) settings_.warn_of_unknown_names(main_pe);
  for (int each = 0; each < size; ++each) {
    ranks_[launcher::pe_of_rank(each, settings_.main_rank, size) - 1] = each;
  }
  JobInfo info;
  info.this_pe = self_;
  info.pe_count = static_cast<Pe>(size);
  info.backend = settings_.backend;
  return info;
}

Bytes StarBackend::take(Bytes& bytes, std::size_t count) const {
  if (bytes.size() < count) throw Error(self_, "look_up gave a value that was not published");
  return std::exchange(bytes, bytes.subspan(count)).first(count);
}

StarBackend::Value StarBackend::await_value(int writer, const Meanwhile& meanwhile) {
  for (const Duration began = clock_now();;) {
    if (std::optional<Value> value = look_up(writer)) return std::move(*value);
    const Duration waited = clock_now() - began;
    if (meanwhile) meanwhile();
    pause(waited, meanwhile ? nap_after(waited) : forever);
  }
}

StarBackend::Value StarBackend::broadcast(Bytes value, int root, const Meanwhile& meanwhile) {
  if (rank_ != root) return await_value(root, meanwhile);
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    if (rank != root) publish(rank, value);
  }
  return {value.begin(), value.end()};
}

std::vector<StarBackend::Value> StarBackend::all_gather_by_rank(Bytes own,
                                                                const Meanwhile& meanwhile) {
  if (rank_ != 0) publish(0, own);
  Value joined;
  for (int rank = 0; rank_ == 0 && rank < std::ssize(ranks_); ++rank) {
    const Value value = rank == 0 ? Value(own.begin(), own.end()) : await_value(rank, meanwhile);
    append(joined, bytes_of(static_cast<std::uint32_t>(value.size())));
    append(joined, value);
  }
  joined = broadcast(joined, 0, meanwhile);
  std::vector<Value> all(ranks_.size());
  Bytes rest = joined;
  for (Value& value : all) append(value, take(rest, take<std::uint32_t>(rest)));
  return all;
}

std::vector<StarBackend::Value> StarBackend::all_gather(Bytes own, const Meanwhile& meanwhile) {
  std::vector<Value> by_rank = all_gather_by_rank(own, meanwhile);
  std::vector<Value> by_pe;
  by_pe.reserve(ranks_.size());
  for (const int rank : ranks_) by_pe.push_back(std::move(by_rank[static_cast<std::size_t>(rank)]));
  return by_pe;
}

void StarBackend::all_gather_into(Bytes own, void* all, const Meanwhile& meanwhile) {
  auto* place = static_cast<std::byte*>(all);
  for (const Value& value : all_gather(own, meanwhile)) {
    Bytes rest = value;
    place = std::ranges::copy(take(rest, own.size()), place).out;
  }
}

// A worker tells the main PE only of the PEs that it has sent to.
void StarBackend::begin_tally(std::span<const Tally> for_each_pe) {
  if (self_ == main_pe) return sums_.assign(for_each_pe.begin(), for_each_pe.end());
  Value counts;
  for (Pe pe = main_pe; pe <= for_each_pe.size(); ++pe) {
    if (for_each_pe[pe - 1].frames == 0) continue;
    append(counts, bytes_of(pe));
    append(counts, bytes_of(for_each_pe[pe - 1].frames));
  }
  publish(ranks_.front(), counts);
}

std::optional<Tally> StarBackend::test_tally() {
  if (self_ != main_pe) {
    const std::optional<Value> sum = look_up(ranks_.front());
    if (!sum) return std::nullopt;
    Bytes bytes = *sum;
    return take<Tally>(bytes);
  }
  for (; tallied_ < ranks_.size(); ++tallied_) {
    const std::optional<Value> counts = look_up(ranks_[tallied_]);
    if (!counts) return std::nullopt;
    for (Bytes rest = *counts; !rest.empty();) {
      Tally& sum = sums_.at(take<Pe>(rest) - 1);
      sum.frames += take<std::uint64_t>(rest);
    }
  }
  for (std::size_t index = 1; index < ranks_.size(); ++index) {
    publish(ranks_[index], bytes_of(sums_[index]));
  }
  return sums_.front();
}

// One blob at a time, so that the main PE never holds them all.
void StarBackend::gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) {
  if (self_ != main_pe) {
    await_value(ranks_.front());
    return publish(ranks_.front(), blob);
  }
  consume(main_pe, blob);
  for (Pe pe = main_pe + 1; pe <= ranks_.size(); ++pe) {
    publish(ranks_[pe - 1], {});
    consume(pe, await_value(ranks_[pe - 1]));
  }
}

}  // namespace mpsystem
