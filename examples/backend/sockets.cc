// A backend whose messages travel through Unix sockets, between the PEs of one host. Link it into a
// program, and run that with `mprun --backend sockets`. Its PEs meet through MPI, whose default
// error handler aborts, so those calls need no checks.
#include <mpi.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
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

template <typename T>
Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

class Socket {
 public:
  Socket() = default;
  explicit Socket(int fd) : fd_(checked(fd, "making a socket")) {}
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket() {
    if (fd_ >= 0) close(fd_);
  }

  [[nodiscard]] int fd() const { return fd_; }

 private:
  int fd_ = -1;
};

constexpr std::size_t buffer_size = 64 << 10;
// Other threads wait while the transport is at work, so no step may take long.
constexpr std::size_t longest_step = 1 << 20;

// Begins each frame. That of a cue has no payload.
struct Header {
  std::uint32_t size = 0;
  Opcode opcode = 0;
  std::uint32_t is_cue = 0;
  Cue cue{};
};

// One lane between this PE and another. It holds what the kernel has no room for, and one frame on
// its way in. A reader that is slow thus fills the socket, and its sender finds no room.
class Stream {
 public:
  Socket socket;

  [[nodiscard]] bool has_room() const { return unsent_.size() < buffer_size && !tail_; }
  [[nodiscard]] bool flushed() const { return unsent_.empty(); }
  [[nodiscard]] std::function<bool()> flush_test() const {
    return [this, times = times_emptied_] { return flushed() || times_emptied_ != times; };
  }

  void write(const Header& header, Bytes payload, Port& port) {
    unsent_.insert(unsent_.end(), bytes_of(header).begin(), bytes_of(header).end());
    unsent_.insert(unsent_.end(), payload.begin(), payload.end());
    advance(port);
    if (!flushed()) port.note_unsent();
  }

  // The same, with no copy.
  void write_chunk(const Header& header, Chunk payload, Port& port) {
    tail_ = std::move(payload);
    tail_size_ = header.size;
    write(header, {}, port);
  }

  void advance(Port& port) {
    if (flushed()) return;
    const Bytes rest = sent_ < unsent_.size()
                           ? Bytes(unsent_).subspan(sent_)
                           : Bytes(tail_.data(), tail_size_).subspan(sent_ - unsent_.size());
    const ssize_t count = send(socket.fd(), rest.data(), std::min(rest.size(), longest_step),
                               MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) return;
    sent_ += static_cast<std::size_t>(checked(count, "send"));
    port.note_progress();
    if (sent_ < unsent_.size() + tail_size_) return;
    unsent_.clear();
    tail_ = {};
    sent_ = tail_size_ = 0;
    ++times_emptied_;
  }

  // Returns whether a whole message is here.
  bool read(Pe peer, Port& port) {
    while (!whole_) {
      if (!fill(std::as_writable_bytes(std::span(&header_, 1)), header_read_, port)) return false;
      if (!payload_) payload_ = port.allocate(header_.size);
      if (!fill({payload_.data(), header_.size}, payload_read_, port)) return false;
      port.count_arrived();
      whole_ = true;
      if (header_.is_cue == 0) break;
      port.deliver({header_.cue.kind, peer, header_.cue.error});
      take();
    }
    return true;
  }

  [[nodiscard]] const Header& header() const { return header_; }
  Chunk take() {
    whole_ = false;
    header_read_ = payload_read_ = 0;
    return std::move(payload_);
  }

 private:
  bool fill(Buffer into, std::size_t& done, Port& port) const {
    if (done == into.size()) return true;
    const ssize_t count =
        recv(socket.fd(), &into[done], std::min(into.size() - done, longest_step), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno == EAGAIN)) return false;  // 0 once the peer has left
    done += static_cast<std::size_t>(checked(count, "recv"));
    port.note_progress();
    return done == into.size();
  }

  std::vector<std::byte> unsent_;
  Chunk tail_;  // follows unsent_
  std::size_t tail_size_ = 0;
  std::size_t sent_ = 0;  // of both
  std::uint64_t times_emptied_ = 0;
  Header header_;
  Chunk payload_;
  std::size_t header_read_ = 0;
  std::size_t payload_read_ = 0;
  bool whole_ = false;
};

class SocketTransport final : public Transport {
 public:
  using Peers = std::map<Pe, PerLane<Stream>>;

  SocketTransport(Peers peers, Port& port) : peers_(std::move(peers)), port_(port) {}

  bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, bool /*may_wait*/) override {
    if (!has_room(to, lane, payload.size())) return false;
    peers_.at(to)[lane].write({static_cast<std::uint32_t>(payload.size()), opcode}, payload, port_);
    port_.count_sent(to);
    return true;
  }
  bool send_chunk(Pe to, Opcode opcode, Chunk& chunk, std::size_t size, bool committed) override {
    if (size < buffer_size) return Transport::send_chunk(to, opcode, chunk, size, committed);
    if (!has_room(to, Lane::data, size)) return false;
    peers_.at(to).data.write_chunk({static_cast<std::uint32_t>(size), opcode}, std::move(chunk),
                                   port_);
    port_.count_sent(to);
    return true;
  }
  bool has_room(Pe to, Lane lane, std::size_t /*size*/) override {
    return peers_.at(to)[lane].has_room();
  }
  void send_cue(const Cue& cue) override {
    peers_.at(cue.peer).system.write({.is_cue = 1, .cue = cue}, {}, port_);
    port_.count_sent(cue.peer);
    port_.count_as_control();
  }

  bool advance() override {
    for (auto& [pe, streams] : peers_) {
      for (const Lane lane : all_lanes) streams[lane].advance(port_);
    }
    return !flushed();
  }
  [[nodiscard]] bool flushed() const override {
    return std::ranges::all_of(peers_, [](const auto& peer) {
      return peer.second.data.flushed() && peer.second.system.flushed();
    });
  }
  std::function<bool()> flush_test(Pe to) override {
    return [data = peers_.at(to).data.flush_test(), system = peers_.at(to).system.flush_test()] {
      return data() && system();
    };
  }

  const Offer* poll(PollRequest request) override {
    advance();
    // Data first, so that a system message that was sent before it is seen too.
    const bool has_data = find_offer(Lane::data, request.turn.data);
    return find_offer(Lane::system, request.turn.system) || has_data ? &offer_ : nullptr;
  }
  bool take(Lane lane, Pe sender, std::byte* into) override {
    Stream& stream = peers_.at(sender)[lane];
    const Chunk payload = stream.take();
    if (into != nullptr) std::memcpy(into, payload.data(), stream.header().size);
    return true;
  }
  Chunk take_in_place(Pe sender) override { return peers_.at(sender).data.take(); }

 private:
  bool find_offer(Lane lane, Pe turn) {
    auto peer = peers_.lower_bound(turn);
    for (std::size_t tried = 0; tried < peers_.size(); ++tried, ++peer) {
      if (peer == peers_.end()) peer = peers_.begin();
      Stream& stream = peer->second[lane];
      if (!stream.read(peer->first, port_)) continue;
      offer_ = {{peer->first, stream.header().opcode, stream.header().size}, lane, this};
      return true;
    }
    return false;
  }

  Peers peers_;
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
    SocketTransport::Peers peers;
    for (Pe pe = main_pe; pe <= ranks.size(); ++pe) {
      if (pe == self) continue;
      for (const Lane lane : all_lanes) {
        peers[pe][lane].socket = pe < self ? call(ranks[pe - 1]) : answer(ranks[pe - 1]);
      }
    }
    return std::make_unique<SocketTransport>(std::move(peers), port);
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
    publish(rank, bytes_of(address).first(size));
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
