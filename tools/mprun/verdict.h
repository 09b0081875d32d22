#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include "tools/mprun/message.h"

namespace mpsystem::mprun {

// Judges the job by how its PEs end. Left to itself, mpirun hangs when a PE dies before MPI_Init,
// ORs statuses together, and may return 0 for a failure.
class Verdict {
 public:
  // A PE that fails outside the job may have siblings that are about to print why.
  static constexpr Duration time_to_explain = std::chrono::seconds(2);

  struct Actions {
    std::function<void(const std::string&)> say;
    std::function<void(Duration delay)> end_job;
  };

  Verdict(Pe pe_count, Actions actions) : actions_(std::move(actions)), joins_(pe_count) {}

  void note_join(Pe pe);
  // These two are for a job that survives, which counts once however many lives a PE has. The
  // second is for a worker that will have no more.
  void note_enlistment(Pe pe);
  void excuse(Pe pe, const std::string& name);
  void note_ending(Pe pe, const std::string& name, const Exit& ending);
  // The first cause stands, and what follows from it is not reported. An empty one is not said.
  void fail(int status, const std::string& cause, Duration delay = {});
  // It is named even after a failure, of which it may well be the cause.
  void note_silent_host(const std::string& host, Duration timeout);
  // Something has ended PEs, and mpirun's status will say what.
  void leave_to_mpirun();
  // For a failure that comes after the job.
  void spoil(const std::string& cause);

  [[nodiscard]] bool is_forced() const { return state_ != State::running; }
  [[nodiscard]] bool is_explained() const { return state_ == State::failed; }
  [[nodiscard]] bool has_lost_host() const { return !silent_hosts_.empty(); }

  // Says what remains to be said, and returns mprun's status.
  int conclude(std::optional<int> mpirun_status);

 private:
  enum class State : std::uint8_t { running, failed, left_to_mpirun };

  void note_exit_after_quit(Pe pe, const std::string& name, const Exit& ending);
  void note_leaver(Pe pe, const std::string& name);
  void look_for_early_leaver();

  Actions actions_;
  State state_ = State::running;
  int status_ = 0;
  Pe ended_ = 0;
  std::string epilogue_;  // explains a status that is not the main PE's
  std::set<std::string> silent_hosts_;

  // A process may run several jobs in turn.
  std::vector<unsigned> joins_;
  unsigned most_joins_ = 0;
  std::optional<std::pair<unsigned, std::string>> first_leaver_;  // its joins and its name
};

std::string describe(const Exit& ending);
std::string describe_silence(Duration host_timeout);

}  // namespace mpsystem::mprun
