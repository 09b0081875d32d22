// What mprun and its agents say to each other. Both are one program, so this may change freely.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include "mpsystem/os/file_descriptor.h"
#include "mpsystem/types.h"
#include "tools/mprun/interfaces.h"

namespace mpsystem::mprun {

enum class Kind : std::uint8_t {
  // From an agent.
  hello,    // Hello
  started,  // process id
  joined,   // whether it has enlisted
  output,   // stream, bytes
  input_taken,
  memory_wanted,
  status,       // process id, text
  ended,        // Exit
  piece,        // bytes; none at the end
  broken_link,  // the other PE or 0, its incarnation, cause

  // Both ways.
  value,  // job, the other rank, bytes, as in launcher::verb::value
  ping,   // a number, which the agent sends back

  // From mprun. It dismisses an agent by closing the connection.
  launch,        // Launch, also after `ended`; standard input may be attached
  credit,        // stream, count of bytes
  close_output,  // stream
  input,         // bytes; none at the end
  memory,        // the local backend's file is attached
  host_memory,   // the file for a job that survives is attached
  signal,        // number
  terminate,     // number of the signal, and whether its sender may have signalled the PE too
  abandon_quit,  // a PE has gone without leaving the job, so start and quit can never finish
  kill,
  suspend,
  resume,
  extend,  // the time by which to move the deadline of quit
  status_wanted,
  fetch,  // Record, offset
};

// What an agent keeps after its PE has ended.
enum class Record : std::uint8_t { trace, log_head, log_spans };

// 0 is standard output, and 1 standard error.
inline constexpr std::size_t stream_count = 2;

struct Hello {
  int rank = 0;
  std::string host;
  std::vector<Interface> interfaces{};
  bool has_fast_network = false;
  Words addresses{};       // as reachable_addresses
  bool stands_in = false;  // `host` is one that mprun's own host is playing
  unsigned attempt = 0;    // how often mprun had tried to start this agent before

  auto fields() {
    return std::tie(rank, host, interfaces, has_fast_network, addresses, stands_in, attempt);
  }
};

struct Launch {
  Pe pe = 0;
  Pe pe_count = 0;
  int main_rank = 0;
  Words command;
  std::string directory;    // empty for the agent's own
  Words variables;          // NAME=VALUE
  Words default_variables;  // the same, for those that the agent has not been given
  Words callers_pipes;      // as inherited_pipes
  std::uint64_t ignored_signals = 0;
  bool has_input = false;
  bool merges_streams = false;
  bool output_is_terminal = false;
  bool error_is_terminal = false;
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
  bool keeps_trace = false;  // for mprun to fetch
  Duration quit_timeout{};   // zero for none
  Duration grace{};
  std::string seat;  // on the tcp backend or under --survive, as launcher::Seat::text
  bool offers_survival = false;

  auto fields() {
    return std::tie(pe, pe_count, main_rank, command, directory, variables, default_variables,
                    callers_pipes, ignored_signals, has_input, merges_streams, output_is_terminal,
                    error_is_terminal, rows, columns, keeps_trace, quit_timeout, grace, seat,
                    offers_survival);
  }
};

// Where a PE was when it ended.
enum class Phase : std::uint8_t {
  outside,  // before start, or in an MPI that it initialised itself
  joined,
  left,
  not_run,
  stopped,  // for too long, so its agent killed it
  overdue,  // it did not exit after a quit that failed, so its agent killed it
  evicted,  // mpirun, or somebody else, told its agent to go
};

struct Exit {
  Phase phase = Phase::outside;
  int status = 0;
  int signal = 0;
  std::string cause{};    // for not_run
  bool reported = false;  // it wrote the job's statistics and trace
  bool has_trace = false;
  bool in_mid_job = false;  // whatever else `phase` has to say

  auto fields() { return std::tie(phase, status, signal, cause, reported, has_trace, in_mid_job); }
};

// A list of numbers and texts, which are taken in the order in which they were put.
class Message {
 public:
  template <typename... Fields>
  explicit Message(Kind kind, Fields... fields) {
    put(kind);
    (put(fields), ...);
  }
  explicit Message(std::string bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

  // Throws std::out_of_range past the end.
  template <typename Field>
  Field take() {
    Field field{};
    take(field);
    return field;
  }

  os::FileDescriptor file;

 private:
  template <typename Field>
  static constexpr bool is_list = requires(Field field) { field.emplace_back(); };

  template <typename Field>
  void put(Field& field) {
    if constexpr (std::is_scalar_v<Field>) {
      put_number(static_cast<std::uint64_t>(field));
    } else if constexpr (std::is_same_v<Field, Duration>) {
      put_number(static_cast<std::uint64_t>(field.count()));
    } else if constexpr (is_list<Field>) {
      put_number(field.size());
      for (auto& each : field) put(each);
    } else if constexpr (std::is_convertible_v<Field, std::string_view>) {
      put_number(field.size());
      bytes_ += field;
    } else {
      std::apply([this](auto&... each) { (this->put(each), ...); }, field.fields());
    }
  }

  template <typename Field>
  void take(Field& field) {
    if constexpr (std::is_scalar_v<Field> || std::is_same_v<Field, Duration>) {
      field = static_cast<Field>(take_number());
    } else if constexpr (is_list<Field>) {
      for (auto count = take_number(); count > 0; --count) take(field.emplace_back());
    } else if constexpr (std::is_same_v<Field, std::string>) {
      const std::uint64_t size = take_number();
      field = bytes_.substr(taken_, size);
      taken_ += field.size();
    } else {
      std::apply([this](auto&... each) { (this->take(each), ...); }, field.fields());
    }
  }

  void put_number(std::uint64_t number) {
    for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(number >> shift);
  }
  std::uint64_t take_number() {
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 8) {
      number |= std::uint64_t{static_cast<unsigned char>(bytes_.at(taken_++))} << shift;
    }
    return number;
  }

  std::string bytes_;
  std::size_t taken_ = 0;
};

}  // namespace mpsystem::mprun
