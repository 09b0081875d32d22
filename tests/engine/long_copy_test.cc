// A long copy in one thread of a concurrent job holds no other thread up. A fault in the middle of
// the caller's buffer stops the copy until another thread's calls have returned.
#include <doctest/doctest.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <thread>

#include "mpsystem/events.h"
#include "mpsystem/os/memory.h"
#include "mpsystem/threads.h"

namespace mpsystem::testing {
namespace {

constexpr std::size_t size = std::size_t{24} << 20;
constexpr std::size_t trap_size = std::size_t{64} << 10;

std::byte* trap = nullptr;
std::atomic<bool> copy_is_stopped = false;

void stop_copy(int /*signal*/) {
  copy_is_stopped = true;
  while (copy_is_stopped) sched_yield();
  if (mprotect(trap, trap_size, PROT_READ | PROT_WRITE) != 0) _exit(1);
}

void call_during_copy(MPSystem& pe, Buffer buffer, const std::function<void()>& copy) {
  trap = buffer.data() + size / 2;
  REQUIRE(mprotect(trap, trap_size, PROT_NONE) == 0);
  const auto before = std::signal(SIGSEGV, stop_copy);
  {
    const std::jthread copier(copy);
    while (!copy_is_stopped) std::this_thread::yield();
    CHECK(pe.try_send(2, 1, {}));
    CHECK(pe.try_send(3, 1, {}));
    copy_is_stopped = false;
  }
  CHECK((std::signal(SIGSEGV, before) == stop_copy));
}

TEST_CASE("other calls go on while a large message is copied in or out") {
  auto pes = create_threads(3);
  pes[0] = concurrent(std::move(pes[0]));
  std::vector<std::jthread> workers;
  for (const std::size_t index : {1U, 2U}) {
    workers.emplace_back([&pe = *pes[index]] {
      pe.start();
      pe.sync();
      std::vector<std::byte> echo(pe.this_pe() == 2 ? size : 0);
      for (Envelope message; (message = pe.recv_growing(echo)).opcode == 1;) {
        if (message.size > 0) pe.send(main_pe, 1, Bytes(echo).first(message.size));
      }
      pe.quit(0);
    });
  }
  MPSystem& pe = *pes[0];
  pe.start();
  pe.sync();
  const os::Mapping memory = os::Mapping::anonymous(size);
  const Buffer buffer(memory.data(), size);
  for (const bool tries : {false, true}) {
    const std::vector expected(size, std::byte{tries ? std::uint8_t{7} : std::uint8_t{8}});
    std::ranges::copy(expected, buffer.begin());
    call_during_copy(pe, buffer, [&] {
      if (tries) {
        CHECK(pe.try_send(2, 1, buffer));
      } else {
        pe.send(2, 1, buffer);
      }
    });
    std::memset(buffer.data(), 0, size);
    call_during_copy(pe, buffer, [&] { CHECK(pe.recv(buffer).size == size); });
    CHECK(std::memcmp(buffer.data(), expected.data(), size) == 0);
  }
  CHECK(pe.quit(0) == 0);
}

}  // namespace
}  // namespace mpsystem::testing
