// A backend whose messages travel through Unix sockets, between the PEs of one host. Link it into a
// program, and run that with `mprun --backend sockets`. Its PEs meet through MPI, whose default
// error handler aborts, so those calls need no checks.
#include <mpi.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <list>
#include <system_error>
#include <utility>

#include "mpsystem/bootstrap.h"

namespace {

using namespace mpsystem;

template <typename Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

class Socket {
 public:
  explicit Socket(int fd) : fd_(checked(fd, "making a socket")) {}
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~Socket() {
    if (fd_ >= 0) close(fd_);
  }
  [[nodiscard]] int fd() const { return fd_; }

 private:
  int fd_;
};

// A message or a cue, on its way into a socket or out of one.
struct Frame {
  struct Header {
    std::uint32_t size = 0;
    Opcode opcode = 0;
    std::uint32_t is_cue = 0;
    Cue cue{};
  } header;
  Chunk payload{};
  std::size_t moved = 0;

  [[nodiscard]] std::size_t size() const { return sizeof header + header.size; }

  // Moves the next part by send or recv, and returns whether to go on. A part is short, as
  // the job's other threads wait meanwhile.
  bool move(auto call, const Socket& socket, Port& port) {
    if (moved == sizeof header && !payload) payload = port.allocate(header.size);
    const Buffer rest = moved < sizeof header
                            ? std::as_writable_bytes(std::span(&header, 1)).subspan(moved)
                            : Buffer(payload.data(), header.size).subspan(moved - sizeof header);
    const ssize_t count =
        call(socket.fd(), rest.data(), std::min<std::size_t>(rest.size(), 1 << 20),
             MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count == 0 || (count < 0 && errno == EAGAIN)) return false;  // 0 once the peer has left
    moved += static_cast<std::size_t>(checked(count, "send or recv"));
    port.note_progress();
    return moved == sizeof header || moved == size();
  }
};

// One lane between this PE and another. It holds what the kernel has no room for, and one frame on
// its way in. A reader that is slow thus fills the socket, and its sender finds no room.
struct Stream {
  Socket socket;
  std::deque<Frame> unsent{};
  std::uint64_t accepted = 0;  // these two in bytes, since the start
  std::uint64_t sent = 0;
  Frame arriving{};

  void advance(Port& port) {
    while (!unsent.empty() && unsent.front().move(send, socket, port)) {
      if (unsent.front().moved < unsent.front().size()) continue;
      sent += unsent.front().size();
      unsent.pop_front();
    }
  }

  // Returns whether a whole message is here.
  bool read(Pe peer, Port& port) {
    while (arriving.moved < arriving.size()) {
      if (!arriving.move(recv, socket, port)) return false;
      if (arriving.moved < arriving.size()) continue;
      port.count_arrived(peer);
      if (arriving.header.is_cue == 0) break;
      port.deliver({arriving.header.cue.kind, peer, arriving.header.cue.error});
      arriving = {};
    }
    return true;
  }
};

class SocketTransport final : public Transport {
 public:
  using Streams = PerLane<std::map<Pe, Stream>>;

  SocketTransport(Streams streams, Port& port) : streams_(std::move(streams)), port_(port) {}

  bool has_room(Pe to, Lane lane, std::size_t /*size*/) override {
    return streams_[lane].at(to).accepted - streams_[lane].at(to).sent < (64 << 10);
  }
  bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, bool /*may_wait*/) override {
    if (!has_room(to, lane, payload.size())) return false;
    Chunk copy = port_.allocate(payload.size());
    std::ranges::copy(payload, copy.data());
    write(to, lane, {{static_cast<std::uint32_t>(payload.size()), opcode}, std::move(copy)});
    return true;
  }
  bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size,
                  bool /*committed*/) override {
    if (!has_room(to, Lane::data, size)) return false;
    write(to, Lane::data, {{static_cast<std::uint32_t>(size), opcode}, std::move(chunk)});
    return true;
  }
  void send_cue(const Cue& cue) override {
    write(cue.peer, Lane::system, {{.is_cue = 1, .cue = cue}});
    port_.count_as_control();
  }

  bool advance() override {
    for (const Lane lane : all_lanes) {
      for (auto& [pe, stream] : streams_[lane]) stream.advance(port_);
    }
    return !flushed();
  }
  [[nodiscard]] bool flushed() const override {
    const auto is_empty = [](const auto& entry) { return entry.second.unsent.empty(); };
    return std::ranges::all_of(streams_.data, is_empty) &&
           std::ranges::all_of(streams_.system, is_empty);
  }
  std::function<bool()> flush_test(Pe to) override {
    const Stream& data = streams_.data.at(to);
    const Stream& system = streams_.system.at(to);
    return [&, goal = PerLane<std::uint64_t>{data.accepted, system.accepted}] {
      return data.sent >= goal.data && system.sent >= goal.system;
    };
  }

  const Offer* poll(PollRequest request) override {
    advance();
    // Data first, so that a system message that was sent before it is seen too.
    const bool has_data = find_offer(Lane::data, request.turn.data);
    return find_offer(Lane::system, request.turn.system) || has_data ? &offer_ : nullptr;
  }
  bool take(Lane lane, Pe sender, std::byte* into) override {
    const Frame frame = std::exchange(streams_[lane].at(sender).arriving, {});
    if (into != nullptr) std::copy_n(frame.payload.data(), frame.header.size, into);
    return true;
  }
  Chunk take_in_place(Pe sender) override {
    Frame& frame = streams_.data.at(sender).arriving;
    return frame.payload ? std::exchange(frame, {}).payload : Chunk();
  }

 private:
  void write(Pe to, Lane lane, Frame frame) {
    Stream& stream = streams_[lane].at(to);
    stream.accepted += stream.unsent.emplace_back(std::move(frame)).size();
    port_.count_sent(to);
    stream.advance(port_);
    if (!stream.unsent.empty()) port_.note_unsent();
  }

  bool find_offer(Lane lane, Pe turn) {
    auto next = streams_[lane].lower_bound(turn);
    for (std::size_t tried = 0; tried < streams_[lane].size(); ++tried, ++next) {
      if (next == streams_[lane].end()) next = streams_[lane].begin();
      auto& [peer, stream] = *next;
      if (!stream.read(peer, port_)) continue;
      offer_ = {{peer, stream.arriving.header.opcode, stream.arriving.header.size}, lane, this};
      return true;
    }
    return false;
  }

  Streams streams_;
  Port& port_;
  Offer offer_;
};

