// Large messages on one host: what is copied, and direct copies that stall or are denied. PE 2
// sends to the main PE. The PEs are threads, which the kernel treats as it does processes.
#include <doctest/doctest.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <latch>
#include <thread>

#include "mpsystem/loans.h"
#include "mpsystem/threads.h"
#include "tests/support/seccomp.h"

namespace mpsystem::testing {
namespace {

constexpr std::size_t large = std::size_t{6} << 20;
constexpr Opcode data_opcode = 1;
constexpr Opcode last_opcode = 2;
constexpr Opcode system_opcode = 3;

// Each stands in for one call that copies half of a message on this thread, and is given that call.
using Hook = std::function<long(const std::function<long()>&)>;
thread_local Hook on_read;
thread_local Hook on_write;

long hooked(Hook& hook, const std::function<long()>& call) {
  return hook ? std::exchange(hook, {})(call) : call();
}

doctest::skip skip_unless(bool able, const char* lack) {
  if (!able) std::printf("SKIPPED: %s\n", lack);
  return {!able};
}

doctest::skip needs_direct_copies() {
  return skip_unless(syscall(SYS_process_vm_readv, getpid(), nullptr, 0UL, nullptr, 0UL, 0UL) == 0,
                     "the kernel denies process_vm_readv");
}

doctest::skip needs_filters() { return skip_unless(prctl(PR_GET_SECCOMP) >= 0, "no seccomp"); }

// Of the large messages in one job.
std::atomic<int> sent;
std::atomic<int> checked;

using Role = std::function<void(MPSystem&)>;

void run_roles(const std::vector<Role>& roles) {
  REQUIRE(setenv("MPSYSTEM_DIRECT_SIZE", "1M", 1) == 0);
  sent = checked = 0;
  const auto pes =
      create_threads(static_cast<Pe>(roles.size()), {.system_opcodes = {system_opcode}});
  std::latch finished(std::ssize(roles));
  std::vector<std::jthread> threads;
  threads.reserve(roles.size());
  for (std::size_t index = 0; index < roles.size(); ++index) {
    threads.emplace_back([&, index] {
      MPSystem& pe = *pes[index];
      pe.start();
      pe.sync();
      roles[index](pe);
      pe.flush();
      finished.arrive_and_wait();
      CHECK(pe.quit_together() == 0);
    });
  }
}

bool is_filled(Bytes bytes, int mark) {
  const std::vector expected(large, static_cast<std::byte>(mark));
  return std::memcmp(bytes.data(), expected.data(), large) == 0;
}

// A direct copy needs the receiver to answer in time, so this sends until `enough` says that one
// has been tried. It sends one at a time, as a receiver that has fallen behind would never answer.
void send_until(MPSystem& pe, const std::function<bool()>& enough) {
  std::vector<std::byte> payload(large);
  for (int mark = 1; !enough(); ++mark) {
    std::memset(payload.data(), mark, large);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    sent = mark;
    pe.send(main_pe, data_opcode, payload);
    std::memset(payload.data(), 0, large);
    while (checked < mark && !enough()) std::ignore = pe.probe();
  }
}

void send_last(MPSystem& pe) { pe.send(main_pe, last_opcode, {}); }

void receive_all(MPSystem& pe, const std::function<void(Envelope, Buffer)>& after_each = {}) {
  std::vector<std::byte> buffer(large);
  for (;;) {
    const Envelope message = pe.recv(buffer);
    if (message.opcode == last_opcode) return;
    if (message.opcode == data_opcode) {
      CHECK(is_filled(buffer, checked + 1));
      ++checked;
    }
    if (after_each) after_each(message, buffer);
  }
}

TEST_CASE("a loan is borrowed where it was built, even if a probe came first") {
  std::atomic<const std::byte*> built = nullptr;
  run_roles({[&](MPSystem& pe) {
               CHECK(pe.wait(forever) == Event::message);
               CHECK(borrow(pe).payload().data() == built);
             },
             [&](MPSystem& pe) {
               Loan message = loan(pe, main_pe, large);
               built = message.buffer().data();
               message.send(data_opcode, large);
             }});
}

TEST_CASE("a system message overtakes a stalled direct copy, whose writer is then shut out" *
          needs_direct_copies()) {
  std::atomic<MPSystem*> bystander = nullptr;
  std::latch overtaken(1);
  std::latch written(1);
  const Role receiver = [&](MPSystem& pe) {
    receive_all(pe, [&](Envelope message, Buffer buffer) {
      if (message.opcode != system_opcode) return;
      std::memset(buffer.data(), 0xee, large);
      overtaken.count_down();
      written.wait();
      CHECK(is_filled(buffer, 0xee));
    });
  };
  const Role sender = [&](MPSystem& pe) {
    bystander.wait(nullptr);
    on_write = [&](const auto& write) {
      bystander.load()->wake();
      overtaken.wait();
      const long result = write();
      written.count_down();
      return result;
    };
    send_until(pe, [] { return !on_write; });
    send_last(pe);
  };
  run_roles({receiver, sender, [&](MPSystem& pe) {
               bystander = &pe;
               bystander.notify_one();
               CHECK(pe.wait(forever) == Event::woken);
               pe.send(main_pe, system_opcode, {});
             }});
}

TEST_CASE("a writer that stalls after its half keeps nobody waiting" * needs_direct_copies()) {
  std::atomic<bool> stalled = false;
  const Role sender = [&](MPSystem& pe) {
    Hook stall = [&](const auto& write) {
      const long result = write();
      stalled = result > static_cast<long>(large / 2);
      while (stalled && checked < sent) std::this_thread::yield();
      return result;
    };
    send_until(pe, [&] {
      on_write = stall;
      return stalled.load();
    });
    send_last(pe);
  };
  run_roles({[](MPSystem& pe) { receive_all(pe); }, sender});
}

TEST_CASE("a reader that stalls in a direct copy keeps nobody waiting, and gets what was sent" *
          needs_direct_copies()) {
  std::atomic<bool> stalled = false;
  std::latch moved_on(1);
  const Role receiver = [&](MPSystem& pe) {
    on_read = [&](const auto& read) {
      stalled = true;
      moved_on.wait();
      return read();
    };
    receive_all(pe);
  };
  const Role sender = [&](MPSystem& pe) {
    send_until(pe, [&] { return stalled.load(); });
    moved_on.count_down();
    send_last(pe);
  };
  run_roles({receiver, sender});
}

TEST_CASE("messages arrive where a filter denies direct copies, or kills for them" *
          needs_filters()) {
  for (const std::uint32_t action :
       {SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_TRAP, SECCOMP_RET_KILL_PROCESS}) {
    for (const Pe filtered : {1U, 2U}) {
      const Role role = [&](MPSystem& pe) {
        if (pe.this_pe() == filtered)
          REQUIRE(forbid(SYS_process_vm_readv, SYS_process_vm_writev, action));
        if (pe.this_pe() == main_pe) return receive_all(pe);
        send_until(pe, [] { return sent == 4; });
        send_last(pe);
      };
      run_roles({role, role});
    }
  }
}

TEST_CASE("the helper thread finishes a message where a filter denies membarrier" *
          needs_filters()) {
  constexpr int count = 5;

  const Role sender = [&](MPSystem& pe) {
    REQUIRE(forbid(SYS_membarrier, SYS_membarrier, SECCOMP_RET_ERRNO | EPERM));
    for (int mark = 1; mark <= count; ++mark) {
      CHECK(pe.try_send(main_pe, data_opcode, std::vector(large, static_cast<std::byte>(mark))));
      while (checked < mark) std::this_thread::yield();
    }
    send_last(pe);
  };
  run_roles({[](MPSystem& pe) { receive_all(pe); }, sender});
}

}  // namespace
}  // namespace mpsystem::testing

// These take the place of the C library's. A short read is the check of a PE's identity.
extern "C" ssize_t process_vm_readv(pid_t pid, const iovec* lvec, unsigned long liovcnt,
                                    const iovec* rvec, unsigned long riovcnt,
                                    unsigned long flags) noexcept {
  const auto call = [&] {
    return syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
  };
  return lvec->iov_len <= 8 ? call() : mpsystem::testing::hooked(mpsystem::testing::on_read, call);
}

extern "C" ssize_t process_vm_writev(pid_t pid, const iovec* lvec, unsigned long liovcnt,
                                     const iovec* rvec, unsigned long riovcnt,
                                     unsigned long flags) noexcept {
  return mpsystem::testing::hooked(mpsystem::testing::on_write, [&] {
    return syscall(SYS_process_vm_writev, pid, lvec, liovcnt, rvec, riovcnt, flags);
  });
}
