#pragma once

#include "mpsystem/backends/surviving/judge.h"
#include "mpsystem/backends/tcp/network.h"
#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"
#include "mpsystem/os/cores.h"
#include "mpsystem/os/memory.h"
#include "mpsystem/transports/shm/segment.h"

namespace mpsystem::surviving {

// The local or the tcp backend, under mprun --survive. No step of start or quit needs a worker:
// mprun says who is in the job, and the main PE waits for each worker only until that is lost.
// joining.cc has start, and leaving.cc quit.
class SurvivingBackend final : public Backend {
 public:
  explicit SurvivingBackend(Settings settings) : settings_(std::move(settings)) {}

  Membership join(Port& port, Pacing& pacing) override;

  void close_to_new_lives() override { tell_judge(launcher::census::Word::close); }
  [[nodiscard]] bool is_closed_to_new_lives() const override { return judge_->is_closed(); }
  void begin_tally(std::span<const Tally> for_each_pe) override;
  std::optional<Tally> test_tally() override;
  [[nodiscard]] std::span<const std::uint64_t> tally_by_sender() const override {
    return expected_;
  }
  [[nodiscard]] bool notifies_of_tally() const override { return true; }
  void gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) override;
  void leave() override;
  [[nodiscard]] bool is_process() const override { return true; }

 private:
  // So many frames went to or came from `pe`.
  struct LinkCount {
    std::uint64_t pe = 0;
    std::uint64_t frames = 0;
  };

  void enlist();
  void map_memory();
  [[noreturn]] void refuse(const std::string& problem) const;
  void tell_judge(launcher::census::Word word, std::string_view rest = {}) const;
  [[nodiscard]] JobInfo describe_job() const;
  [[nodiscard]] HostLoad load() const;
  [[nodiscard]] tcp::Directory directory() const;
  [[nodiscard]] os::Cores* cores() const { return reinterpret_cast<os::Cores*>(memory_.data()); }

  void add_counts(Pe sender, std::span<const LinkCount> sent);
  Tally expect(std::span<const LinkCount> counts);
  std::optional<Judge::Value> await_value(Pe writer);

  Settings settings_;
  Pe self_ = 0;
  Pe pe_count_ = 0;
  std::optional<tcp::Exchange> exchange_;
  // The cores of each of the host's PEs, and then their segment. It is mapped for as long as the
  // Backend lives, since wake may notify its event count even after quit.
  os::Mapping memory_;
  std::optional<shm::Segment> segment_;
  EventCount* event_count_ = nullptr;
  std::optional<tcp::Network> network_;
  std::optional<Judge> judge_;

  std::vector<std::uint64_t> expected_;  // by PE number
  // On the main PE: what each PE is to expect, by PE number. The first of each is the status.
  std::vector<std::vector<LinkCount>> tallies_;
  Pe tallied_ = main_pe;  // the PEs up to this one are in them
};

}  // namespace mpsystem::surviving
