// The hybrid backend on a host that grants no shared memory.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "tests/conformance/suite.h"

namespace mpsystem::testing {
namespace {

bool memfd_is_denied = false;

int real_memfd(const char* name, unsigned flags) {
  return static_cast<int>(syscall(SYS_memfd_create, name, flags));
}

std::string stderr_of(const std::function<void()>& action) {
  const int capture = real_memfd("stderr", 0);
  const int original = dup(STDERR_FILENO);
  REQUIRE(dup2(capture, STDERR_FILENO) != -1);
  action();
  REQUIRE(dup2(original, STDERR_FILENO) != -1);
  std::string text(static_cast<std::size_t>(lseek(capture, 0, SEEK_END)), '\0');
  REQUIRE(pread(capture, text.data(), text.size(), 0) == std::ssize(text));
  close(capture);
  close(original);
  return text;
}

void exchange_with_everyone(MPSystem& pe, Courier& courier) {
  for (Pe to = 1; to <= pe.pe_count(); ++to) courier.send(to, mebibyte);
  CHECK_NOTHROW(courier.recv(pe.pe_count()));
  CHECK(pe.info().shared_memory == !memfd_is_denied);
}

TEST_CASE("without shared memory the job says so once and runs on its network") {
  for (const bool denied : {true, false}) {
    memfd_is_denied = denied;
    const std::string said = stderr_of([] { with_couriers(exchange_with_everyone); });
    CAPTURE(said);
    const auto lines = static_cast<std::uint64_t>(std::ranges::count(said, '\n'));
    CHECK(sum_over_pes(lines) == (denied ? 1 : 0));
    if (lines != 0) CHECK(said.find("shared memory") != std::string::npos);
  }
}

TEST_CASE("a host without shared memory affects only itself") {
  on_every_unstarted_pe(courier_options(), [](MPSystem& pe) {
    // The first PE of a host makes its memory. Until start, only the launcher knows which this is.
    const char* const rank = std::getenv("PMI_RANK");
    memfd_is_denied =
        std::string(rank != nullptr ? rank : std::getenv("OMPI_COMM_WORLD_RANK")) == "0";
    stderr_of([&] { pe.start(); });
    pe.sync();
    memfd_is_denied = pe.info().hosts[pe.this_pe() - 1] == 0;
    Courier courier(pe);
    exchange_with_everyone(pe, courier);
    meet([&] { static_cast<void>(pe.probe()); });
    CHECK(pe.quit_together() == 0);
  });
}

}  // namespace
}  // namespace mpsystem::testing

// Takes the place of the C library's.
extern "C" int memfd_create(const char* name, unsigned flags) noexcept {
  if (!mpsystem::testing::memfd_is_denied) return mpsystem::testing::real_memfd(name, flags);
  errno = EPERM;
  return -1;
}
