// Reads a trace as a viewer would, and fails the running test if it breaks the format's rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mpsystem/types.h"

namespace mpsystem::testing {

// Times are in nanoseconds.
struct Trace {
  struct Span {
    Pe pe = 0;
    std::string name;
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::string args;  // as compact JSON, with sorted keys
  };
  struct Arrow {
    Span send;
    Span recv;
  };
  struct Clock {
    std::int64_t lead = 0;
    std::optional<std::int64_t> error;
  };

  std::map<Pe, std::string> tracks;
  std::vector<Span> spans;
  std::vector<Arrow> arrows;
  std::vector<Clock> clocks;
  std::uint64_t dropped_events = 0;

  [[nodiscard]] std::vector<Span> named(Pe pe, const std::string& name) const;
};

// Checks that spans nest, and that each arrow joins a send to a matching receive that is not
// earlier, within the error that the trace states for its clocks.
Trace read_trace(const std::string& path);

// A new path in the test's own directory.
std::string scratch_path();

std::string read_text(const std::string& path);

}  // namespace mpsystem::testing
