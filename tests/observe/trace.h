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
    std::uint64_t track = 0;
  };
  struct Arrow {
    Span send;
    Span recv;
  };
  struct Clock {
    std::int64_t lead = 0;
    std::optional<std::int64_t> error;
  };

  std::map<Pe, std::string> tracks;  // the first of each PE, whose number is the PE's
  std::map<std::uint64_t, std::string> track_names;
  std::vector<Span> spans;
  std::vector<Arrow> arrows;
  std::vector<Clock> clocks;
  std::uint64_t dropped_events = 0;

  [[nodiscard]] std::vector<Span> named(Pe pe, const std::string& name) const;
};

// Checks that the spans of each track nest, and that each arrow joins a send to a matching receive
// that is not earlier, within the error that the trace states for its clocks.
Trace read_trace(const std::string& path);

// A new path in the test's own directory.
std::string scratch_path();

std::string read_text(const std::string& path);

// The seconds that a PE's statistics give after `label`, such as "worked ".
double seconds_in_statistics(const std::string& text, Pe pe, const std::string& label);

}  // namespace mpsystem::testing
