#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "mpsystem/observe/clocks.h"
#include "mpsystem/observe/records.h"
#include "mpsystem/observe/trace_file.h"

namespace mpsystem::observe {

// Draws the job into a trace file, one PE at a time, so that it never holds all the spans.
class Timeline {
 public:
  // `names` has an entry for every opcode. The first two arguments must outlive this object.
  Timeline(TraceFile& file, const std::vector<Summary>& summaries, std::vector<ClockOffset> offsets,
           const std::vector<std::string>& names);

  void draw_pe(Pe pe, std::uint32_t host, Bytes spans);

  // Closes the file.
  void finish(const JobInfo& job);

  [[nodiscard]] std::uint64_t dropped_spans() const;

 private:
  // Messages of one sender, receiver and opcode keep their order, so the nth receive belongs to
  // the nth send. Those from `begin` up to `end` have both ends in the trace.
  struct Arrows {
    std::uint64_t next_send = 0;
    std::uint64_t next_recv = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t first_id = 0;
  };
  using ArrowKey = std::tuple<Pe, Pe, Opcode>;

  void number_arrows();
  void draw_states(Pe pe, Bytes spans);
  void draw_messages(Pe pe, Bytes spans);
  void draw_message(Track track, const Span& span);
  void draw_named_spans(Pe pe, Bytes spans);
  void draw(Track track, const Quoted& name, Time begin, Time end, std::string_view args = {});
  // The PE's first is number 0.
  [[nodiscard]] Track track_of(Pe pe, std::size_t number) const {
    return {pe, pe + number * summaries_.size()};
  }
  [[nodiscard]] Time aligned(Pe pe, Time time) const {
    return time - offsets_[pe - 1].lead - origin_;
  }

  TraceFile& file_;
  const std::vector<Summary>& summaries_;
  std::vector<ClockOffset> offsets_;
  Time origin_ = 0;
  std::vector<Quoted> send_names_;
  std::vector<Quoted> recv_names_;
  std::map<ArrowKey, Arrows> arrows_;
  std::string args_;  // kept for its capacity
};

}  // namespace mpsystem::observe
