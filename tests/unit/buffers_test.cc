#include <deque>

#include "mpsystem/traffic/heap.h"
#include "mpsystem/traffic/message_queue.h"
#include "tests/unit/property.h"

namespace mpsystem::testing {
namespace {

Chunk copy_in(Heap& heap, Bytes bytes) {
  Chunk chunk = heap.acquire(bytes.size());
  copy_bytes(chunk.data(), bytes);
  return chunk;
}

TEST_CASE("a message queue gives back what it was given, in order") {
  CHECK(rc::check([] {
    Heap heap;
    MessageQueue queue;
    std::deque<Message> expected;
    for (std::size_t pushes = pick(1, 40); pushes > 0 || !expected.empty();) {
      RC_ASSERT(queue.empty() == expected.empty());
      if (pushes > 0 && (expected.empty() || pick(0, 2) > 0)) {
        const Message& message = expected.emplace_back(pick_message(70'000));
        const Envelope envelope{7, message.opcode, message.payload.size()};
        Chunk chunk = copy_in(heap, message.payload);
        pick(0, 1) == 0 ? queue.push(envelope, chunk)
                        : copy_bytes(queue.push(envelope), message.payload);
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

TEST_CASE("the heap hands a chunk that came back to a message of about the same size") {
  Heap heap;
  const std::byte* const bytes = heap.acquire(70'000).data();
  CHECK(heap.acquire(200'000).data() != bytes);
  CHECK(heap.acquire(100'000).data() == bytes);
}

TEST_CASE("the heap's chunks are whole, and start on a cache line or a huge page") {
  for (std::size_t size = 1; size < 3'000'000; size *= 3) {
    Heap heap;
    const Chunk chunk = heap.acquire(size);
    CHECK(chunk.capacity() >= size);
    CHECK(reinterpret_cast<std::uintptr_t>(chunk.data()) % (size > 512 << 10 ? huge_page : 64) ==
          0);
    std::memset(chunk.data(), 1, chunk.capacity());  // for AddressSanitizer
  }
}

}  // namespace
}  // namespace mpsystem::testing
