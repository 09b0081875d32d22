#pragma once

#include <list>
#include <memory>
#include "tools/mprun/connection.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {

// mprun's connections to the agents, by PE. It lets in only those who know the key.
class Agents {
 public:
  struct Handlers {
    std::function<void(Pe)> on_arrival;
    std::function<void(Pe, Kind, Message&)> on_message;
    std::function<void(Pe)> on_lost;
  };

  Agents(EventLoop& loop, Listeners listeners, Pe pe_count, int main_rank, Handlers handlers);

  [[nodiscard]] Pe pe_count() const { return static_cast<Pe>(agents_.size()); }
  [[nodiscard]] bool all_arrived() const { return arrived_ == pe_count(); }
  [[nodiscard]] bool is_connected(Pe pe) const;
  // Whether it shares mprun's host and can be given descriptors.
  [[nodiscard]] bool is_near(Pe pe) const { return agents_[pe - 1].near; }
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
    bool by_unix_socket = false;
    Pe pe = 0;  // once it has been let in
  };

  struct Agent {
    std::unique_ptr<Caller> caller;
    std::string host;
    bool near = false;
  };

  void add_caller(os::FileDescriptor socket, bool by_unix_socket);
  void admit(Caller& caller, Kind kind, Message& hello);
  void stop_listening();

  EventLoop& loop_;
  Listeners listeners_;
  std::optional<Watch> local_watch_;
  std::optional<Watch> network_watch_;
  int main_rank_;
  Handlers handlers_;
  std::list<std::unique_ptr<Caller>> strangers_;  // oldest first
  std::vector<Agent> agents_;
  Pe arrived_ = 0;
};

}  // namespace mpsystem::mprun
