#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "mpsystem/base/life.h"
#include "mpsystem/os/event_loop.h"
#include "mpsystem/os/tcp.h"
#include "mpsystem/transports/tcp/line.h"
#include "mpsystem/transports/tcp/stream.h"

namespace mpsystem::tcp {

// How one PE reaches the others.
struct Directory {
  struct Entry {
    std::uint32_t host = 0;
    unsigned port = 0;
    Standing standing{};
  };

  Pe self = 0;
  std::vector<Entry> pes{};                           // [pe - 1]
  std::vector<std::vector<std::string>> addresses{};  // by host, the likeliest first
  Key key{};
  bool plaintext = false;
  Duration host_timeout{};  // zero for none
};

// Whoever judges the job. Any thread may call these.
struct Overseer {
  std::function<void(Pe peer, std::uint32_t incarnation, const os::FileDescriptor& socket)>
      note_link;
  // `peer` is 0 if it is not known who was calling.
  std::function<void(Pe peer, std::uint32_t incarnation, const std::string& cause)> note_failure;
};

// Makes a PE's links, on a thread of its own, so that neither end need be in a call. A line gets
// one connection: the PE that is called welcomes it with one byte, or hangs up. If both call at
// once, the call of the lower PE stands. It has no timer while no call is under way.
class Switchboard {
 public:
  struct Made {
    Line line;
    std::uint32_t incarnation = 0;
    std::unique_ptr<Stream> stream;
  };

  // Throws std::runtime_error.
  Switchboard(os::FileDescriptor listener, Directory directory, Overseer overseer);
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;
  ~Switchboard();

  // It keeps trying for the host timeout, and then tells the overseer.
  void dial(Line line);
  // It gives up the links to any earlier life of that PE. One that was made already is still
  // collected.
  void note_change(const Life& life);
  // Readable while there are links to collect, whoever began them.
  [[nodiscard]] const os::FileDescriptor& bell() const { return made_bell_.file(); }
  // `take` must not dial. If it throws, that link stays.
  void collect(const std::function<void(Made&)>& take);

 private:
  // A connection that is not yet a link.
  struct Call {
    std::unique_ptr<Stream> stream;
    std::optional<os::Watch> watch;  // none while it waits for this PE to hear of its caller
    std::optional<Line> to;          // none if it is coming in
    std::string address{};           // of one that is going out
    bool is_proven = false;          // by the handshake
    Duration age{};                  // of one that is going out, since its silence was checked
    os::Silence silence{};
  };
  using Calls = std::list<Call>;

  struct Dialling {
    Duration unanswered{};
    std::map<std::string, std::string> failures{};  // by address
  };

  void run();
  void request(std::function<void()> action);
  void take_requests();
  void begin_dialling(Line line);
  void change(const Life& life);
  [[nodiscard]] const Standing& standing_of(Pe pe) const { return directory_.pes[pe - 1].standing; }
  void try_addresses(Line line, std::size_t most);
  void answer();
  void add_call(os::FileDescriptor socket, std::optional<Line> to, const std::string& address);
  void advance(Calls::iterator call);
  void admit(Calls::iterator call);
  void hand_over(Calls::iterator call, Line line);
  void drop(Calls::iterator call);
  void drop_oldest_caller();
  void tick();
  bool has_expired(Call& call);
  void go_on_dialling(Line line, Dialling& dialling);
  [[nodiscard]] Duration patience() const;

  Overseer overseer_;

  // The thread's own.
  os::FileDescriptor listener_;
  Directory directory_;
  Tls tls_;
  os::EventLoop loop_;
  std::optional<os::Watch> listener_watch_;
  os::Timer ticker_{loop_, [this] { tick(); }};
  Calls calls_;  // oldest first
  std::size_t callers_ = 0;
  Duration deaf_for_{};  // for want of descriptors or memory
  std::map<Line, Dialling> dialling_;
  std::vector<bool> is_linked_;  // by Line::index

  std::mutex mutex_;  // for the next two
  std::vector<std::function<void()>> requests_;
  std::vector<Made> made_;
  std::atomic<bool> stopping_ = false;
  os::Doorbell request_bell_;
  os::Doorbell made_bell_;
  std::thread thread_;
};

}  // namespace mpsystem::tcp
