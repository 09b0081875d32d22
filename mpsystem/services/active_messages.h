// Tiny messages that run a handler where they arrive. They travel in batches, one for each
// destination.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "mpsystem/services/dispatcher.h"
#include "mpsystem/services/values.h"

namespace mpsystem {

inline constexpr std::size_t max_active_message_size = 4096;

enum class Routing : std::uint8_t {
  direct,     // a buffer for each PE addressed
  two_level,  // across hosts, then within one: a buffer for each host and each PE of this host
};

// Names a handler on every PE. Its messages are a T, or have any length if T is Bytes.
template <Plain T>
class Handler {
  friend class ActiveMessages;

  std::uint16_t number_ = 0;  // 0 until add_handler gives it one
};

namespace detail {

// A run is a row of messages of one size for one handler on one PE. Each takes at least a byte, so
// the length of a run says how many it holds.
constexpr std::size_t stride_in_run(std::size_t size) { return std::max<std::size_t>(size, 1); }

constexpr std::uint64_t run_key(Pe to, std::uint16_t handler, std::size_t size) {
  return std::uint64_t{to} << 32U | std::uint64_t{handler} << 16U | size;
}

// The end of a batch, where send appends.
struct OpenRun {
  std::uint64_t key = 0;  // 0 if there is none
  std::byte* next = nullptr;
  std::byte* limit = nullptr;
};

using RunHandler = std::function<void(Pe from, Bytes run, std::size_t message_size)>;

}  // namespace detail

// A job has one of these at a time, on every PE. Handlers run one at a time, inside send, poll and
// quiesce, and see one PE's messages in the order sent. They may send. If one throws, the exception
// passes to the caller and the object can no longer be used.
class MPSYSTEM_API ActiveMessages {
 public:
  explicit ActiveMessages(Dispatcher& job, Routing routing = Routing::direct);
  ActiveMessages(const ActiveMessages&) = delete;
  ActiveMessages& operator=(const ActiveMessages&) = delete;
  // Drops what has not been sent: quiesce first.
  ~ActiveMessages();

  // `handle` is called as handle(Pe from, T message). Every PE adds the same handlers in the same
  // order, before its first send, poll or quiesce, or straight after a quiesce.
  template <Plain T, typename Function>
  [[nodiscard]] Handler<T> add_handler(Function handle) {
    constexpr bool any_size = std::is_same_v<T, Bytes>;
    static_assert(sizeof(T) <= max_active_message_size);
    Handler<T> handler;
    handler.number_ = add_run_handler(
        any_size ? 0 : sizeof(T),
        [each = std::move(handle)](Pe from, Bytes run, std::size_t size) mutable {
          for (std::size_t at = 0; at < run.size(); at += detail::stride_in_run(size)) {
            if constexpr (any_size) {
              each(from, run.subspan(at, size));
            } else {
              each(from, detail::load<T>(&run[at]));
            }
          }
        });
    return handler;
  }

  // Adds a message to a batch. A full batch leaves at once, waiting for room if it must.
  template <Plain T>
  void send(Pe to, Handler<T> handler, std::type_identity_t<T> message) {
    if constexpr (std::is_same_v<T, Bytes>) {
      std::ranges::copy(message, append(to, handler.number_, message.size()));
    } else {
      detail::store(append(to, handler.number_, sizeof(T)), message);
    }
  }

  // Handles messages that have arrived, then sends every batch, full or not.
  void poll();

  // From now on, arriving messages end the job's wait with Event::woken, and so make its descriptor
  // readable. Call poll then.
  void end_waits();

  // A collective. Returns when every message sent before it, and all that those caused, has been
  // handled. What a PE sends after its quiesce is not handled during anyone's.
  void quiesce();

 private:
  class Batcher;

  std::byte* append(Pe to, std::uint16_t handler, std::size_t size) {
    const std::size_t stride = detail::stride_in_run(size);
    detail::OpenRun* run = to < runs_.size() ? runs_[to] : nullptr;
    if (run == nullptr || size > max_active_message_size ||
        run->key != detail::run_key(to, handler, size) ||
        static_cast<std::size_t>(run->limit - run->next) < stride) [[unlikely]] {
      run = &open_run(to, handler, size);
    }
    return std::exchange(run->next, run->next + stride);
  }

  // A `message_size` of 0 means any.
  std::uint16_t add_run_handler(std::size_t message_size, detail::RunHandler handle);
  detail::OpenRun& open_run(Pe to, std::uint16_t handler, std::size_t size);

  std::unique_ptr<Batcher> batcher_;
  std::vector<detail::OpenRun*> runs_;  // by destination; null until it is first addressed
};

}  // namespace mpsystem
