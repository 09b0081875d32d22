// What the files of the conformance suite share. Where a case needs senders and a receiver, the
// workers send to the main PE, so one job on two hosts tries both the near and the far path.
#pragma once

#include <doctest/doctest.h>
#include <poll.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "tests/harness/courier.h"
#include "tests/harness/harness.h"

namespace mpsystem::testing {

// Larger than any ring or frame.
inline constexpr std::size_t oversized = 5 * mebibyte;

using CourierBody = std::function<void(MPSystem&, Courier&)>;

inline void with_couriers(const CourierBody& body) {
  on_every_pe(courier_options(), [&](MPSystem& pe) {
    Courier courier(pe);
    body(pe, courier);
  });
}

inline bool is_main(const MPSystem& pe) { return pe.this_pe() == main_pe; }
inline Pe worker_count(const MPSystem& pe) { return pe.pe_count() - 1; }
inline Pe next_pe(const MPSystem& pe) { return pe.this_pe() % pe.pe_count() + 1; }

inline bool readable(int fd, int limit_in_ms) {
  pollfd source{.fd = fd, .events = POLLIN, .revents = 0};
  return poll(&source, 1, limit_in_ms) == 1;
}

// For a body that is left to quit.
inline void finish(MPSystem& pe) {
  meet();
  CHECK(pe.quit_together() == 0);
  check_frames_balance(pe);
}

// As meet, but pending sends go on. The plain meet makes no call into the backend or MPI.
inline void meet_probing(MPSystem& pe) {
  meet([&] { static_cast<void>(pe.probe()); });
}

// Lets other threads see the one that made it.
class ThreadView {
 public:
  // A thread that is only waiting for a core is not.
  [[nodiscard]] bool is_asleep() const {
    std::string line;  // "ID (NAME) STATE ..."
    std::getline(std::ifstream(stat_), line);
    return line.at(line.rfind(')') + 2) == 'S';
  }

 private:
  std::filesystem::path stat_ = std::filesystem::canonical("/proc/thread-self/stat");
};

// Runs `call`. Another thread runs `then` as soon as `call` has gone to sleep or has ended.
inline void once_asleep_in(const std::function<void()>& call, const std::function<void()>& then) {
  const ThreadView caller;
  std::atomic<bool> calling = false;
  const std::jthread watcher([&](const std::stop_token& ended) {
    while (!ended.stop_requested() && !(calling && caller.is_asleep())) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    then();
  });
  calling = true;
  call();
}

}  // namespace mpsystem::testing
