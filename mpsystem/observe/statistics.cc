#include "mpsystem/observe/statistics.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>

#include "mpsystem/base/diagnostic.h"

namespace mpsystem::observe {
namespace {

using Row = std::vector<std::string>;

Row traffic_row(std::string peer, std::string opcode, const PeerTraffic& traffic) {
  return {std::move(peer),
          std::move(opcode),
          std::to_string(traffic.sent.messages),
          std::to_string(traffic.sent.bytes),
          std::to_string(traffic.received.messages),
          std::to_string(traffic.received.bytes),
          std::to_string(traffic.refusals)};
}

std::string aligned_table(const std::vector<Row>& rows, std::size_t left_column) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string table;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      table += "  " + (i == left_column ? row[i] + padding : padding + row[i]);
    }
    table.erase(table.find_last_not_of(' ') + 1) += '\n';
  }
  return table;
}

void accumulate(PeerTraffic::Direction& sum, const PeerTraffic::Direction& part) {
  sum.messages += part.messages;
  sum.bytes += part.bytes;
}

// With a decimal point in any locale.
template <typename Number>
std::string quotient(Number dividend, Number divisor, int decimals) {
  const double value =
      divisor == 0 ? 0 : static_cast<double>(dividend) / static_cast<double>(divisor);
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, decimals).ptr};
}

std::string to_the_millisecond(Time time) { return quotient<Time>(time, 1'000'000'000, 3) + " s"; }

std::string time_and_share(Time time, Time whole) {
  return to_the_millisecond(time) + " (" +
         quotient(100 * static_cast<double>(time), static_cast<double>(whole), 0) + "%)";
}

const char* evidence(work::Judge judge) {
  if (judge == work::Judge::cpu_time) return "judged by CPU time";
  return judge == work::Judge::runtime ? "as the runtime said" : "outside the library's waits";
}

std::string span_table(std::vector<NameTotal> totals) {
  if (totals.empty()) return {};
  const std::size_t named = std::min(totals.size(), NameTotal::max_names);
  std::ranges::sort(std::span(totals).first(named), std::greater(), &NameTotal::time);
  std::vector<Row> rows = {{"spans", "time", "name"}};
  for (std::size_t i = 0; i < totals.size(); ++i) {
    rows.push_back({std::to_string(totals[i].count), to_the_millisecond(totals[i].time),
                    i < named ? totals[i].name.quoted() : "other names"});
  }
  return aligned_table(rows, 2);
}

}  // namespace

std::string format_statistics(Pe pe, const Summary& summary,
                              const std::vector<std::string>& names) {
  std::vector<Row> rows = {{"peer", "opcode", "sent", "bytes", "received", "bytes", "refusals"}};
  PeerTraffic all;
  std::uint64_t sent_to_others = 0;
  for (const PeerTraffic& traffic : summary.traffic) {
    rows.push_back(traffic_row(std::to_string(traffic.peer), names[traffic.opcode], traffic));
    accumulate(all.sent, traffic.sent);
    accumulate(all.received, traffic.received);
    all.refusals += traffic.refusals;
    if (traffic.peer != pe) sent_to_others += traffic.sent.messages;
  }
  rows.push_back(traffic_row("all", "", all));

  const Totals& totals = summary.totals;
  const Time ran = totals.began_quit - totals.began;
  const Time worked = totals.judge == work::Judge::waits ? ran - totals.waited : totals.worked;
  std::string text = std::string(Diagnostic(pe).text()) + "ran " + to_the_millisecond(ran) +
                     ", waited " + time_and_share(ran - worked, ran);
  text += totals.cut_short != 0 ? ", ended by force" : ", sleeps " + std::to_string(totals.sleeps);
  if (totals.incarnation != 0) text += ", since restart " + std::to_string(totals.incarnation);
  text += "\n  worked " + time_and_share(worked, ran) + ", " + evidence(totals.judge) + "\n";
  text += span_table(summary.names) + aligned_table(rows, 1);
  if (totals.cut_short != 0) return text;
  text += "  frames sent " + std::to_string(totals.message_frames) + ", messages per frame " +
          quotient(sent_to_others, totals.message_frames, 1) + "\n";
  text += "  discarded by shutdown: messages " + std::to_string(totals.messages_discarded) +
          ", bytes " + std::to_string(totals.bytes_discarded) + "\n";
  return text;
}

}  // namespace mpsystem::observe
