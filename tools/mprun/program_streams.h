#pragma once

#include "tools/mprun/connection.h"
#include "tools/mprun/process.h"

namespace mpsystem::mprun {

// An agent's ends of its PE's standard streams.
class ProgramStreams {
 public:
  // `input` is mprun's own, if the PE is to read that directly.
  ProgramStreams(EventLoop& loop, Connection& mprun, const Launch& launch,
                 os::FileDescriptor input);

  [[nodiscard]] std::array<int, 3> programs_ends() const;
  void close_programs_ends() { programs_ends_ = {}; }

  void add_credit(std::size_t stream, std::size_t count);
  void close_output(std::size_t stream);
  [[nodiscard]] bool output_is_open() const;
  [[nodiscard]] bool awaits_credit() const;
  // Sends what the PE has written, without credit, and does not wait for others who hold the pipes.
  void finish();

  // Empty at the end.
  void add_input(std::string bytes);

 private:
  struct Stream {
    os::FileDescriptor source;
    std::optional<Watch> watch;
    std::size_t unacknowledged = 0;
  };

  void watch_output(std::size_t stream);
  std::size_t forward(std::size_t stream);
  void write_input();

  EventLoop& loop_;
  Connection& mprun_;
  std::array<os::FileDescriptor, 3> programs_ends_;
  std::array<Stream, stream_count> outputs_;
  os::FileDescriptor input_;
  std::optional<Watch> input_watch_;
  std::string unwritten_input_;
};

}  // namespace mpsystem::mprun
