#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mpsystem/observe/records.h"
#include "mpsystem/os/memory.h"

namespace mpsystem::observe {

// The memory in which one PE records. Under mprun it is shared with the PE's agent, so it outlasts
// a PE that is ended by force. It is valid after every store. Failures throw std::system_error.
//
// The layout is the Header, the names, the round trips, the traffic, and last the span ring.
class Log {
 public:
  struct Header {
    std::uint64_t format = 0;
    Pe pe = 0;
    Pe pe_count = 0;
    std::uint32_t host = 0;
    std::uint32_t reported = 0;  // this is the main PE, and it has written the job's report
    std::uint64_t names_size = 0;
    std::uint64_t traffic_count = 0;
    Totals totals;
    Time latest = 0;  // that now has given
    // These are in progress, unless they begin at 0.
    Span wait{};
    Span work{.kind = Span::Kind::work};
    std::array<work::OpenSpan, 256> open_spans{};  // by slot; any others show only once they end
    std::array<NameTotal, NameTotal::max_names + 1> name_totals{};
  };

  Log() : Log({}, {}, 0, false) {}
  // `names` are by opcode. Shares it with the agent if it may and can.
  Log(const JobInfo& job, const std::vector<std::string>& names, std::size_t trace_memory,
      bool may_share);

  // Nothing if it was written by another release.
  static std::optional<Log> open(const os::FileDescriptor& file);
  // From another's head().
  static Log without_spans(Bytes head);

  [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(memory_.data()); }
  // The backend's, then the opcodes'.
  [[nodiscard]] std::vector<std::string> names() const;
  // On the main PE. Those that were not made are zeros.
  [[nodiscard]] std::span<RoundTrip> round_trips(Pe worker) const;
  [[nodiscard]] std::span<PeerTraffic> traffic() const;
  [[nodiscard]] Bytes spans() const;
  // All but the spans.
  [[nodiscard]] Bytes head() const;
  // As read_summary takes it.
  [[nodiscard]] std::vector<std::byte> summary() const;

  PeerTraffic& add_traffic(Pe peer, Opcode opcode);
  void add_span(const Span& span, std::string_view name = {});

  // Readings lie two span margins apart at least, however coarse the clock.
  Time now(Time clock = read_clock());

  // Ending a wait or work that is not in progress does nothing.
  void begin_wait(Blocked call, Time time);
  void end_wait(Time time);
  void begin_work(Time time);
  void end_work(Time time);
  [[nodiscard]] bool is_working() const { return header().work.begin != 0; }
  void begin_named(std::size_t slot, const work::OpenSpan& span);
  void end_named(std::size_t slot, const work::OpenSpan& span, Time time, bool finished);

  // As quit begins: ends all that is in progress.
  void end_run(Time clock);
  // After the last span: counts what the ring has kept and dropped.
  void close(Time time);

  // Fills in what the PE would have recorded if it had quit at this time of day.
  void cut_short(Time time_of_day);

 private:
  explicit Log(os::Mapping memory) : memory_(std::move(memory)) {}

  NameTotal& total_for(const work::Name& name);

  static std::size_t traffic_offset(const Header& header);
  static std::size_t spans_offset(const Header& header);

  os::Mapping memory_;
};

}  // namespace mpsystem::observe
