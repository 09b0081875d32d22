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
  Pe pe = 0;
  std::int64_t time = 0;
};
using ArrowEnds = std::map<std::string, ArrowEnd>;

std::int64_t nanoseconds_of(const Json& microseconds) {
  REQUIRE(microseconds.get<double>() >= 0);
  return std::llround(microseconds.get<double>() * 1000);
}

// A viewer joins the ends that have the same category, name and id.
void add_end(ArrowEnds& ends, Pe pe, const Json& event) {
  const std::string key = event.at("cat").dump() + event.at("name").dump() + event.at("id").dump();
  REQUIRE(ends.emplace(key, ArrowEnd{pe, nanoseconds_of(event.at("ts"))}).second);
}

void sort_and_check_nesting(std::vector<Trace::Span>& spans) {
  std::ranges::sort(spans, {},
                    [](auto& span) { return std::tuple(span.pe, span.begin, -span.end); });
  std::vector<const Trace::Span*> open;
  for (const Trace::Span& span : spans) {
    while (!open.empty() && (open.back()->pe != span.pe || open.back()->end < span.begin)) {
      open.pop_back();
    }
    const bool is_message = span.name.starts_with("send ") || span.name.starts_with("recv ");
    REQUIRE(open.size() == (is_message ? 1 : 0));
    if (is_message) REQUIRE((open[0]->name == "working" && span.end < open[0]->end));
    open.push_back(&span);
  }
}

const Trace::Span& enclosing_span(const std::vector<Trace::Span>& spans, const ArrowEnd& end) {
  const auto later =
      std::ranges::upper_bound(spans, std::pair(end.pe, end.time), {},
                               [](auto& span) { return std::pair(span.pe, span.begin); });
  REQUIRE(later != spans.begin());
  const Trace::Span& span = *std::prev(later);
  REQUIRE((span.pe == end.pe && end.time < span.end));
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

  ArrowEnds tails;
  ArrowEnds heads;
  for (const Json& event : file.at("traceEvents")) {
    const std::string phase = event.at("ph");
    const Pe pe = event.at("pid");
    REQUIRE(event.at("tid").get<Pe>() == pe);
    if (phase == "X") {
      const std::int64_t begin = nanoseconds_of(event.at("ts"));
      trace.spans.push_back({pe, event.at("name"), begin, begin + nanoseconds_of(event.at("dur")),
                             event.at("args").dump()});
    } else if (phase == "s") {
      add_end(tails, pe, event);
    } else if (phase == "f") {
      REQUIRE(event.value("bp", "") == "e");  // or it would attach to the next span
      add_end(heads, pe, event);
    } else {
      REQUIRE(phase == "M");
      if (event.at("name") == "process_name") trace.tracks[pe] = event.at("args").at("name");
    }
  }

  sort_and_check_nesting(trace.spans);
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

}  // namespace mpsystem::testing
