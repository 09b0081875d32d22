#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mpsystem/observe/clocks.h"
#include "mpsystem/observe/timeline.h"
#include "mpsystem/observe/trace_file.h"
#include "mpsystem/options.h"

namespace mpsystem::observe {

// The main PE's part: it takes every PE's summary, then every PE's spans.
class Report {
 public:
  Report(const Options& options, bool statistics);

  // Throws Error if the file cannot be written.
  void open_trace(const std::string& path) { file_.emplace(path); }

  void take_summary(Pe pe, Bytes blob);
  // Throws Error if the file could not be written in full.
  void take_spans(Pe pe, Bytes blob, const ClockExchange& clocks, const JobInfo& job);

 private:
  bool statistics_;
  std::vector<std::string> names_;  // by opcode
  std::vector<Summary> summaries_;
  std::optional<TraceFile> file_;
  std::optional<Timeline> timeline_;
};

}  // namespace mpsystem::observe
