#pragma once

#include <map>
#include "mpsystem/launcher/protocol.h"
#include "tools/mprun/connection.h"

namespace mpsystem::mprun {

// An agent's part in jobs of the tcp backend, and in those that survive. It carries the values that
// its PE exchanges with the others, and watches that PE's links for silence, which a PE that
// computes or sleeps cannot do.
class ExchangeRelay {
 public:
  ExchangeRelay(EventLoop& loop, Connection& mprun, std::string seat,
                const os::FileDescriptor& host_memory, std::function<void()> on_hang_up);

  // The PE has ended. It passes on what that had said, and closes its links.
  void finish();
  // The PE begins its next job.
  void adopt(os::FileDescriptor socket);
  // Jobs are numbered from 0, and this one may be still to come.
  void deliver(std::size_t job, int writer, const std::string& piece);

 private:
  struct PeersLink {
    int peer = 0;
    int incarnation = 0;
    os::FileDescriptor socket;
    os::Silence silence{};
  };

  struct Job {
    os::FileDescriptor socket;
    std::optional<Watch> watch;
    std::deque<std::string> unsent;
    std::vector<PeersLink> links;
  };

  void serve(std::size_t number);
  void add_link(Job& job, PeersLink link);
  static void flush(Job& job);
  void check_for_silence();

  EventLoop& loop_;
  Connection& mprun_;
  std::string seat_;
  const os::FileDescriptor& host_memory_;  // empty unless the job may survive
  std::function<void()> on_hang_up_;
  Duration host_timeout_;
  std::map<std::size_t, Job> jobs_;
  std::size_t jobs_begun_ = 0;
  std::optional<Ticker> ticker_;  // from the first link on
};

}  // namespace mpsystem::mprun
