// What start checks before it connects a registered backend. Its two PEs are threads.
#include <doctest/doctest.h>

#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "mpsystem/bootstrap.h"
#include "mpsystem/mpsystem.h"

namespace mpsystem::testing {
namespace {

thread_local int own_rank = 0;
std::mutex mutex;
std::array<std::deque<std::vector<std::byte>>, 2> published;  // by reader

struct Pair final : Bootstrap {
  [[nodiscard]] int rank() const override { return own_rank; }
  [[nodiscard]] int size() const override { return 2; }
  void publish(int reader, Bytes value) override {
    const std::lock_guard lock(mutex);
    published.at(static_cast<std::size_t>(reader)).emplace_back(value.begin(), value.end());
  }
  std::optional<std::vector<std::byte>> look_up(int /*writer*/) override {
    const std::lock_guard lock(mutex);
    auto& values = published.at(static_cast<std::size_t>(own_rank));
    if (values.empty()) return std::nullopt;
    std::vector<std::byte> value = std::move(values.front());
    values.pop_front();
    return value;
  }
  std::unique_ptr<Transport> connect(Pe /*self*/, std::span<const int> /*ranks*/,
                                     Port& /*port*/) override {
    return nullptr;
  }
};

std::unique_ptr<Bootstrap> make_pair(const Options& /*options*/) {
  return std::make_unique<Pair>();
}

// The second PE alone has the variable.
void check_both_fail(const char* name, const char* value, const char* cause) {
  const auto first = create({.backend = "pair"});
  REQUIRE(setenv(name, value, 1) == 0);
  const auto second = create({.backend = "pair"});
  REQUIRE(unsetenv(name) == 0);
  const auto fail = [&](MPSystem* pe, int rank) {
    own_rank = rank;
    CHECK_THROWS_WITH_AS(pe->start(), doctest::Contains(cause), Error);
    CHECK(pe->quit(0) == 1);
  };
  const std::jthread other(fail, second.get(), 1);
  fail(first.get(), 0);
}

TEST_CASE("a bad setting on one PE fails start on all") {
  register_backend("pair", make_pair);
  check_both_fail("MPSYSTEM_PES", "3", "PE 2: the job should have 3 PEs");
  check_both_fail("MPSYSTEM_QUIT_TIMEOUT", "soon", "PE 2: bad setting MPSYSTEM_QUIT_TIMEOUT=soon");
  check_both_fail("MPSYSTEM_MAIN_RANK", "2", "PE 2: bad main rank 2");
  check_both_fail("MPSYSTEM_RING_SIZE", "8K", "PE 2: PEs disagree");
}

TEST_CASE("a name can be taken once, and those of the built-in backends are taken") {
  register_backend("once", make_pair);
  for (const char* name : {"once", "hybrid", "mpi", "local", "tcp"}) {
    CHECK_THROWS_WITH(register_backend(name, make_pair), doctest::Contains("already a backend"));
  }
}

TEST_CASE("a factory that gives nothing fails start") {
  register_backend("none", [](const Options&) { return nullptr; });
  CHECK_THROWS_WITH(create({.backend = "none"})->start(), doctest::Contains("gave no bootstrap"));
}

}  // namespace
}  // namespace mpsystem::testing
