#pragma once

#include <list>
#include "mpsystem/launcher/protocol.h"
#include "mpsystem/observe/log.h"
#include "tools/mprun/exchange_relay.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

// An agent's end of mpsystem/launcher/protocol.h.
class LibraryConnection {
 public:
  static constexpr const char* no_answer = "does not answer";

  // `on_stuck` is called when the PE will never end by itself: with the status of a quit that has
  // failed, if it has still not exited at the deadline, or with 0 after abandon_quit or once it has
  // dropped out of a job that survives.
  LibraryConnection(EventLoop& loop, Connection& mprun, int rank, const Launch& launch,
                    const os::FileDescriptor& host_memory,
                    std::function<void(int status)> on_stuck);

  void add_variables(Environment& environment) const;
  // Takes in all that the PE has said.
  void catch_up();

  [[nodiscard]] Phase phase() const { return phase_; }
  // Whether it is in a job that survives.
  [[nodiscard]] bool is_enlisted() const { return is_enlisted_; }
  // The process that has joined the job, which a script or a tool may have started. 0 if none has.
  [[nodiscard]] pid_t process() const;
  // The last process to report. It is known sooner, but may have gone. 0 if none has.
  [[nodiscard]] pid_t reporter() const { return reporter_; }
  [[nodiscard]] std::optional<observe::Log>& log() { return log_; }

  // As ExchangeRelay::finish.
  void finish();
  // On the tcp backend, or under --survive.
  ExchangeRelay& exchange() { return exchange_.value(); }
  void pass_memory(const os::FileDescriptor& file);
  void extend_deadline(Duration by);
  // From now on, the PE is stuck if it stays in start or in quit.
  void abandon_quit();
  // `on_answer` is called once, even if the library does not answer.
  void ask_status(std::function<void(const std::string&)> on_answer);

 private:
  struct Client {
    os::FileDescriptor socket;
    std::optional<Watch> watch;
    std::string purpose;
    pid_t process = 0;
    int answers_in_quit = 0;  // since abandon_quit
  };

  void read_reports();
  void note_report(std::string_view line);
  void accept_clients();
  void serve(std::list<Client>::iterator client);
  [[nodiscard]] const Client* find(std::string_view purpose) const;
  void answer(const std::string& text);
  void note_failed_quit(const Client& monitor, const std::string& status);
  void check_exit();
  void answer_on_survival(const Client& client);
  void watch_enlisted_process();
  void expect_exit();
  void check_dropout();

  EventLoop& loop_;
  Connection& mprun_;
  std::string place_;  // "RANK COUNT MAIN_RANK"
  Pipe reports_;
  Watch reports_watch_;
  std::string socket_name_ = "mprun-pe-" + os::random_name();
  os::FileDescriptor listener_;
  Watch listener_watch_;
  std::list<Client> clients_;
  std::optional<ExchangeRelay> exchange_;

  Phase phase_ = Phase::outside;
  bool offers_survival_;
  bool is_worker_;
  bool is_enlisted_ = false;
  os::FileDescriptor enlisted_process_;
  std::optional<Watch> enlisted_watch_;
  Duration phase_began_;
  pid_t reporter_ = 0;
  std::optional<observe::Log> log_;
  std::function<void(const std::string&)> on_answer_;
  Timer answer_timer_;

  std::function<void(int)> on_stuck_;
  Duration quit_timeout_;
  pid_t failed_process_ = 0;
  int failed_status_ = 0;
  Timer exit_timer_;
  bool quit_abandoned_ = false;
  int checks_in_start_ = 0;  // since then
  Timer quit_timer_;
  Timer dropout_timer_;
};

}  // namespace mpsystem::mprun
