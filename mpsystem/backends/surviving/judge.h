#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "mpsystem/backends/tcp/exchange.h"
#include "mpsystem/launcher/census.h"
#include "mpsystem/wait/event_count.h"
#include "mpsystem/wait/news.h"

namespace mpsystem::surviving {

// mprun, as a PE that has enlisted hears it. A thread of its own listens, since the PE may be
// computing, or asleep on something else. Any thread may call.
class Judge {
 public:
  using Value = tcp::Exchange::Value;

  // Waits for the roster. From then on, `event_count` is notified of all that comes. Throws Error
  // if the agent has gone.
  Judge(tcp::Exchange& exchange, EventCount& event_count);
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;
  ~Judge() { stop(); }

  [[nodiscard]] const std::vector<Life>& roster() const { return roster_; }
  [[nodiscard]] const std::string& charter() const { return charter_; }
  News& news() { return news_; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  // These are by PE number. The second gives none for a PE that is lost, too.
  void publish(Pe reader, Bytes value) const;
  std::optional<Value> look_up(Pe writer);
  // By the latest news, whether or not that has been taken.
  [[nodiscard]] bool is_lost(Pe pe) const { return is_lost_[pe]; }

  void stop() noexcept;

 private:
  void listen();
  void hear(int writer, Value value);

  tcp::Exchange& exchange_;
  EventCount& event_count_;
  std::vector<int> ranks_;  // by PE number
  std::vector<Life> roster_;
  std::string charter_;
  News news_;
  std::vector<std::atomic<bool>> is_lost_;  // by PE number
  std::atomic<bool> is_closed_ = false;
  std::mutex mutex_;                   // for the next
  std::map<int, Fifo<Value>> values_;  // by rank
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace mpsystem::surviving
