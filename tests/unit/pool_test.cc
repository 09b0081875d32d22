#include "mpsystem/transports/shm/pool.h"

#include <set>

#include "tests/unit/property.h"

namespace mpsystem::testing {
namespace {

using shm::Pool;

template <std::size_t Units>
struct PoolOf {
  static constexpr std::size_t units = Units;
  static constexpr std::size_t slots = 4;

  std::atomic<std::uint32_t> top = 0;
  std::vector<Pool::Returned> returned{units};
  std::vector<std::byte> memory{units * Pool::unit};
  Pool pool{{top, returned.data(), memory}, slots};
};

using SmallPool = PoolOf<64>;
using LargePool = PoolOf<4 * Pool::rotation / Pool::unit>;

// Returns its place.
std::size_t allocate_and_free(Pool& pool, std::size_t size) {
  const std::uint32_t place = pool.place_of(pool.allocate(0, size));
  pool.free(0, place, Pool::units_for(size));
  return place;
}

TEST_CASE("a pool never hands out space twice, and is whole again once all is back") {
  CHECK(rc::check([] {
    SmallPool fixture;
    Pool& pool = fixture.pool;
    std::vector<std::pair<std::size_t, Buffer>> out;
    const auto give_back_any = [&] {
      std::swap(out[pick(0, out.size() - 1)], out.back());
      pool.give_back(out.back().first, out.back().second);
      out.pop_back();
    };
    for (std::size_t steps = pick(1, 200); steps > 0; --steps) {
      const std::size_t slot = pick(0, SmallPool::slots - 1);
      const std::size_t size = pick(1, 6 * Pool::unit);
      if (!out.empty() && pick(0, 2) == 0) give_back_any();
      if (!pool.can_allocate(slot, size)) continue;
      const Buffer fresh(pool.allocate(slot, size), size);
      for (const auto& [owner, other] : out) {
        RC_ASSERT(&fresh.back() < &other.front() || &other.back() < &fresh.front());
      }
      out.emplace_back(slot, fresh);
    }
    while (!out.empty()) give_back_any();
    pool.reclaim();
    std::set<std::size_t> halves;
    for (int turn = 0; turn < 3; ++turn) halves.insert(allocate_and_free(pool, pool.size() / 2));
    RC_ASSERT(halves.contains(0) && halves.contains(SmallPool::units / 2));
  }));
}

TEST_CASE_FIXTURE(LargePool,
                  "space that comes straight back is used in rotation, and no more is touched") {
  constexpr std::size_t size = 64 << 10;
  for (std::size_t sent = 0; sent < 3 * Pool::rotation; sent += size) {
    CHECK(allocate_and_free(pool, size) * Pool::unit == sent % Pool::rotation);
  }
  allocate_and_free(pool, Pool::rotation / 2);
  pool.allocate(0, Pool::rotation / 2);  // a loan that is held
  for (std::size_t sent = 0; sent < Pool::rotation; sent += size) {
    CHECK(allocate_and_free(pool, size) * Pool::unit == sent % (Pool::rotation / 2));
  }
}

TEST_CASE_FIXTURE(SmallPool, "each stalled reader takes half of what the earlier ones left") {
  for (std::size_t slot = 0; slot < slots; ++slot) {
    std::size_t taken = 0;
    for (; pool.can_allocate(slot, 1); ++taken) pool.allocate(slot, 1);
    CHECK(taken == units >> (slot + 1));
  }
}

}  // namespace
}  // namespace mpsystem::testing
