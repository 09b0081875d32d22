#pragma once

#include <optional>
#include <thread>

#include "mpsystem/core/descriptor.h"
#include "mpsystem/core/traffic.h"

namespace mpsystem {

// A PE's helper thread. While the caller is away, it advances what was accepted and makes the
// descriptor readable. It starts when first needed, and has no timer while there is nothing to do.
// Its functions are for the caller.
class Helper {
 public:
  Helper(Context& context, Traffic& traffic, Pe self)
      : context_(context), traffic_(traffic), self_(self) {}
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { stop(); }

  // When Handover::leave says so.
  void summon() noexcept;
  // For good.
  void stop() noexcept;

  // Made on first use. Throws Error if it or the thread cannot be had.
  int descriptor();
  [[nodiscard]] bool has_descriptor() const { return descriptor_.has_value(); }
  // Drains the descriptor, and has the next event make it readable. As with EventCount::arm, the
  // caller must then look once more.
  void watch();

 private:
  void start();
  void run();
  [[nodiscard]] bool polling() const;
  Duration attend();
  void take_turn();

  Context& context_;
  Traffic& traffic_;
  Pe self_;
  std::optional<Descriptor> descriptor_;
  bool stopped_ = false;
  std::thread thread_;

  // The thread's own.
  Duration idle_since_{};
  Duration grace_{};
};

}  // namespace mpsystem
