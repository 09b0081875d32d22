#pragma once

#include <memory>
#include <vector>

#include "mpsystem/transports/burst.h"
#include "mpsystem/transports/tcp/inflow.h"
#include "mpsystem/transports/tcp/outflow.h"
#include "mpsystem/transports/tcp/switchboard.h"

namespace mpsystem::tcp {

// One lane between this PE and one peer, both ways.
struct Link {
  Link(Port& port, Pe self, Line its_line, std::size_t window)
      : line(its_line), in(port, self, its_line, window, spent), out(port) {}

  Line line;
  std::unique_ptr<Stream> stream;  // once it has been made
  std::size_t spent = 0;           // as for Inflow
  Inflow in;
  Outflow out;
  Burst burst;
  // How many system messages have been sent to the peer. On the data link, as of its last fence.
  std::uint32_t system_messages = 0;
  bool is_held = false;      // listed as holding back a burst
  bool is_busy = false;      // listed as having something to write
  bool is_readable = false;  // listed as having something to read
  bool is_watched = false;   // its socket is in the epoll, under Line::index
  bool is_lost = false;
};

// Makes each link on first use, so that a peer that is never addressed costs no buffer or socket.
class Links {
 public:
  // In the epoll, when `collect` has work.
  static constexpr std::uint64_t switchboard_id = 0;

  Links(os::FileDescriptor listener, Directory directory, const Overseer& overseer,
        const os::Epoll& epoll, Port& port);
  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links();

  [[nodiscard]] const PerLane<std::size_t>& windows() const { return windows_; }
  [[nodiscard]] std::size_t most() const { return all_.size(); }
  [[nodiscard]] Link* find(Line line) const { return all_[line.index()].get(); }
  Link& to(Line line) { return find(line) != nullptr ? *find(line) : begin(line); }

  // Gives their streams to the links that have been made. Epoll then reports each. It may throw
  // Shortage.
  void collect();
  void watch(Link& link, bool watched) const;
  // Destroys the links to any earlier life of that PE.
  void note_change(const Life& life);

  // After using a stream. It tells the overseer of a failure, once.
  void check(Link& link) const {
    if (link.stream && !link.stream->failure().empty() && !link.is_lost) lose(link);
  }
  // A peer closes its links at the end of quit, which it cannot reach before this PE has said this.
  void expect_closing() { expects_closing_ = true; }

  void survey(Survey& into) const;

 private:
  Link& begin(Line line);
  Link& add(Line line);
  void lose(Link& link) const;
  static std::vector<Standing> standings_in(const Directory& directory);

  Port& port_;
  const os::Epoll& epoll_;
  Overseer overseer_;
  Pe self_;
  PerLane<std::size_t> windows_;
  std::vector<std::unique_ptr<Link>> all_;
  std::vector<Standing> standings_;  // [pe - 1]
  Switchboard switchboard_;
  bool expects_closing_ = false;
};

}  // namespace mpsystem::tcp
