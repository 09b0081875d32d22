// Part of how loans.h is implemented. Programs do not use it directly.
#pragma once

#include "mpsystem/chunk.h"

namespace mpsystem {

class Engine;

namespace detail {

// A chunk in the hands of a job's caller. It goes back through the engine, which may be using its
// source meanwhile.
class MPSYSTEM_API Lease {
 public:
  Lease() = default;
  Lease(Engine& engine, Chunk chunk, std::size_t size)
      : engine_(&engine), chunk_(std::move(chunk)), size_(size) {}
  Lease(Lease&& other) noexcept = default;
  Lease& operator=(Lease&& other) noexcept {
    Lease taken(std::move(other));
    std::swap(engine_, taken.engine_);
    std::swap(chunk_, taken.chunk_);
    std::swap(size_, taken.size_);
    return *this;
  }
  ~Lease() {
    if (chunk_) release();
  }

  explicit operator bool() const { return static_cast<bool>(chunk_); }
  [[nodiscard]] Buffer bytes() const { return {chunk_.data(), chunk_ ? size_ : 0}; }
  [[nodiscard]] Engine* engine() const { return engine_; }
  Chunk& chunk() { return chunk_; }

 private:
  void release() noexcept;

  Engine* engine_ = nullptr;
  Chunk chunk_;
  std::size_t size_ = 0;
};

}  // namespace detail
}  // namespace mpsystem
