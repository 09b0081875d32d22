#include "mpsystem/services/channel.h"

#include <algorithm>
#include <array>

#include "mpsystem/services/collectives.h"
#include "tests/services/service_job.h"

namespace mpsystem::testing {
namespace {

// A region of `size` elements and random shape, and the index in `memory` of each element.
struct Scattering {
  Scattering(Random& random, std::size_t size) : memory(3 * size) {
    std::vector<Region> parts;
    for (std::size_t first = 0; places.size() < size;) {
      const std::size_t left = size - places.size();
      const std::size_t length = 1 + random.up_to(left - 1);
      const Region::Blocks blocks{.count = 1 + random.below(left / length),
                                  .length = length,
                                  .stride = length + random.below(2 * length + 1)};
      parts.push_back(Region::strided(&memory[first], blocks));
      for (std::size_t block = 0; block < blocks.count; ++block, first += blocks.stride) {
        for (std::size_t at = 0; at < length; ++at) places.push_back(first + at);
      }
    }
    region = Region::joined(parts);
  }

  // What `memory` holds when the region counts up from `start`.
  [[nodiscard]] std::vector<std::uint32_t> counting_up(std::uint32_t start) const {
    std::vector<std::uint32_t> image(memory.size());
    for (const std::size_t place : places) image[place] = start++;
    return image;
  }

  std::vector<std::uint32_t> memory;
  std::vector<std::size_t> places;
  Region region;
};

void transfer_once(Channel& channel) {
  channel.start();
  channel.wait();
}

TEST_CASE("a channel carries any shape of region into any other, again and again") {
  with_services({.refusal_odds = 3}, [](Dispatcher& job, Spy& /*spy*/) {
    Random random = seeded(5).split(job.this_pe());
    for (const std::size_t size : {0U, 1U, 2U, 37U, 5000U, 65'536U, 140'001U}) {
      INFO(size, " elements");
      Scattering source(random, size);
      Scattering target(random, size);
      ChannelGroup ring;
      ring.add(Channel::receiver(job, "ring", previous_pe(job), target.region));
      ring.add(Channel::sender(job, "ring", next_pe(job), source.region));
      for (std::uint32_t round = 1; round <= 2; ++round) {
        std::ranges::copy(source.counting_up(round * job.this_pe()), source.memory.begin());
        ring.start();
        while (round == 2 && !ring.test()) job.wait(std::chrono::microseconds(100));
        ring.wait();
        CHECK(target.memory == target.counting_up(round * previous_pe(job)));
      }
    }
  });
}

TEST_CASE("channels between two PEs are told apart by name, and early transfers keep their order") {
  with_services([](Dispatcher& job) {
    int value = 0;
    Channel odd = Channel::sender(job, "odd", next_pe(job), Region::contiguous(value));
    Channel even = Channel::sender(job, "even", next_pe(job), Region::contiguous(value));
    for (value = 0; value < 100; ++value) transfer_once(value % 2 == 0 ? even : odd);
    barrier(job);
    for (const int first : {1, 0}) {
      Channel in = Channel::receiver(job, first == 1 ? "odd" : "even", previous_pe(job),
                                     Region::contiguous(value));
      for (int expected = first; expected < 100; expected += 2) {
        transfer_once(in);
        CHECK(value == expected);
      }
    }
  });
}

TEST_CASE("start and test never wait, and a started transfer advances in any other call") {
  if (job_size() == 1) return;
  with_services([](Dispatcher& job) {
    std::vector<char> data(24 << 20, job.this_pe() == 1 ? 'x' : '-');
    if (job.this_pe() == 1) {
      Channel out = Channel::sender(job, "large", 2, Region::contiguous(data));
      out.start();
      CHECK(!out.test());
      meet();
      CHECK(job.recv({}).opcode == data_opcode);
      CHECK(out.test());
    } else {
      meet();
    }
    if (job.this_pe() == 2) {
      Channel in = Channel::receiver(job, "large", 1, Region::contiguous(data));
      transfer_once(in);
      CHECK(data.back() == 'x');
      job.send(1, data_opcode, {});
    }
    barrier(job);
  });
}

TEST_CASE("a size mismatch names the channel, writes nothing, and spares the next transfer") {
  with_services([](Dispatcher& job) {
    const std::vector<int> too_long(100'000, 1);
    const std::array<int, 2> right{2, 3};
    std::array<int, 2> into{};
    Channel in = Channel::receiver(job, "halo", previous_pe(job), Region::contiguous(into));
    for (const Region& region :
         {Region::contiguous(too_long), Region::contiguous(right[0]), Region::contiguous(right)}) {
      Channel::sender(job, "halo", next_pe(job), region).start();
    }
    const std::string start =
        "channel \"halo\": PE " + std::to_string(previous_pe(job)) + " sends ";
    CHECK_FAILS(transfer_once(in), Error, start + "400000 bytes, and this end takes 8");
    CHECK_FAILS(transfer_once(in), Error, start + "4 bytes");
    CHECK(into == std::array{0, 0});
    transfer_once(in);
    CHECK(into == right);
  });
}

TEST_CASE("a channel that is misused says how") {
  with_services([](Dispatcher& job) {
    const Pe me = job.this_pe();
    const int constant = 1;
    int value = 0;
    const Region region = Region::contiguous(value);
    CHECK_FAILS(Channel::sender(job, "far", 0, region), Error, "\"far\": there is no PE 0");
    CHECK_FAILS(Channel::receiver(job, "far", job.pe_count() + 1, region), Error, "there is no PE");
    CHECK_FAILS(Channel::sender(job, std::string(256, 'n'), me, region), Error, "limit of 255");
    CHECK_FAILS(
        Channel::receiver(job, "fixed", me, Region::joined({region, Region::contiguous(constant)})),
        Error, "\"fixed\": cannot receive into const memory");

    Channel in = Channel::receiver(job, "busy", me, region);
    CHECK_FAILS(Channel::receiver(job, "busy", me, region), Error, "\"busy\": it has a receiver");
    CHECK(in.test());
    in.start();
    CHECK_FAILS(in.start(), Error, "channel \"busy\": started while it is active");

    ChannelGroup group;
    group.add(Channel::sender(job, "busy", me, Region::contiguous(constant)));
    group.add(std::move(in));
    CHECK_FAILS(group.start(), Error, "started while it is active");
    CHECK(!group.test());
  });
}

}  // namespace
}  // namespace mpsystem::testing
