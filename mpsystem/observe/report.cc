#include "mpsystem/observe/report.h"

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/observe/statistics.h"

namespace mpsystem::observe {
namespace {

std::string opcode_name(const Options& options, Opcode opcode) {
  const auto named = options.opcode_names.find(opcode);
  if (named != options.opcode_names.end()) return named->second;
  if (opcode == options.notice_opcode) return "notice";
  if (opcode == options.peer_opcode) return "peer event";
  return (opcode > max_opcode ? "service " : "opcode ") + std::to_string(opcode);
}

}  // namespace

std::vector<std::string> opcode_names(const Options& options) {
  std::vector<std::string> names;
  names.reserve(opcode_count);
  for (Opcode opcode = 0; opcode < opcode_count; ++opcode) {
    names.push_back(opcode_name(options, opcode));
  }
  return names;
}

void Report::take_summary(Pe pe, Bytes blob) {
  Summary summary = read_summary(blob);
  if (print_statistics_ && summary.totals.began != 0) {
    print_statistics_(format_statistics(pe, summary, names_));
  }
  if (file_) summaries_.push_back(std::move(summary));
}

void Report::take_spans(Pe pe, Bytes blob, const ClockExchange& clocks, const JobInfo& job) {
  if (!file_) return;
  if (!timeline_) timeline_.emplace(*file_, summaries_, clock_offsets(clocks, summaries_), names_);
  timeline_->draw_pe(pe, job.hosts[pe - 1], blob);
  if (pe != job.pe_count) return;

  timeline_->finish(job);
  if (const std::uint64_t dropped = timeline_->dropped_spans(); dropped != 0) {
    (Diagnostic(0) << "warning: the trace dropped " << std::to_string(dropped)
                   << " events from its beginning; raise MPSYSTEM_TRACE_MEMORY to keep more")
        .print();
  }
}

}  // namespace mpsystem::observe
