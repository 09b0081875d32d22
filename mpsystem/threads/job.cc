#include "mpsystem/threads/job.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>

#include "mpsystem/core/cores.h"
#include "mpsystem/error.h"
#include "mpsystem/shm/memory.h"
#include "mpsystem/shm/transport.h"

namespace mpsystem::threads {
namespace {

// What the PEs have in common. It lives until the last of them is destroyed.
struct Commons {
  Commons(Pe pe_count, const Settings& settings)
      : segment(pe_count, settings.ring_size),
        memory(shm::Memory::anonymous(segment.size())),
        cores(Cores::of_this_thread().count()),
        direct_size(settings.direct_size),
        tallies(pe_count),
        blobs(pe_count) {
    segment.place_at(memory.data());
  }

  shm::Segment segment;
  shm::Memory memory;
  std::size_t cores;
  std::optional<std::size_t> direct_size;

  std::mutex mutex;  // for all below
  std::vector<Tally> tallies;
  Pe tallied = 0;
  std::vector<std::deque<std::vector<std::byte>>> blobs;
  std::condition_variable blob_added;
};

class ThreadJob final : public Job {
 public:
  ThreadJob(std::shared_ptr<Commons> commons, Pe self, Pe pe_count)
      : commons_(std::move(commons)), self_(self), pe_count_(pe_count) {}

  Membership join(Context& context) override {
    Membership membership;
    JobInfo& info = membership.info;
    info.this_pe = self_;
    info.pe_count = pe_count_;
    info.hosts.assign(pe_count_, 0);
    info.backend = "threads";
    info.shared_memory = true;
    const shm::Segment& segment = commons_->segment;
    context.pacing = Pacing::on(
        segment.mailbox(self_ - 1).bell,
        {pe_count_, commons_->cores, std::bind_front(&shm::Segment::at_most_awake, segment)},
        false);
    membership.transports.push_back(
        shm::make_transport(segment, context, info, commons_->direct_size));
    return membership;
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

std::vector<std::unique_ptr<Job>> make_jobs(Pe pe_count, const Settings& settings) {
  if (pe_count < 1 || pe_count > shm::max_slots) {
    throw Error(0, "the threads backend runs 1 to " + std::to_string(shm::max_slots) +
                       " PEs, not " + std::to_string(pe_count));
  }
  const auto commons = std::make_shared<Commons>(pe_count, settings);
  std::vector<std::unique_ptr<Job>> jobs;
  for (Pe pe = main_pe; pe <= pe_count; ++pe) {
    jobs.push_back(std::make_unique<ThreadJob>(commons, pe, pe_count));
  }
  return jobs;
}

}  // namespace mpsystem::threads
