// The value types of the MPSystem interface.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Marks what the shared libraries export; everything else is hidden.
#define MPSYSTEM_API __attribute__((visibility("default")))

namespace mpsystem {

// A processing element: one process of the job, numbered from 1.
using Pe = std::uint32_t;
inline constexpr Pe main_pe = 1;

// Says what a message is. The runtime owns 0 to max_opcode. The rest, below opcode_count, belong
// to the library.
using Opcode = std::uint32_t;
inline constexpr Opcode max_opcode = 239;
inline constexpr Opcode opcode_count = 256;

inline constexpr std::size_t max_message_size = std::size_t{1} << 30;
inline constexpr std::size_t max_system_message_size = 1024;

using Bytes = std::span<const std::byte>;
using Buffer = std::span<std::byte>;

using Duration = std::chrono::nanoseconds;
inline constexpr Duration forever = Duration::max();

struct Envelope {
  Pe sender = 0;
  Opcode opcode = 0;
  std::size_t size = 0;
};

// The payload of the message that says its sender has quit. From the main PE, or with an error, it
// means that the job is ending and the receiver should quit too.
struct Notice {
  std::uint64_t opcode = 0;  // Options::notice_opcode again
  std::int64_t error = 0;
};

// The payload of a message under Options::peer_opcode, which comes from the PE that it is about.
struct PeerEvent {
  enum class State : std::uint32_t { lost, back };  // NOLINT(performance-enum-size): as in C

  State state = State::lost;
  std::uint32_t incarnation = 0;  // the life that has ended or begun, from 0
  std::int32_t status = 0;        // of a loss: as a shell gives it, or 0 for a silent host
  std::uint32_t unused = 0;
};

// Why MPSystem::wait returned.
enum class Event : std::uint8_t {
  message,  // probe will say yes
  room,     // a message that try_send refused is worth offering again
  woken,    // wake was called, or a service has work
  timeout,
};

struct JobInfo {
  Pe this_pe = 0;
  Pe pe_count = 0;
  std::vector<std::uint32_t> hosts;  // hosts[pe - 1]; numbered from 0 in order of their first PEs
  std::string backend;
  std::string mpi_version;     // empty on a backend without MPI
  bool shared_memory = false;  // PEs of one host talk through rings
  Opcode notice_opcode = 0;    // these two as in Options
  std::vector<Opcode> system_opcodes;
  // As in Options, but set only if the job survives its workers.
  std::optional<Opcode> peer_opcode;
  std::uint32_t incarnation = 0;  // how often this PE has been started before
};

// One PE's totals. A frame is one transfer: a message of MPI, over TCP or in shared memory. Over a
// whole job that has quit, frames sent equal frames received plus frames drained.
struct Counters {
  std::uint64_t frames_sent = 0;
  std::uint64_t control_frames_sent = 0;  // those of frames_sent that carried no message
  std::uint64_t frames_received = 0;      // before quit
  std::uint64_t frames_drained = 0;       // during quit
  std::uint64_t messages_discarded = 0;   // by shutdown, whether unsent or unread
  std::uint64_t bytes_discarded = 0;
  std::uint64_t sleeps = 0;
};

}  // namespace mpsystem
