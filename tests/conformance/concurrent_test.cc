// Several threads of each PE call at once.
#include <array>
#include <atomic>
#include <cstring>
#include <latch>
#include <mutex>
#include <thread>

#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

void in_threads(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::vector<std::jthread> threads(count);
  for (std::size_t index = 0; index < count; ++index) threads[index] = std::jthread(body, index);
}

// Each thread sends in a way of its own, under its number as the opcode.
void send_numbered(MPSystem& pe, std::size_t thread, std::uint64_t number) {
  Random random = Random(number).split(thread);
  std::vector<std::byte> payload(sizeof number +
                                 random.up_to(number % 100 == 0 ? oversized : 64 * kibibyte));
  std::memcpy(payload.data(), &number, sizeof number);
  const auto opcode = static_cast<Opcode>(thread);
  if (thread == 0) {
    pe.send(next_pe(pe), opcode, payload);
  } else if (thread == 1) {
    while (!pe.try_send(next_pe(pe), opcode, payload)) pe.wait(forever);
  } else {
    Loan message = loan(pe, next_pe(pe), payload.size());
    std::memcpy(message.buffer().data(), payload.data(), payload.size());
    message.send(opcode, payload.size());
  }
}

TEST_CASE("each thread's messages keep their order, while another is blocked in recv") {
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    constexpr std::size_t senders = 3;
    constexpr std::uint64_t each = 1'000;
    in_threads(senders + 1, [&](std::size_t thread) {
      for (std::uint64_t number = 0; thread < senders && number < each; ++number) {
        send_numbered(pe, thread, number);
      }
      std::array<std::uint64_t, senders> due{};
      for (std::uint64_t read = 0; thread == senders && read < senders * each; ++read) {
        const Borrowed message = borrow(pe);
        std::uint64_t number = 0;
        std::memcpy(&number, message.payload().data(), sizeof number);
        CHECK(number == due.at(message.envelope().opcode)++);
      }
    });
    finish(pe);
  });
}

TEST_CASE("each message goes to one of the threads that are blocked in recv") {
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    constexpr std::uint64_t threads = 4;
    constexpr std::uint64_t each = 300;
    std::atomic<std::uint64_t> sum = 0;
    in_threads(threads, [&](std::size_t thread) {
      for (std::uint64_t count = 0; count < each; ++count) {
        std::uint64_t number = thread * each + count;
        const Buffer bytes = std::as_writable_bytes(std::span(&number, 1));
        pe.send(next_pe(pe), data_opcode, bytes);
        pe.recv(bytes);
        sum += number;
      }
    });
    CHECK(sum == threads * each * (threads * each - 1) / 2);
    finish(pe);
  });
}

TEST_CASE("every thread that was refused hears of room") {
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    constexpr std::size_t threads = 3;
    constexpr std::uint64_t each = 200;
    std::vector<std::byte> payload(64 * kibibyte);
    // The main PE reads nothing until every worker has been refused.
    std::once_flag refused;
    if (is_main(pe)) meet();
    in_threads(is_main(pe) ? 0 : threads, [&](std::size_t thread) {
      const Bytes own = Bytes(payload).first(payload.size() >> (4 * thread));
      for (std::uint64_t sent = 0; sent < each; ++sent) {
        while (!pe.try_send(main_pe, data_opcode, own)) {
          std::call_once(refused, [] { meet(); });
          CHECK(pe.wait(forever) == Event::room);
        }
      }
    });
    for (std::uint64_t read = 0; is_main(pe) && read < threads * each * worker_count(pe); ++read) {
      if (read % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      pe.recv(payload);
    }
    finish(pe);
  });
}

TEST_CASE("quit ends the calls in which other threads are blocked, before the job ends") {
  on_every_concurrent_pe({}, [](MPSystem& pe) {
    std::latch blocked(2);
    std::jthread quitter;
    if (!is_main(pe)) {
      quitter = std::jthread([&] {
        blocked.wait();
        CHECK(pe.quit(0) == 0);
      });
      in_threads(2, [&](std::size_t thread) {
        const auto block = [&] { thread == 0 ? void(pe.recv({})) : void(pe.wait(forever)); };
        CHECK_THROWS_WITH(once_asleep_in(block, [&] { blocked.count_down(); }),
                          doctest::Contains("during quit"));
      });
    }
    meet();
    CHECK(pe.quit_together() == 0);
  });
}

}  // namespace
}  // namespace mpsystem::testing
