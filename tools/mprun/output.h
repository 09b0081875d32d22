#pragma once

#include "tools/mprun/agents.h"
#include "tools/mprun/line_merger.h"
#include "tools/mprun/writer.h"

namespace mpsystem::mprun {

// mprun's standard output and error. An agent sends only as much as it has credit for, so a reader
// who pauses holds up the PEs that print, and no message behind their output.
class Output {
 public:
  // `on_error` is for any failure but a reader who has gone.
  Output(EventLoop& loop, Agents& agents, bool tags, std::function<void(int error)> on_error);

  // So that a PE's streams are of the same kind as mprun's.
  void describe_streams(Launch& launch) const;

  // PE 0 is mpirun.
  void add(Pe pe, std::size_t stream, std::string_view text);
  void close(Pe pe);
  // mprun's own.
  void print_error(std::string_view lines);
  void say(const std::string& message) { print_error(own_line(message)); }

  [[nodiscard]] bool flushed() const;
  [[nodiscard]] bool reader_has_gone() const;

 private:
  struct Stream {
    Stream(Output& output, EventLoop& loop, std::size_t its_index, bool tags);

    std::size_t index;
    Writer writer;
    LineMerger merger;
    std::optional<std::uint64_t> awaited_prompt;
    Timer prompt_timer;
    std::map<Pe, std::size_t> credit_owed;
    bool failed = false;
  };

  Stream& stream_at(std::size_t index) {
    return merged_ || index == 0 ? streams_.front() : streams_.back();
  }
  void update(Stream& stream);
  void account_for_holding();
  void extend_deadlines();

  EventLoop& loop_;
  Agents& agents_;
  std::function<void(int)> on_error_;
  bool merged_;  // both streams are one file
  std::list<Stream> streams_;

  // For how long a reader has held PEs up, since they were last told.
  Duration held_{};
  std::optional<Duration> holding_since_;
  Timer holding_timer_;
};

}  // namespace mpsystem::mprun
