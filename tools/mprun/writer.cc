#include "tools/mprun/writer.h"

#include <sys/eventfd.h>
#include <thread>
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

Writer::Writer(EventLoop& loop, int stream, std::function<void()> on_progress) {
  shared_->stream = stream;
  shared_->progress =
      os::FileDescriptor(os::checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  watch_.emplace(loop, shared_->progress, EPOLLIN, [this, on_progress = std::move(on_progress)] {
    eventfd_t count = 0;
    if (eventfd_read(shared_->progress.get(), &count) == 0) on_progress();
  });
}

void Writer::write(std::string_view bytes) {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->error != 0) return;
  try {
    if (!started_) std::thread(run, shared_).detach();
    started_ = true;
  } catch (const std::system_error&) {
    // Out of processes, which may be just what there is to say.
    shared_->error = write_all(shared_->stream, bytes);
    return;
  }
  shared_->queued += bytes;
  shared_->backlog += bytes.size();
  shared_->added.notify_one();
}

std::size_t Writer::backlog() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->backlog;
}

int Writer::error() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->error;
}

void Writer::run(const std::shared_ptr<Shared>& shared) {
  for (std::unique_lock lock(shared->mutex); shared->error == 0;) {
    shared->added.wait(lock, [&] { return !shared->queued.empty(); });
    const std::string bytes = std::exchange(shared->queued, {});
    lock.unlock();
    const int error = write_all(shared->stream, bytes);
    lock.lock();
    shared->error = error;
    shared->backlog = error != 0 ? 0 : shared->backlog - bytes.size();
    os::checked(eventfd_write(shared->progress.get(), 1), "eventfd_write");
  }
}

}  // namespace mpsystem::mprun
