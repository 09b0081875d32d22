#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "mpsystem/base/life.h"

namespace mpsystem {

// The losses and returns that mprun has declared, on their way from the thread that hears them to
// whoever has the turn. Any thread may call.
class News {
 public:
  // While this lives, `hear` is called after each post, and at once if there is news already.
  class Listener {
   public:
    Listener(News& news, std::function<void()> hear) : news_(news) {
      const std::lock_guard lock(news.mutex_);
      news.hear_ = std::move(hear);
      if (!news.lives_.empty()) news.hear_();
    }
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() {
      const std::lock_guard lock(news_.mutex_);
      news_.hear_ = nullptr;
    }

   private:
    News& news_;
  };

  explicit News(Pe pe_count) : untaken_(pe_count + 1) {}

  void post(Life life) {
    const std::lock_guard lock(mutex_);
    ++untaken_.at(lives_.emplace_back(std::move(life)).pe);
    if (hear_) hear_();
  }
  std::optional<Life> take() {
    const std::lock_guard lock(mutex_);
    if (lives_.empty()) return std::nullopt;
    Life life = std::move(lives_.front());
    lives_.pop_front();
    --untaken_[life.pe];
    return life;
  }
  // For a PE that is up as of the news that has been taken.
  [[nodiscard]] bool has_died(Pe pe) const { return untaken_[pe].load() > 0; }

 private:
  std::mutex mutex_;
  std::deque<Life> lives_;
  std::function<void()> hear_;
  std::vector<std::atomic<std::uint32_t>> untaken_;  // by PE number
};

}  // namespace mpsystem
