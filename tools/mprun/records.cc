#include "tools/mprun/records.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include "mpsystem/observe/report.h"

namespace mpsystem::mprun {
namespace {

constexpr Duration time_to_send_records = 5s;

// As far as both ends have recorded it.
observe::ClockExchange clock_exchange(const std::map<Pe, observe::Log>& logs, Pe pe_count) {
  observe::ClockExchange exchange;
  if (!logs.contains(main_pe)) return exchange;
  exchange.round_trips.resize(pe_count);
  for (const auto& [pe, log] : logs) {
    if (log.header().totals.clock.front() == 0) continue;
    std::ranges::copy_if(logs.at(main_pe).round_trips(pe),
                         std::back_inserter(exchange.round_trips[pe - 1]),
                         [](const observe::RoundTrip& each) { return each.answered != 0; });
  }
  return exchange;
}

}  // namespace

void Records::note_piece(Pe pe, std::string piece) {
  if (pe == asked_) piece_ = std::move(piece);
}

// Returns whether it got all. An agent that does not answer is given up.
bool Records::fetch(Pe pe, Record record, const std::function<void(std::string_view)>& take) {
  asked_ = pe;
  for (std::size_t offset = 0;; offset += piece_->size()) {
    piece_.reset();
    agents_.send(pe, Message(Kind::fetch, record, offset));
    loop_.run_until([&] { return piece_ || !agents_.is_connected(pe); }, time_to_send_records);
    if (!piece_) agents_.dismiss(pe);
    if (!piece_ || piece_->empty()) return piece_.has_value();
    take(*piece_);
  }
}

std::vector<std::byte> Records::fetch_whole(Pe pe, Record record) {
  std::vector<std::byte> whole;
  const auto append = [&](std::string_view piece) {
    const Bytes bytes = std::as_bytes(std::span(piece));
    whole.insert(whole.end(), bytes.begin(), bytes.end());
  };
  if (!fetch(pe, record, append)) whole.clear();
  return whole;
}

void Records::fetch_trace(Pe pe, const std::function<bool()>& give_up) {
  const std::string& path = plan_.settings.trace;
  os::FileDescriptor file;
  do {
    file = os::FileDescriptor(
        open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666));
  } while (!file && errno == ENXIO && !loop_.run_until(give_up, 100ms));

  bool whole = static_cast<bool>(file);
  const auto write_piece = [&](std::string_view piece) {
    while (whole && !piece.empty()) {
      const ssize_t count = write(file.get(), piece.data(), piece.size());
      if (count >= 0) piece.remove_prefix(static_cast<std::size_t>(count));
      if (count < 0) whole = errno == EAGAIN && !loop_.run_until(give_up, 1ms);
    }
  };
  if (!fetch(pe, Record::trace, write_piece) || !whole) {
    throw std::runtime_error("could not bring the trace to '" + path + "'");
  }
}

void Records::salvage(const std::vector<Pe>& pes, Output& output, bool even_if_empty) {
  std::map<Pe, observe::Log> logs;  // by the number that the library gave its PE
  std::map<Pe, Pe> holders;
  for (const Pe holder : pes) {
    const std::vector<std::byte> head = fetch_whole(holder, Record::log_head);
    if (head.empty()) continue;
    observe::Log log = observe::Log::without_spans(head);
    const observe::Log::Header header = log.header();
    if (header.pe_count != plan_.pe_count) continue;  // of a job embedded in some of the PEs
    holders.emplace(header.pe, holder);
    logs.emplace(header.pe, std::move(log));
  }
  if (logs.empty() && !even_if_empty) return;

  const Words names = (logs.empty() ? observe::Log().names() : logs.begin()->second.names());
  JobInfo job;
  job.pe_count = plan_.pe_count;
  job.backend = names.front();
  job.hosts.resize(job.pe_count);
  std::function<void(const std::string&)> print;
  if (plan_.settings.stats) print = [&](const std::string& text) { output.print_error(text); };
  observe::Report report({names.begin() + 1, names.end()}, print);

  // The main PE has closed a pipe, so its reader has gone, and opening it again would wait.
  std::error_code unknown;
  const std::string& path = plan_.settings.trace;
  const bool tracing = !path.empty() && !std::filesystem::is_fifo(path, unknown);
  if (tracing) report.open_trace(path);
  for (Pe pe = main_pe; pe <= job.pe_count; ++pe) {
    const auto log = logs.find(pe);
    if (log != logs.end()) job.hosts[pe - 1] = log->second.header().host;
    report.take_summary(pe, log == logs.end() ? std::vector<std::byte>() : log->second.summary());
  }
  const observe::ClockExchange clocks = clock_exchange(logs, job.pe_count);
  for (Pe pe = main_pe; tracing && pe <= job.pe_count; ++pe) {
    const std::vector<std::byte> spans =
        logs.contains(pe) ? fetch_whole(holders[pe], Record::log_spans) : std::vector<std::byte>();
    report.take_spans(pe, spans, clocks, job);
  }
}

}  // namespace mpsystem::mprun
