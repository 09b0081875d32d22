// The threads of a concurrent job do not take each other's events or room. A lost event hangs.
#include <algorithm>
#include <array>
#include <atomic>
#include <latch>
#include <thread>

#include "mpsystem/engine/backend.h"
#include "mpsystem/events.h"
#include "mpsystem/services/termination.h"
#include "tests/conformance/suite.h"
#include "tests/services/spy.h"

namespace mpsystem::testing {
namespace {

using std::chrono::milliseconds;

constexpr Opcode last_opcode = 9;

// A thread that takes whatever events it can, by waits with this limit.
class Bystander {
 public:
  Bystander(MPSystem& pe, Duration limit)
      : pe_(pe), thread_([this, limit] {
          while (!stop_) pe_.wait(limit);
          stopped_ = true;
        }) {}
  Bystander(const Bystander&) = delete;
  Bystander& operator=(const Bystander&) = delete;
  ~Bystander() {
    stop_ = true;
    for (; !stopped_; std::this_thread::sleep_for(milliseconds(1))) pe_.wake();
  }

 private:
  MPSystem& pe_;
  std::atomic<bool> stop_ = false;
  std::atomic<bool> stopped_ = false;
  std::jthread thread_;
};

void read_until_last(MPSystem& pe, std::size_t size, Duration pause) {
  std::vector<std::byte> buffer(size);
  while (pe.recv(buffer).opcode != last_opcode) std::this_thread::sleep_for(pause);
}

void send_until_no_room(MPSystem& pe, Bytes payload) {
  while (pe.try_send(main_pe, data_opcode, payload) ||
         pe.wait(Duration::zero()) != Event::timeout) {
  }
}

void send_last_and_fall_quiet(MPSystem& pe, int fd, int quiet_in_ms) {
  pe.send(main_pe, last_opcode, {});
  pe.flush();
  do {
    while (pe.wait(Duration::zero()) != Event::timeout) continue;
  } while (readable(fd, quiet_in_ms));
}

TEST_CASE("a thread that polls the descriptor hears of its room, whoever else asks or waits") {
  if (job_size() == 1) return;
  for (const Duration limit : {forever, Duration(milliseconds(1))}) {
    on_every_concurrent_pe({}, [limit](MPSystem& pe) {
      const std::vector<std::byte> payload(mebibyte);
      if (is_main(pe)) read_until_last(pe, payload.size(), milliseconds(1));
      if (pe.this_pe() == 2) {
        const int fd = descriptor(pe);
        const Bystander bystander(pe, limit);
        std::jthread([&] {
          for (int refusals = 0; refusals < 60;) {
            if (pe.try_send(main_pe, data_opcode, payload)) continue;
            ++refusals;
            while (pe.wait(Duration::zero()) != Event::room) readable(fd, -1);
          }
          pe.send(main_pe, last_opcode, {});
        }).join();
      }
      finish(pe);
    });
  }
}

TEST_CASE("the descriptor falls quiet although a thread never collects its room") {
  if (job_size() == 1) return;
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    const std::vector<std::byte> payload(mebibyte);
    std::latch released(1);
    std::atomic<bool> refused = false;
    std::jthread absentee;
    const int fd = descriptor(pe);
    if (pe.this_pe() == 2) {
      absentee = std::jthread([&] {
        send_until_no_room(pe, payload);
        refused = true;
        released.wait();
        CHECK(pe.wait(forever) == Event::room);
      });
      while (!refused) std::this_thread::yield();
    }
    meet();
    if (is_main(pe)) read_until_last(pe, payload.size(), {});
    if (pe.this_pe() == 2) {
      send_last_and_fall_quiet(pe, fd, 50);
      released.count_down();
      absentee.join();
    }
    finish(pe);
  });
}

TEST_CASE("a thread whose wait timed out before there was a descriptor is reminded of its room") {
  if (job_size() == 1) return;
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    const std::vector<std::byte> payload(mebibyte);
    if (pe.this_pe() == 2) send_until_no_room(pe, payload);
    meet();
    if (is_main(pe)) read_until_last(pe, payload.size(), {});
    if (pe.this_pe() == 2) {
      std::jthread([&] {
        const int fd = descriptor(pe);
        CHECK(pe.wait(forever) == Event::room);
        send_last_and_fall_quiet(pe, fd, 20);
      }).join();
      CHECK(readable(descriptor(pe), -1));
      CHECK(pe.wait(Duration::zero()) == Event::room);
    }
    finish(pe);
  });
}

TEST_CASE("a message that comes as one thread's wait times out is told to those that poll") {
  if (job_size() == 1) return;
  on_every_backend({}, [](std::unique_ptr<Backend> backend) {
    std::atomic<bool> hides = false;
    const Conditions conditions{.hides_offer = [&] { return hides.exchange(false); }};
    const auto pe =
        concurrent(engine_on(std::make_unique<Spy>(std::move(backend), conditions, Random(1)), {}));
    pe->start();
    pe->sync();
    if (pe->this_pe() == 2) pe->send(main_pe, data_opcode, {});
    if (is_main(*pe)) {
      CHECK(pe->wait(forever) == Event::message);
      const int fd = descriptor(*pe);
      hides = true;
      CHECK(pe->wait(Duration::zero()) == Event::message);
      CHECK(readable(fd, -1));
    }
    finish(*pe);
  });
}

TEST_CASE("termination is detected when another thread takes the last message") {
  on_every_backend({}, [](std::unique_ptr<Backend> backend) {
    Dispatcher job(concurrent(engine_on(std::move(backend), {})));
    job.start();
    job.sync();
    {
      Termination termination(job);
      job.send(job.this_pe(), data_opcode, {});
      CHECK(!termination.idle());
      std::jthread([&] { job.recv({}); }).join();
      do {
        job.wait(forever);
      } while (!termination.idle());
    }
    finish(job);
  });
}

