#pragma once

#include <cstring>

#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"
#include "mpsystem/error.h"

namespace mpsystem {

// A job of processes that can leave values for each other, as a Bootstrap does. The collectives of
// start and quit each pass through one PE, so their cost is a few values for each.
class StarBackend : public Backend {
 public:
  void begin_tally(std::span<const Tally> for_each_pe) final;
  std::optional<Tally> test_tally() final;
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) final;
  [[nodiscard]] bool is_process() const final { return true; }

 protected:
  using Value = std::vector<std::byte>;
  using Meanwhile = std::function<void()>;

  explicit StarBackend(Settings settings) : settings_(std::move(settings)) {}

  // As Bootstrap's.
  virtual void publish(int reader, Bytes value) = 0;
  virtual std::optional<Value> look_up(int writer) = 0;
  // Returns when a value may have come, or by `limit`. A wait has lasted for `waited` so far.
  virtual void pause(Duration waited, Duration limit) = 0;

  // The first step. It throws the first problem with the settings on every PE, after leave.
  // `size_hint` is as for Settings::problem_in.
  JobInfo meet(int rank, int size, const std::string& size_hint);

  // From here on, a process is known by its PE number.
  [[nodiscard]] const std::vector<int>& ranks() const { return ranks_; }
  Value broadcast_from_main(Bytes value) { return broadcast(value, ranks_.front()); }
  std::vector<Value> all_gather(Bytes own, const Meanwhile& meanwhile = {});
  template <typename T>
  std::vector<T> all_gather_of(const T& own) {
    std::vector<T> all(ranks_.size());
    all_gather_into(bytes_of(own), all.data(), {});
    return all;
  }
  void all_gather_into(Bytes own, void* all, const Meanwhile& meanwhile);

  template <typename T>
  static Bytes bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
  }
  static Bytes bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }
  static std::string text_in(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  // Takes one off the front.
  template <typename T>
  T take(Bytes& bytes) const {
    T value;
    std::memcpy(&value, take(bytes, sizeof value).data(), sizeof value);
    return value;
  }

  Settings settings_;

 private:
  Bytes take(Bytes& bytes, std::size_t count) const;
  Value await_value(int writer, const Meanwhile& meanwhile = {});
  Value broadcast(Bytes value, int root, const Meanwhile& meanwhile = {});
  std::vector<Value> all_gather_by_rank(Bytes own, const Meanwhile& meanwhile);

  int rank_ = 0;
  Pe self_ = 0;
  std::vector<int> ranks_;  // [pe - 1]

  // On the main PE.
  std::vector<Tally> sums_;
  Pe tallied_ = main_pe;  // the PEs up to this one are in them
};

}  // namespace mpsystem
