#include "mpsystem/backends/threads/backend.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>

#include "mpsystem/backends/one_host.h"
#include "mpsystem/error.h"
#include "mpsystem/os/cores.h"
#include "mpsystem/os/memory.h"

namespace mpsystem::threads {
namespace {

// What the PEs have in common. It lives until the last of them is destroyed.
struct Commons {
  Commons(Pe pe_count, const Settings& settings)
      : segment(pe_count, settings.ring_size),
        memory(os::Mapping::anonymous(segment.size())),
        cores(os::Cores::of_this_thread().count()),
        direct_size(settings.direct_size),
        tallies(pe_count),
        blobs(pe_count) {
    segment.place_at(memory.data());
  }

  shm::Segment segment;
  os::Mapping memory;
  std::size_t cores;
  std::optional<std::size_t> direct_size;

  std::mutex mutex;  // for all below
  std::vector<Tally> tallies;
  Pe tallied = 0;
  std::vector<std::deque<std::vector<std::byte>>> blobs;
  std::condition_variable blob_added;
};

class ThreadBackend final : public Backend {
 public:
  ThreadBackend(std::shared_ptr<Commons> commons, Pe self, Pe pe_count)
      : commons_(std::move(commons)), self_(self), pe_count_(pe_count) {}

  Membership join(Port& port, Pacing& pacing) override {
    return one_host_membership("threads", self_, commons_->segment, commons_->cores,
                               commons_->direct_size, port, pacing);
  }

  void begin_tally(std::span<const Tally> for_each_pe) override {
    const std::lock_guard lock(commons_->mutex);
    for (std::size_t index = 0; index < pe_count_; ++index) {
      commons_->tallies[index].frames += for_each_pe[index].frames;
      commons_->tallies[index].status += for_each_pe[index].status;
    }
    ++commons_->tallied;
  }

  std::optional<Tally> test_tally() override {
    const std::lock_guard lock(commons_->mutex);
    if (commons_->tallied < pe_count_) return std::nullopt;
    return commons_->tallies[self_ - 1];
  }

  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) override {
    {
      const std::lock_guard lock(commons_->mutex);
      commons_->blobs[self_ - 1].emplace_back(blob.begin(), blob.end());
    }
    commons_->blob_added.notify_one();
    if (self_ != main_pe) return;
    for (Pe pe = main_pe; pe <= pe_count_; ++pe) consume(pe, await_blob(pe));
  }

  void leave() override {}

 private:
  std::vector<std::byte> await_blob(Pe pe) {
    std::unique_lock lock(commons_->mutex);
    auto& blobs = commons_->blobs[pe - 1];
    commons_->blob_added.wait(lock, [&] { return !blobs.empty(); });
    std::vector<std::byte> blob = std::move(blobs.front());
    blobs.pop_front();
    return blob;
  }

  std::shared_ptr<Commons> commons_;
  Pe self_;
  Pe pe_count_;
};

}  // namespace

std::vector<std::unique_ptr<Backend>> make_backends(Pe pe_count, const Settings& settings) {
  if (pe_count < 1 || pe_count > shm::max_slots) {
    throw Error(0, "the threads backend runs 1 to " + std::to_string(shm::max_slots) +
                       " PEs, not " + std::to_string(pe_count));
  }
  const auto commons = std::make_shared<Commons>(pe_count, settings);
  std::vector<std::unique_ptr<Backend>> backends;
  for (Pe pe = main_pe; pe <= pe_count; ++pe) {
    backends.push_back(std::make_unique<ThreadBackend>(commons, pe, pe_count));
  }
  return backends;
}

}  // namespace mpsystem::threads
