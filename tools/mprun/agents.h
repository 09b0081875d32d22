#pragma once

#include <list>
#include <memory>
#include <set>
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {

// mprun's connections to the agents, by PE. It tells a caller nothing until it knows the caller's
// user, or mpirun has brought a note of the caller's key.
class Agents {
 public:
  struct Handlers {
    std::function<void(Pe)> on_arrival;
    std::function<void(Pe, Kind, Message&)> on_message;
    std::function<void(Pe, int error)> on_lost;
  };

  Agents(EventLoop& loop, Listeners listeners, Pe pe_count, int main_rank, Handlers handlers);

  void trust(const std::string& fingerprint);
  // For a job whose agents may be started again. Call it before any has arrived.
  void keep_listening() { keeps_listening_ = true; }
  // It lets in one agent for that PE: the one from this attempt, or none.
  void expect(Pe pe, std::optional<unsigned> attempt) { agents_[pe - 1].expected = attempt; }

  [[nodiscard]] Pe pe_count() const { return static_cast<Pe>(agents_.size()); }
  [[nodiscard]] bool all_arrived() const { return arrived_ == pe_count(); }
  [[nodiscard]] bool has_arrived(Pe pe) const { return agents_[pe - 1].caller != nullptr; }
  [[nodiscard]] bool is_connected(Pe pe) const;
  // Whether it shares mprun's host and can be given descriptors.
  [[nodiscard]] bool is_near(Pe pe) const { return agents_[pe - 1].near; }
  [[nodiscard]] const Hello& hello_of(Pe pe) const { return agents_[pe - 1].hello; }
  // "PE 2 on node", as far as that is known.
  [[nodiscard]] std::string name_of(Pe pe) const;
  [[nodiscard]] bool flushed() const;

  // To those that are connected.
  void send(Pe pe, const Message& message, int file = -1);
  void broadcast(const Message& message);

  void dismiss(Pe pe);
  // And lets no more in.
  void dismiss_all();

 private:
  struct Caller {
    std::optional<Connection> connection;
    std::optional<Message> hello;  // until it is known who sent it
    std::string fingerprint;       // empty on a Unix socket
    Pe pe = 0;                     // once it has been let in
  };

  struct Agent {
    std::unique_ptr<Caller> caller;
    Hello hello;
    bool near = false;
    std::optional<unsigned> expected = 0;
  };

  void accept(Link (Listeners::*from)() const);
  void add_caller(Link link);
  void note_hello(Caller& caller, Kind kind, Message& hello);
  void admit(Caller& caller);
  void stop_listening();
  void check_for_silence();

  EventLoop& loop_;
  Listeners listeners_;
  std::optional<Watch> local_watch_;
  std::optional<Watch> network_watch_;
  int main_rank_;
  Handlers handlers_;
  std::set<std::string> trusted_;
  std::list<std::unique_ptr<Caller>> strangers_;  // oldest first
  std::vector<Agent> agents_;
  Pe arrived_ = 0;
  bool keeps_listening_ = false;
  Ticker silence_ticker_;
};

}  // namespace mpsystem::mprun
