#include "mpsystem/traffic/backlog_limit.h"

#include <numeric>
#include <string>

#include "mpsystem/base/causes.h"
#include "mpsystem/os/host_memory.h"

namespace mpsystem {
namespace {

constexpr std::size_t most_senders_named = 8;

std::string in_units(std::size_t bytes) {
  if (bytes >= 1 << 20) return std::to_string(bytes >> 20) + " MiB";
  return bytes >= 1 << 10 ? std::to_string(bytes >> 10) + " KiB" : std::to_string(bytes) + " B";
}

}  // namespace

BacklogLimit::BacklogLimit(const JobInfo& info, std::optional<std::size_t> setting)
    : info_(info),
      limit_(setting == 0 ? SIZE_MAX : setting),
      safe_up_to_(std::min(step_, limit_.value_or(step_))),
      by_sender_(info.pe_count + 1) {}

bool BacklogLimit::is_passed_in_full() {
  if (!limit_) {
    limit_ = os::HostMemory::read().total / 4;
    const auto here = std::ranges::count(info_.hosts, info_.hosts[info_.this_pe - 1]);
    fair_share_ = *limit_ / static_cast<std::size_t>(here);
    step_ = std::max(step_, fair_share_ / 16);  // for all of them, a quarter of the reserve
  }
  if (total_ > *limit_) return true;
  if (total_ > fair_share_ && os::HostMemory::read().available < *limit_ / 4) return true;
  safe_up_to_ = std::min(*limit_, total_ + step_);
  return false;
}

void BacklogLimit::fail() const {
  std::vector<Pe> senders(info_.pe_count);
  std::iota(senders.begin(), senders.end(), main_pe);
  std::ranges::sort(senders, [this](Pe one, Pe other) {
    return std::pair(by_sender_[other], one) < std::pair(by_sender_[one], other);
  });
  std::erase_if(senders, [&, most = by_sender_[senders.front()]](Pe pe) {
    return by_sender_[pe] <= most / 100;
  });

  std::string cause =
      total_ > *limit_
          ? "unread messages have passed the limit of " + in_units(*limit_)
          : "its host is running out of memory, and unread messages take " + in_units(total_);
  cause += " (MPSYSTEM_BACKLOG_LIMIT):";
  for (std::size_t index = 0; index < std::min(senders.size(), most_senders_named); ++index) {
    cause += (index == 0 ? " " : ", ") + in_units(by_sender_[senders[index]]) + " from PE " +
             std::to_string(senders[index]);
  }
  if (senders.size() > most_senders_named) {
    cause +=
        ", and the rest from " + std::to_string(senders.size() - most_senders_named) + " more PEs";
  }
  throw Shortage(info_.this_pe, cause + ". Receive them sooner, or raise the limit");
}

}  // namespace mpsystem
