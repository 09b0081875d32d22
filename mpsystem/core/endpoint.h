#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "mpsystem/core/exit_hook.h"
#include "mpsystem/core/job.h"
#include "mpsystem/core/traffic.h"
#include "mpsystem/core/watchdog.h"
#include "mpsystem/mpsystem.h"

namespace mpsystem {

// The MPSystem of every built-in backend. It checks each call's order and arguments and hands the
// work to Traffic and Shutdown; the backends differ only in their Job.
class Endpoint final : public MPSystem {
 public:
  // A `quit_timeout` of zero means none.
  Endpoint(std::unique_ptr<Job> job, const Options& options, Duration quit_timeout);
  ~Endpoint() override;

  void start() override;
  void sync() override;
  bool try_send(Pe to, Opcode opcode, Bytes payload) override;
  void send(Pe to, Opcode opcode, Bytes payload) override;
  Envelope recv(Buffer into) override;
  std::optional<Envelope> probe() override;
  Event wait(Duration limit) override;
  void wake() noexcept override;
  void flush() override;
  int quit(int error) override { return leave(error, false); }
  int quit_together() override { return leave(0, true); }
  void gather_at_quit(Gather gather) override;
  [[nodiscard]] const JobInfo& info() const override;
  [[nodiscard]] Counters counters() const override;

 private:
  enum class State : std::uint8_t { created, started, running, in_call, finished };
  class Call;

  // What a forked child must leave alone, since it belongs to the parent.
  struct Parts {
    std::unique_ptr<Job> job;
    Context context{};
    std::optional<Traffic> traffic{};
    std::optional<Watchdog> watchdog{};
  };

  [[noreturn]] void reject_call(const char* name) const;
  [[noreturn]] void reject_send(Pe to, Opcode opcode, std::size_t size) const;
  [[nodiscard]] Lane lane_for(Pe to, Opcode opcode, std::size_t size) const;
  std::optional<Envelope> probe_in_full();
  int leave(int error, bool together);
  void abandon(int error, const char* how);
  [[nodiscard]] bool forked() const;

  std::atomic<State> state_ = State::created;  // atomic for signal handlers; threads take turns
  std::unique_ptr<Parts> parts_;
  JobInfo info_;
  std::array<Lane, opcode_count> lanes_{};  // by opcode
  Duration quit_timeout_;
  std::vector<Gather> gathers_;
  std::optional<ExitHook> exit_hook_;
  std::optional<std::uint64_t> frames_before_quit_;
  pid_t process_;
  int status_ = 0;

  // Shared with whoever calls wake.
  std::atomic<bool> woken_ = false;
  std::atomic<Bell*> bell_ = nullptr;
};

}  // namespace mpsystem
