#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include "tools/mprun/event_loop.h"

namespace mpsystem::mprun {

// Writes to one of mprun's streams on a thread of its own, so that a reader who pauses holds up
// nothing else. The stream is shared with other processes, so it cannot be made non-blocking.
class Writer {
 public:
  // `on_progress` runs in the loop after each write.
  Writer(EventLoop& loop, int stream, std::function<void()> on_progress);

  // Dropped after an error.
  void write(std::string_view bytes);
  [[nodiscard]] std::size_t backlog() const;
  [[nodiscard]] int error() const;

 private:
  // The thread may be stuck in a write, so it is never joined, and has a share in this.
  struct Shared {
    int stream = -1;
    os::FileDescriptor progress;
    std::mutex mutex;  // for all below
    std::condition_variable added;
    std::string queued;
    std::size_t backlog = 0;
    int error = 0;
  };

  static void run(const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::optional<Watch> watch_;
  bool started_ = false;
};

}  // namespace mpsystem::mprun
