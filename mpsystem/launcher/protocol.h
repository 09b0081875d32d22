// What passes between the library and the agent that mprun runs beside each PE.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "mpsystem/base/text.h"
#include "mpsystem/launcher/seat.h"
#include "mpsystem/os/unix_socket.h"
#include "mpsystem/types.h"

namespace mpsystem::launcher {

// Between `joined` and `left`, the other PEs depend on this one.
inline constexpr std::string_view joined = "joined\n";
inline constexpr std::string_view enlisted = "enlisted\n";  // as `joined`, for a job that survives
inline constexpr std::string_view left = "left\n";
// The path of a pipe for them, for a PE in another network namespace, which cannot reach the
// socket. Unheard, its exit in mid-job could pass for success, and its quit for a failure to join.
// The pipe cannot serve every PE: its path is under /proc, which a container may refuse.
inline constexpr const char* report_variable = "MPRUN_REPORT";

// The name of a socket. The first packet of a connection says what it is for.
inline constexpr const char* socket_variable = "MPRUN_SOCKET";
inline constexpr int socket_type = SOCK_SEQPACKET;

namespace verb {
// Followed by one of the reports.
inline constexpr std::string_view report = "report";
// Answered by "join RANK COUNT MAIN_RANK" with the job's memory file, or with none if MPI is to be
// used.
inline constexpr std::string_view join = "join";
// Answered with the same verb if the next job may survive, and otherwise by hanging up.
inline constexpr std::string_view survive = "survive";
// Comes with the memory file of the PE's observe::Log.
inline constexpr std::string_view log = "log";
// Lasts as long as the job. The agent then sends the next two.
inline constexpr std::string_view monitor = "monitor";
inline constexpr std::string_view status = "status";  // answered by "status TEXT"
inline constexpr std::string_view extend = "extend";  // "extend NANOSECONDS", of the deadline
// "failed STATUS", from the monitor, when quit is about to return that.
inline constexpr std::string_view failed = "failed";
// Lasts for a job of the tcp backend, or one that survives. It is answered by "exchange SEAT",
// under --survive with the host's memory file. The rest pass over it.
inline constexpr std::string_view exchange = "exchange";
// "value RANK BYTES". It goes to that rank, which gets it with the rank that it came from.
inline constexpr std::string_view value = "value";
// "link PE INCARNATION", with the socket to that life.
inline constexpr std::string_view link = "link";
inline constexpr std::string_view broken =
    "broken";  // "broken PE INCARNATION CAUSE", of such a link
}  // namespace verb

// How the answer to "status" begins while the PE is in quit.
inline constexpr std::string_view in_quit = "in quit";

struct Packet {
  std::string verb;  // empty once the connection has closed
  std::string rest{};
  os::FileDescriptor file{};
};

inline constexpr std::size_t max_packet_size = 4096;

inline std::string text_of(std::string_view verb, std::string_view rest) {
  return std::string(verb).append(" ").append(rest).substr(0, max_packet_size);
}

inline std::string numbered(std::int64_t number, std::string_view rest) {
  return text_of(std::to_string(number), rest);
}

// Undoes that. The number is -1 if there is none.
inline std::pair<int, std::string_view> split_number(std::string_view text) {
  const std::size_t gap = text.find(' ');
  return {number_in<int>(text.substr(0, gap)).value_or(-1), text.substr(gap + 1)};
}

// A value travels in pieces, each of which begins with one of these.
inline constexpr char more_follows = '+';
inline constexpr char last_piece = '.';

template <typename Send>
void for_each_piece(std::string_view value, Send send) {
  constexpr std::size_t longest = max_packet_size - 32;  // leaves room for the verb and a rank
  do {
    const std::string_view piece = value.substr(0, longest);
    value.remove_prefix(piece.size());
    send((value.empty() ? last_piece : more_follows) + std::string(piece));
  } while (!value.empty());
}

// Never waits. A packet that cannot go is dropped, as neither end may depend on the other.
inline void send(const os::FileDescriptor& socket, std::string_view verb,
                 std::string_view rest = {}, int file = -1) {
  os::send_with(socket, text_of(verb, rest), file, MSG_DONTWAIT);
}

inline Packet receive(const os::FileDescriptor& socket) {
  std::array<char, max_packet_size> bytes{};
  Packet packet;
  const ssize_t size = os::receive_with(socket, bytes, packet.file, 0);
  const std::string_view text(bytes.data(), size < 0 ? 0 : static_cast<std::size_t>(size));
  if (const std::size_t gap = text.find(' '); gap != std::string_view::npos) {
    packet.verb = text.substr(0, gap);
    packet.rest = text.substr(gap + 1);
  }
  return packet;
}

// For a status line.
inline std::string in_seconds(Duration time) {
  const auto tenths = time / std::chrono::milliseconds(100);
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + " s";
}

// The main rank moves to the front, and the others keep their order.
constexpr Pe pe_of_rank(int rank, int main_rank, int size) {
  if (rank == main_rank) return main_pe;
  return static_cast<Pe>(rank < main_rank && main_rank < size ? rank + 2 : rank + 1);
}

}  // namespace mpsystem::launcher
