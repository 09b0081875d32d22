#include "tests/observe/trace.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <tuple>

namespace mpsystem::testing {
namespace {

using Json = nlohmann::json;

struct ArrowEnd {
  std::uint64_t track = 0;
  std::int64_t time = 0;
};
using ArrowEnds = std::map<std::string, ArrowEnd>;

std::int64_t nanoseconds_of(const Json& microseconds) {
  REQUIRE(microseconds.get<double>() >= 0);
  return std::llround(microseconds.get<double>() * 1000);
}

// A viewer joins the ends that have the same category, name and id.
void add_end(ArrowEnds& ends, std::uint64_t track, const Json& event) {
  const std::string key = event.at("cat").dump() + event.at("name").dump() + event.at("id").dump();
  REQUIRE(ends.emplace(key, ArrowEnd{track, nanoseconds_of(event.at("ts"))}).second);
}

void sort_and_check_nesting(Trace& trace) {
  std::vector<Trace::Span>& spans = trace.spans;
  std::ranges::sort(spans, {},
                    [](auto& span) { return std::tuple(span.track, span.begin, -span.end); });
  std::vector<const Trace::Span*> open;
  for (const Trace::Span& span : spans) {
    while (!open.empty() && (open.back()->track != span.track || open.back()->end < span.begin)) {
      open.pop_back();
    }
    const bool is_message = span.name.starts_with("send ") || span.name.starts_with("recv ");
    const bool is_nested = is_message && trace.track_names.at(span.track) != "messages";
    REQUIRE(open.size() == (is_nested ? 1 : 0));
    if (is_nested) REQUIRE((open[0]->name == "working" && span.end < open[0]->end));
    open.push_back(&span);
  }
}

const Trace::Span& enclosing_span(const std::vector<Trace::Span>& spans, const ArrowEnd& end) {
  const auto later =
      std::ranges::upper_bound(spans, std::pair(end.track, end.time), {},
                               [](auto& span) { return std::pair(span.track, span.begin); });
  REQUIRE(later != spans.begin());
  const Trace::Span& span = *std::prev(later);
  REQUIRE((span.track == end.track && end.time < span.end));
  return span;
}

void check_arrow(const Trace& trace, const Trace::Arrow& arrow) {
  const auto& [send, recv] = arrow;
  REQUIRE(send.name.starts_with("send "));
  REQUIRE(recv.name == "recv " + send.name.substr(5));
  const Json bytes = Json::parse(send.args).at("bytes");
  REQUIRE(send.args == Json{{"bytes", bytes}, {"to", recv.pe}}.dump());
  REQUIRE(recv.args == Json{{"bytes", bytes}, {"from", send.pe}}.dump());
  const auto error = [&](Pe pe) { return trace.clocks.at(pe - 1).error.value_or(1'000'000'000); };
  REQUIRE(send.begin <= recv.end + error(send.pe) + error(recv.pe));
}

}  // namespace

std::vector<Trace::Span> Trace::named(Pe pe, const std::string& name) const {
  std::vector<Span> found;
  std::ranges::copy_if(spans, std::back_inserter(found),
                       [&](const Span& span) { return span.pe == pe && span.name == name; });
  return found;
}

Trace read_trace(const std::string& path) {
  const Json file = Json::parse(read_text(path));
  Trace trace;
  trace.dropped_events = file.at("otherData").at("dropped_events");
  for (const Json& clock : file.at("otherData").at("clocks")) {
    trace.clocks.push_back({clock.at("lead_ns"), std::nullopt});
    if (!clock.at("error_ns").is_null()) trace.clocks.back().error = clock.at("error_ns");
  }

  std::map<std::uint64_t, Pe> owners;
  ArrowEnds tails;
  ArrowEnds heads;
  for (const Json& event : file.at("traceEvents")) {
    const std::string phase = event.at("ph");
    const Pe pe = event.at("pid");
    const std::uint64_t track = event.at("tid");
    REQUIRE(owners.emplace(track, pe).first->second == pe);
    if (phase == "X") {
      const std::int64_t begin = nanoseconds_of(event.at("ts"));
      trace.spans.push_back({pe, event.at("name"), begin, begin + nanoseconds_of(event.at("dur")),
                             event.at("args").dump(), track});
    } else if (phase == "s") {
      add_end(tails, track, event);
    } else if (phase == "f") {
      REQUIRE(event.value("bp", "") == "e");  // or it would attach to the next span
      add_end(heads, track, event);
    } else {
      REQUIRE(phase == "M");
      if (event.at("name") == "process_name") trace.tracks[pe] = event.at("args").at("name");
      if (event.at("name") == "thread_name") trace.track_names[track] = event.at("args").at("name");
    }
  }

  sort_and_check_nesting(trace);
  REQUIRE(tails.size() == heads.size());
  for (const auto& [key, tail] : tails) {
    trace.arrows.push_back(
        {enclosing_span(trace.spans, tail), enclosing_span(trace.spans, heads.at(key))});
    check_arrow(trace, trace.arrows.back());
  }
  return trace;
}

std::string scratch_path() {
  static int count = 0;
  const char* directory = std::getenv("TEST_TMPDIR");
  REQUIRE(directory != nullptr);
  return std::string(directory) + "/file " + std::to_string(++count);
}

std::string read_text(const std::string& path) {
  std::ifstream file(path);
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

double seconds_in_statistics(const std::string& text, Pe pe, const std::string& label) {
  const std::size_t place = text.find(label, text.find("PE " + std::to_string(pe) + ": ran "));
  REQUIRE(place != std::string::npos);
  return std::stod(text.substr(place + label.size()));
}

}  // namespace mpsystem::testing