class SocketBootstrap final : public Bootstrap {
 public:
  SocketBootstrap() {
    MPI_Initialized(&was_initialised_);
    int level = 0;
    if (was_initialised_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_dup(MPI_COMM_WORLD, &all_);
    MPI_Comm_rank(all_, &rank_);
    MPI_Comm_size(all_, &size_);
  }
  ~SocketBootstrap() override {
    for (Published& each : published_) MPI_Wait(&each.request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&all_);
    if (was_initialised_ == 0) MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void publish(int reader, Bytes value) override {
    auto& [copy, request] = published_.emplace_back(Published{{value.begin(), value.end()}});
    MPI_Isend(copy.data(), static_cast<int>(copy.size()), MPI_BYTE, reader, 0, all_, &request);
  }
  std::optional<std::vector<std::byte>> look_up(int writer) override {
    MPI_Status status{};
    int found = 0;
    int size = 0;
    MPI_Iprobe(writer, 0, all_, &found, &status);
    if (found == 0) return std::nullopt;
    MPI_Get_count(&status, MPI_BYTE, &size);
    std::vector<std::byte> value(static_cast<std::size_t>(size));
    MPI_Recv(value.data(), size, MPI_BYTE, writer, 0, all_, MPI_STATUS_IGNORE);
    return value;
  }

  // Each pair of PEs in turn, in an order that all agree on.
  std::unique_ptr<Transport> connect(Pe self, std::span<const int> ranks, Port& port) override {
    SocketTransport::Streams streams;
    for (Pe pe = main_pe; pe <= ranks.size(); ++pe) {
      if (pe == self) continue;
      for (const Lane lane : all_lanes) {
        streams[lane].emplace(pe, Stream{pe < self ? call(ranks[pe - 1]) : answer(ranks[pe - 1])});
      }
    }
    return std::make_unique<SocketTransport>(std::move(streams), port);
  }

 private:
  struct Published {
    std::vector<std::byte> value;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static Socket new_socket() { return Socket(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

  // Any user can reach a socket whose name the kernel has chosen.
  static bool is_own_user(const Socket& socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    checked(getsockopt(socket.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "getsockopt");
    return peer.uid == geteuid();
  }

  Socket answer(int rank) {
    const Socket listener = new_socket();
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    auto* const name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    checked(bind(listener.fd(), name, sizeof address.sun_family), "bind");
    checked(getsockname(listener.fd(), name, &size), "getsockname");
    checked(listen(listener.fd(), SOMAXCONN), "listen");
    publish(rank, std::as_bytes(std::span(&address, 1)).first(size));
    MPI_Wait(&published_.back().request, MPI_STATUS_IGNORE);
    for (;;) {
      const int accepted = accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC);
      if (accepted < 0 && errno == EINTR) continue;
      Socket caller(accepted);
      if (is_own_user(caller)) return caller;
    }
  }

  Socket call(int rank) {
    std::optional<std::vector<std::byte>> address;
    while (!(address = look_up(rank))) usleep(50);
    Socket socket = new_socket();
    checked(::connect(socket.fd(), reinterpret_cast<const sockaddr*>(address->data()),
                      static_cast<socklen_t>(address->size())),
            "connect to a PE, which must be on this host");
    return socket;
  }

  int was_initialised_ = 0;
  MPI_Comm all_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  std::list<Published> published_;
};

[[maybe_unused]] const bool registered = [] {
  register_backend("sockets", [](const Options&) { return std::make_unique<SocketBootstrap>(); });
  return true;
}();

}  // namespace
