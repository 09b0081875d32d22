#pragma once

#include <memory>

#include "mpsystem/types.h"

namespace mpsystem {
namespace detail {

class Collective;
struct MPSYSTEM_API Release {
  void operator()(Collective* collective) const noexcept;
};

}  // namespace detail

// A collective that has been begun. Leave its data alone until it is over. To destroy it before
// that is to give it up, and the other members' collectives in that group then fail. It must not
// outlive its job.
class [[nodiscard]] Request {
 public:
  Request() = default;  // one that is over
  explicit Request(std::unique_ptr<detail::Collective, detail::Release> collective)
      : collective_(std::move(collective)) {}

  // Never waits. Advances every collective that is under way, and says whether this one is over.
  // After a no, the job's wait ends with Event::woken once another test is worth making. If the
  // collective has failed, it throws, and is then over.
  [[nodiscard]] MPSYSTEM_API bool test();
  // The same, but waits until it is over. What this PE sent then arrives with no further call.
  MPSYSTEM_API void wait();

 private:
  std::unique_ptr<detail::Collective, detail::Release> collective_;
};

}  // namespace mpsystem
