#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "mpsystem/observe/clocks.h"
#include "mpsystem/observe/timeline.h"
#include "mpsystem/observe/trace_file.h"
#include "mpsystem/options.h"

namespace mpsystem::observe {

// By opcode.
std::vector<std::string> opcode_names(const Options& options);

// The main PE's part, or mprun's after an end by force: it takes every PE's summary, then every
// PE's spans.
class Report {
 public:
  Report(std::vector<std::string> names, std::function<void(const std::string&)> print_statistics)
      : names_(std::move(names)), print_statistics_(std::move(print_statistics)) {}

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  // Throws Error if the file cannot be written.
  void open_trace(const std::string& path) { file_.emplace(path); }

  void take_summary(Pe pe, Bytes blob);
  // Throws Error if the file could not be written in full.
  void take_spans(Pe pe, Bytes blob, const ClockExchange& clocks, const JobInfo& job);

 private:
  std::vector<std::string> names_;                            // by opcode
  std::function<void(const std::string&)> print_statistics_;  // null if they are off
  std::vector<Summary> summaries_;
  std::optional<TraceFile> file_;
  std::optional<Timeline> timeline_;
};

}  // namespace mpsystem::observe
