#include "mpsystem/backends/registered/backend.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/os/cores.h"

namespace mpsystem::registered {
namespace {

struct Placement {
  std::array<char, HOST_NAME_MAX + 1> host{};
  os::Cores cores = os::Cores::of_this_thread();
};

template <typename T>
Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <typename T>
T value_in(Bytes bytes, Pe self) {
  if (bytes.size() != sizeof(T)) throw Error(self, "look_up gave a value that was not published");
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

std::string text_in(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

Membership RegisteredBackend::join(Port& port, Pacing& pacing) {
  launcher::report(launcher::joined);
  bootstrap_ = factory_();
  if (!bootstrap_ || bootstrap_->rank() < 0 || bootstrap_->rank() >= bootstrap_->size()) {
    throw Error(0, "the backend " + settings_.backend + " gave no bootstrap, or a bad rank");
  }
  launcher::hide_from_children();
  const int size = bootstrap_->size();
  self_ = launcher::pe_of_rank(bootstrap_->rank(), settings_.main_rank, size);
  agree_on_settings();
  if (self_ == main_pe) settings_.warn_of_unknown_names(main_pe);
  ranks_.resize(static_cast<std::size_t>(size));
  for (int rank = 0; rank < size; ++rank) {
    ranks_[launcher::pe_of_rank(rank, settings_.main_rank, size) - 1] = rank;
  }

  Membership membership;
  JobInfo& info = membership.info;
  info.this_pe = self_;
  info.pe_count = static_cast<Pe>(size);
  info.backend = settings_.backend;
  try {
    Placement own;
    os::checked(gethostname(own.host.data(), own.host.size() - 1), "gethostname");
    const std::vector<Value> placements = all_gather(bytes_of(own));
    std::map<decltype(own.host), std::uint32_t> hosts;
    HostLoad load{.pes = 0};
    for (const int rank : ranks_) {
      const auto other = value_in<Placement>(placements[static_cast<std::size_t>(rank)], self_);
      info.hosts.push_back(hosts.try_emplace(other.host, hosts.size()).first->second);
      if (other.host != own.host) continue;
      own.cores.add(other.cores);
      ++load.pes;
    }
    load.cores = own.cores.count();
    pacing = Pacing::on(event_count_, std::move(load), size > 1);
    if (!membership.transports.emplace_back(bootstrap_->connect(self_, ranks_, port))) {
      throw Error(self_, "connect gave no transport");
    }
  } catch (const std::exception& failure) {
    abort_start(self_, failure);
  }
  return membership;
}

// Throws the first problem on every PE.
void RegisteredBackend::agree_on_settings() {
  const int size = bootstrap_->size();
  const std::string shared = settings_.shared();
  const std::string firsts = text_in(all_gather(std::as_bytes(std::span(shared))).front());
  std::string problem = settings_.problem_in(
      static_cast<Pe>(size), "Was it started by the launcher that its backend needs?");
  if (problem.empty()) problem = settings_.difference_from(firsts);

  const std::vector<Value> problems = all_gather(std::as_bytes(std::span(problem)));
  const auto first = std::ranges::find_if_not(problems, &Value::empty);
  if (first == problems.end()) return;
  leave();
  const auto rank = static_cast<int>(first - problems.begin());
  throw Error(launcher::pe_of_rank(rank, settings_.main_rank, size), text_in(*first));
}

RegisteredBackend::Value RegisteredBackend::await_value(int writer) {
  Pacing naps{.event_count = &event_count_, .must_poll = true};
  for (Waiter waiter(naps, {});; waiter.pause()) {
    if (std::optional<Value> value = bootstrap_->look_up(writer)) return std::move(*value);
  }
}

// By rank.
std::vector<RegisteredBackend::Value> RegisteredBackend::all_gather(Bytes own) {
  const int self = bootstrap_->rank();
  for (int rank = 0; rank < bootstrap_->size(); ++rank) {
    if (rank != self) bootstrap_->publish(rank, own);
  }
  std::vector<Value> all;
  all.reserve(static_cast<std::size_t>(bootstrap_->size()));
  for (int rank = 0; rank < bootstrap_->size(); ++rank) {
    all.push_back(rank == self ? Value(own.begin(), own.end()) : await_value(rank));
  }
  return all;
}

void RegisteredBackend::begin_tally(std::span<const Tally> for_each_pe) {
  tally_ = for_each_pe[self_ - 1];
  for (Pe pe = main_pe; pe <= ranks_.size(); ++pe) {
    if (pe != self_) bootstrap_->publish(ranks_[pe - 1], bytes_of(for_each_pe[pe - 1]));
  }
}

std::optional<Tally> RegisteredBackend::test_tally() {
  for (; tallied_ < ranks_.size(); ++tallied_) {
    if (tallied_ + 1 == self_) continue;
    const std::optional<Value> value = bootstrap_->look_up(ranks_[tallied_]);
    if (!value) return std::nullopt;
    const auto tally = value_in<Tally>(*value, self_);
    tally_ = {tally_.frames + tally.frames, tally_.status + tally.status};
  }
  return tally_;
}

void RegisteredBackend::gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) {
  if (self_ != main_pe) return bootstrap_->publish(ranks_.front(), blob);
  consume(main_pe, blob);
  for (Pe pe = main_pe + 1; pe <= ranks_.size(); ++pe) consume(pe, await_value(ranks_[pe - 1]));
}

void RegisteredBackend::leave() {
  bootstrap_.reset();
  launcher::report(launcher::left);
}

}  // namespace mpsystem::registered
