// Transfers that are declared once and started any number of times.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "mpsystem/services/dispatcher.h"
#include "mpsystem/services/region.h"

namespace mpsystem {
namespace detail {
class ChannelEnd;
}

// One end of a channel. Two ends meet when they have the same name and name each other's PE; the
// nth start of one matches the nth start of the other. Declaring an end sends nothing. A name has
// at most 255 bytes.
//
// A channel is active from start until test says yes, wait returns, or either throws. Leave its
// region alone meanwhile.
class MPSYSTEM_API Channel {
 public:
  static Channel sender(Dispatcher& job, std::string name, Pe to, Region region);
  static Channel receiver(Dispatcher& job, std::string name, Pe from, Region region);

  Channel(Channel&& other) noexcept;
  Channel& operator=(Channel&& other) noexcept;
  // An active sender's data still arrives. An active receiver's region is not touched again.
  ~Channel();

  // Never waits. Throws Error if the channel is active.
  void start();

  // Says whether the transfer is over, without waiting. A sender's is over when the backend has
  // accepted it, which may be before the receiver starts. Throws Interrupted if it never will be,
  // and Error on the receiver if the sizes differ, which drops that transfer.
  [[nodiscard]] bool test();

  // Waits until test would say yes. A sender's data then arrives with no further call by this PE.
  void wait();

 private:
  friend class ChannelGroup;

  explicit Channel(std::unique_ptr<detail::ChannelEnd> end);

  std::unique_ptr<detail::ChannelEnd> end_;
};

// Channels of one job that are started, tested and waited for as one.
class MPSYSTEM_API ChannelGroup {
 public:
  void add(Channel channel) { channels_.push_back(std::move(channel)); }

  // Starts none if any is active.
  void start();
  [[nodiscard]] bool test();
  void wait();

 private:
  std::vector<Channel> channels_;
};

}  // namespace mpsystem
