#include <deque>

#include "mpsystem/core/message_queue.h"
#include "tests/unit/property.h"

namespace mpsystem::testing {
namespace {

TEST_CASE("a message queue gives back what it was given, in order") {
  CHECK(rc::check([] {
    MessageQueue queue;
    std::deque<Message> expected;
    for (std::size_t pushes = pick(1, 40); pushes > 0 || !expected.empty();) {
      RC_ASSERT(queue.empty() == expected.empty());
      if (pushes > 0 && (expected.empty() || pick(0, 2) > 0)) {
        const Message& message = expected.emplace_back(pick_message(70'000));
        queue.push(7, message.opcode, message.payload);
        --pushes;
        continue;
      }
      const Envelope envelope = queue.front();
      Message message{envelope.opcode, std::vector<std::byte>(envelope.size)};
      queue.pop(message.payload.data());
      RC_ASSERT(envelope.sender == Pe{7});
      RC_ASSERT(message == expected.front());
      expected.pop_front();
    }
    RC_ASSERT(queue.empty());
  }));
}

TEST_CASE("a run in a byte queue stays where it is while the queue grows") {
  ByteQueue queue;
  const std::byte* const first = queue.push(100);
  for (int run = 0; run < 1000; ++run) queue.push(1000);
  CHECK(queue.front() == first);
  CHECK(queue.size() == 1'000'100);
}

TEST_CASE("a byte queue that keeps up reuses its memory") {
  ByteQueue queue;
  const std::byte* const first = queue.push(300);
  queue.pop(300);
  CHECK(queue.push(300) == first);
}

TEST_CASE("a pool hands a released block to a message of about the same size") {
  BlockPool pool;
  Block block = pool.acquire(70'000);
  const std::byte* const bytes = block.data();
  CHECK(block.capacity() == 131'072);
  pool.release(std::move(block));
  CHECK(pool.acquire(200'000).data() != bytes);
  CHECK(pool.acquire(100'000).data() == bytes);
}

TEST_CASE("a pool's blocks start on a cache line and are whole") {
  for (std::size_t size = 8'000; size < 600'000; size *= 2) {
    const Block block = BlockPool().acquire(size);
    CHECK(reinterpret_cast<std::uintptr_t>(block.data()) % 64 == 0);
    std::memset(block.data(), 1, block.capacity());  // for AddressSanitizer
  }
}

TEST_CASE("a large block starts on a huge page and is whole") {
  const Block block = BlockPool().acquire(600'000);
  CHECK(block.capacity() == 2 << 20);
  CHECK(reinterpret_cast<std::uintptr_t>(block.data()) % (2 << 20) == 0);
  std::memset(block.data(), 1, block.capacity());  // for AddressSanitizer
}

}  // namespace
}  // namespace mpsystem::testing
