#include "mpsystem/backends/threads/backend.h"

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
        meetings_memory(os::Mapping::anonymous(Meeting::size_for(static_cast<int>(pe_count)))),
        direct_size(settings.direct_size) {
    segment.place_at(memory.data());
  }

  shm::Segment segment;
  os::Mapping memory;
  os::Mapping meetings_memory;
  std::size_t cores = os::Cores::of_this_thread().count();
  std::optional<std::size_t> direct_size;
};

class ThreadBackend final : public OneHostBackend {
 public:
  ThreadBackend(std::shared_ptr<Commons> commons, Pe self, Pe pe_count)
      : commons_(std::move(commons)) {
    self_ = self;
    meeting_.emplace(commons_->meetings_memory.data(), static_cast<int>(self - 1),
                     static_cast<int>(pe_count));
  }

  Membership join(Port& port, Pacing& pacing) override {
    return join_segment("threads", commons_->segment, commons_->cores, commons_->direct_size, port,
                        pacing);
  }
  void leave() override {}

 private:
  std::shared_ptr<Commons> commons_;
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
