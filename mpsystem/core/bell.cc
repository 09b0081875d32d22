#include "mpsystem/core/bell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

#include "mpsystem/core/report.h"

namespace mpsystem {

void Bell::sleep(Duration limit) noexcept {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(limit);
  const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (limit - seconds).count()};
  if (syscall(SYS_futex, &armed_, FUTEX_WAIT, 1, limit == forever ? nullptr : &timeout) != 0 &&
      errno != EAGAIN && errno != EINTR && errno != ETIMEDOUT) {
    abort_job(Line(0) << "futex wait failed with errno " << errno);
  }
}

void Bell::wake_sleeper() noexcept {
  if (syscall(SYS_futex, &armed_, FUTEX_WAKE, 1) < 0) {
    abort_job(Line(0) << "futex wake failed with errno " << errno);
  }
}

}  // namespace mpsystem
