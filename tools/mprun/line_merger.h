#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include "mpsystem/types.h"

namespace mpsystem::mprun {

// Merges the PEs' output into one stream of whole lines.
//
// An unfinished line that may be a prompt is shown at once, and the other PEs' lines then wait for
// its end: for `prompt_limit` if it was a short write, and otherwise for as long as they fit in
// memory, since the rest of it is probably in a stdio buffer.
class LineMerger {
 public:
  static constexpr Duration prompt_limit = std::chrono::seconds(1);
  static constexpr std::size_t max_line = std::size_t{1} << 20;
  static constexpr std::size_t max_waiting = std::size_t{16} << 20;

  LineMerger(std::function<void(std::string_view)> write, bool tags, bool several_pes)
      : write_(std::move(write)), tags_(tags), several_pes_(several_pes) {}

  // `text` is what one read gave. PE 0 is mpirun.
  void add(Pe pe, std::string_view text);
  void close(Pe pe);
  // Whole lines that wait for nothing.
  void interject(std::string_view lines);

  // Which of the unfinished lines so far the others are waiting for, if `prompt_limit` applies.
  [[nodiscard]] std::optional<std::uint64_t> awaited_prompt() const;
  void stop_waiting();

 private:
  struct Source {
    Pe pe = 0;
    std::string text{};
    std::size_t whole = 0;  // how much of it is whole lines
    bool cut = false;       // its end looks like that of a full buffer
    bool surely_cut = false;
    bool closed = false;

    // Only the main PE has input to prompt for.
    [[nodiscard]] bool shows_unfinished_line() const {
      return !text.empty() && (!cut || (pe == main_pe && !surely_cut) || text.size() >= max_line);
    }
  };

  void advance();
  void release_waiting_lines();
  void emit(Source& source, std::size_t count);

  std::function<void(std::string_view)> write_;
  bool tags_;
  bool several_pes_;
  std::map<Pe, Source> sources_;
  std::vector<Source*> waiting_;  // all that hold text, oldest first
  std::size_t waiting_bytes_ = 0;
  Source* owner_ = nullptr;  // the others wait for the end of its line
  std::uint64_t owners_ = 0;
  const Source* in_mid_line_ = nullptr;  // who wrote last, unless that ended a line
};

}  // namespace mpsystem::mprun
