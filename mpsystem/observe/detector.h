#pragma once

#include <condition_variable>
#include <ctime>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "mpsystem/observe/records.h"

namespace mpsystem::observe {

// A thread that judges from CPU time, every 10 ms, whether the process has been working.
class Detector {
 public:
  using Verdict = std::function<void(bool working, Time since)>;

  // Throws std::system_error if it cannot have the thread, which calls `on_verdict`.
  explicit Detector(Verdict on_verdict);
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;
  ~Detector();

  // What the calling thread spins away between these two is no work.
  void begin_wait();
  void end_wait();

 private:
  struct Waiter {
    std::thread::id thread;
    clockid_t clock = 0;
    Duration counted{};  // up to this reading of its clock
  };

  void run();
  bool sleep();
  void count_spinning(Waiter& waiter);
  Duration take_spinning();

  Verdict on_verdict_;
  std::mutex mutex_;  // for the next four
  std::condition_variable stop_asked_;
  bool stopping_ = false;
  std::vector<Waiter> waiters_;
  Duration spun_{};
  std::thread thread_;
};

}  // namespace mpsystem::observe
