#include "mpsystem/work/cpu_meter.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <string>
#include <utility>

#include "mpsystem/os/kernel_file.h"

namespace mpsystem::work {
namespace {

using namespace std::chrono_literals;

// A thread whose turns are shorter only serves a timer or polls. On a full host it may spend most
// of its time queued, and yet has no work.
constexpr Duration least_turn_of_work = 300us;

Duration cpu_time_of_others() {
  const Duration own = cpu_time(CLOCK_THREAD_CPUTIME_ID);
  return cpu_time(CLOCK_PROCESS_CPUTIME_ID) - own;
}

struct FolderCloser {
  void operator()(DIR* folder) const { static_cast<void>(closedir(folder)); }
};

}  // namespace

Duration cpu_time(clockid_t clock) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return {};
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

CpuMeter::CpuMeter()
    : threads_(read_threads()),
      ran_(cpu_time_of_others()),
      time_(std::chrono::steady_clock::now()) {}

CpuMeter::Reading CpuMeter::read() {
  const auto time = std::chrono::steady_clock::now();
  const Duration ran = cpu_time_of_others();
  Reading reading{time - std::exchange(time_, time), ran - std::exchange(ran_, ran)};
  if (reading.ran >= least_turn_of_work) reading.queued = newly_queued();
  return reading;
}

std::map<pid_t, CpuMeter::Thread> CpuMeter::read_threads() {
  std::map<pid_t, Thread> threads;
  const std::unique_ptr<DIR, FolderCloser> folder(opendir("/proc/self/task"));
  while (const dirent* const entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    pid_t thread = 0;
    if (std::from_chars(name.begin(), name.end(), thread).ec != std::errc()) continue;
    if (thread == gettid()) continue;
    std::int64_t ran = 0;
    std::int64_t queued = 0;
    std::int64_t turns = 0;
    os::kernel_file("/proc/self/task/" + std::string(name) + "/schedstat") >> ran >> queued >>
        turns;
    if (turns > 0) threads[thread] = {Duration(ran), Duration(queued), turns};
  }
  return threads;
}

Duration CpuMeter::newly_queued() {
  std::map<pid_t, Thread> earlier = std::exchange(threads_, read_threads());
  Duration queued{};
  for (auto& [thread, now] : threads_) {
    const Thread& before = earlier[thread];
    const std::int64_t turns = now.turns - before.turns;
    if (now.ran - before.ran >= least_turn_of_work * turns) {
      queued += std::max(now.queued - before.queued, Duration::zero());
    } else if (turns == 1) {
      now = before;  // that turn may only just have begun, so the next reading judges it
    }
  }
  return queued;
}

}  // namespace mpsystem::work