TEST_CASE("termination is detected while another thread is in wait") {
  on_every_backend({}, [](std::unique_ptr<Backend> backend) {
    Dispatcher job(concurrent(engine_on(std::move(backend), {})));
    job.start();
    job.sync();
    {
      Termination termination(job);
      const Bystander bystander(job, forever);
      for (int phase = 0; phase < 50; ++phase) {
        while (!termination.idle()) job.wait(forever);
      }
    }
    finish(job);
  });
}

TEST_CASE("a large send is not starved by another thread's stream") {
  if (job_size() == 1) return;
  for (const bool loaned : {false, true}) {
    on_every_concurrent_pe({}, [loaned](MPSystem& pe) {
      const std::vector<std::byte> large(mebibyte);
      const Bytes small = Bytes(large).first(16'000);
      if (is_main(pe)) read_until_last(pe, large.size(), std::chrono::microseconds(50));
      if (pe.this_pe() == 2) {
        while (pe.try_send(main_pe, data_opcode, small)) continue;
        std::atomic<int> streamed = 0;
        {
          const std::jthread stream([&](const std::stop_token& stop) {
            for (; !stop.stop_requested(); ++streamed) {
              if (loaned) {
                loan(pe, main_pe, small.size()).send(data_opcode, small.size());
              } else {
                pe.send(main_pe, data_opcode, small);
              }
            }
          });
          while (streamed < 10) std::this_thread::yield();
          pe.send(main_pe, data_opcode, large);
        }
        pe.send(main_pe, last_opcode, {});
      }
      finish(pe);
    });
  }
}

TEST_CASE("a thread that was refused is not starved by another thread's stream") {
  if (job_size() == 1) return;
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    const std::vector<std::byte> large(mebibyte);
    const Bytes small = Bytes(large).first(16'000);
    if (is_main(pe)) read_until_last(pe, large.size(), std::chrono::microseconds(50));
    if (pe.this_pe() == 2) {
      while (pe.try_send(main_pe, data_opcode, small)) continue;
      {
        const std::jthread stream([&](const std::stop_token& stop) {
          while (!stop.stop_requested()) pe.send(main_pe, data_opcode, small);
        });
        for (int sent = 0; sent < 10; ++sent) {
          while (!pe.try_send(main_pe, data_opcode, large)) pe.wait(forever);
        }
      }
      pe.send(main_pe, last_opcode, {});
    }
    finish(pe);
  });
}

TEST_CASE("a thread that was refused does not wait for what is queued later") {
  if (job_size() == 1) return;
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    std::vector<std::byte> payload(oversized);
    if (pe.this_pe() == 2) {
      std::array<Loan, 4> loans;
      // Too large for shared memory, from where they would leave at once.
      for (Loan& each : loans) each = loan(pe, main_pe, 64 * mebibyte);
      const auto send = [](Loan& each) { each.send(data_opcode, oversized); };
      std::ranges::for_each(std::span(loans).first(2), send);
      CHECK(!pe.try_send(main_pe, last_opcode, {}));
      std::jthread([&] { std::ranges::for_each(std::span(loans).last(2), send); }).join();
    }
    meet();
    for (int read = 0; is_main(pe) && read < 2; ++read) pe.recv(payload);
    if (pe.this_pe() == 2) {
      CHECK(pe.wait(forever) == Event::room);
      CHECK(pe.try_send(main_pe, last_opcode, {}));
    }
    meet();
    if (is_main(pe)) read_until_last(pe, payload.size(), {});
    finish(pe);
  });
}

TEST_CASE("flush does not wait for what another thread sends later") {
  if (job_size() < 3) return;
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    // Too large for shared memory, where it would be flushed at once.
    std::vector<std::byte> payload(24 * mebibyte);
    std::jthread flusher;
    if (pe.this_pe() == 2) {
      pe.send(main_pe, data_opcode, payload);
      const std::uint64_t sleeps = pe.counters().sleeps;
      flusher = std::jthread([&] { pe.flush(); });
      while (pe.counters().sleeps == sleeps) std::this_thread::yield();
      pe.send(3, data_opcode, payload);
    }
    meet();
    if (is_main(pe)) pe.recv(payload);
    if (flusher.joinable()) flusher.join();
    meet();
    if (pe.this_pe() == 3) pe.recv(payload);
    finish(pe);
  });
}

TEST_CASE("a message can be given back while another thread is in quit") {
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    std::jthread quitter;
    if (!is_main(pe)) {
      pe.send(pe.this_pe(), data_opcode, {});
      const Borrowed held = borrow(pe);
      const Loan unsent = loan(pe, main_pe, mebibyte);
      quitter = std::jthread([&] { CHECK(pe.quit(0) == 0); });
      CHECK_THROWS_WITH(pe.recv({}), doctest::Contains("during quit"));
      CHECK(pe.counters().frames_sent > 0);
    }
    finish(pe);
  });
}

TEST_CASE("a message can be given back while quit waits for another PE's Gather callback") {
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    std::latch gathering(1);
    const auto produce = [&] {
      is_main(pe) ? gathering.count_down() : meet();
      return std::vector<std::byte>();
    };
    pe.gather_at_quit({produce, [](Pe, Bytes) {}});
    std::jthread holder;
    if (is_main(pe)) {
      holder = std::jthread([&, held = loan(pe, main_pe, mebibyte)]() mutable {
        gathering.wait();
        std::this_thread::sleep_for(milliseconds(20));
        held.cancel();
        meet();
      });
    }
    CHECK(pe.quit_together() == 0);
  });
}

}  // namespace
}  // namespace mpsystem::testing
