// What the statistics and the trace make of the calls of work.h.
#include "mpsystem/work.h"

#include <doctest/doctest.h>

#include <chrono>
#include <csignal>
#include <ctime>
#include <set>
#include <thread>

#include "mpsystem/events.h"
#include "mpsystem/observe/log.h"
#include "mpsystem/work/ledger.h"
#include "tests/observe/observed.h"
#include "tests/observe/trace.h"

namespace mpsystem::testing {
namespace {

using namespace std::chrono_literals;

struct Records {
  std::string statistics;
  Trace trace;
};

Records record(const std::function<void(MPSystem&)>& body, const std::string& memory = "8M") {
  const std::string path = scratch_path();
  const std::string text = run_observed(
      1, {{"MPSYSTEM_STATS", "1"}, {"MPSYSTEM_TRACE", path}, {"MPSYSTEM_TRACE_MEMORY", memory}},
      body);
  return {text, read_trace(path)};
}

void mark(MPSystem& pe, const std::string& name) { const ScopedSpan span(pe, name); }

TEST_CASE("a PE works when its runtime says so, whether or not it waits") {
  const auto [text, trace] = record([](MPSystem& pe) {
    end_work(pe);  // one too many is not held against the next
    std::this_thread::sleep_for(20ms);
    begin_work(pe);
    begin_work(pe);
    end_work(pe);
    CHECK(pe.wait(30ms) == Event::timeout);
    end_work(pe);
    pe.send(1, 1, {});
    pe.recv({});
  });
  CHECK(shown(text) == has("%), as the runtime said\n"));
  CHECK(seconds_in_statistics(text, 1, "worked ") >= 0.030);
  CHECK(seconds_in_statistics(text, 1, "waited ") >= 0.020);
  REQUIRE(trace.named(1, "working").size() == 1);
  CHECK(trace.named(1, "idle").size() == 2);
  CHECK(trace.named(1, "waiting").empty());
  CHECK(trace.track_names.at(trace.arrows.at(0).send.track) == "messages");
}

TEST_CASE("work is detected on threads that mark spans while another waits") {
  const auto [text, trace] = record([](MPSystem& pe) {
    detect_work(pe);
    const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 4;
    const auto compute = [&] {
      for (int i = 0; i < 100; ++i) mark(pe, "step");
      while (std::clock() < end) continue;
    };
    const std::jthread first([&] {
      const std::jthread second(compute);
      compute();
      pe.wake();
    });
    CHECK(pe.wait(forever) == Event::woken);
  });
  CHECK(shown(text) == has("%), judged by CPU time\n"));
  CHECK(seconds_in_statistics(text, 1, "worked ") > 0.05);
  CHECK(trace.named(1, "step").size() == 200);
}

TEST_CASE("PEs that are threads keep their work and their spans apart") {
  const std::string path = scratch_path();
  run_observed(2, {{"MPSYSTEM_TRACE", path}}, [](MPSystem& pe) {
    if (pe.this_pe() == main_pe) return;
    end_work(pe);
    mark(pe, "mine");
  });
  const Trace trace = read_trace(path);
  CHECK(trace.named(1, "idle").size() + trace.named(1, "mine").size() == 0);
  CHECK(trace.named(2, "idle").size() == 1);
  CHECK(trace.named(2, "mine").size() == 1);
}

TEST_CASE("a blocked call of a concurrent job is a wait") {
  const std::string text = run_unstarted(1, {{"MPSYSTEM_STATS", "1"}}, {}, [](auto inner) {
    const auto pe = concurrent(std::move(inner));
    pe->start();
    pe->sync();
    CHECK(pe->wait(50ms) == Event::timeout);
    pe->quit(0);
  });
  CHECK(seconds_in_statistics(text, 1, "waited ") > 0);
}

TEST_CASE("spans may overlap, end on another thread, end twice, or never end") {
  const auto [text, trace] = record([](MPSystem& pe) {
    const SpanId first = begin_span(pe, "task");
    const SpanId second = begin_span(pe, "task");
    std::jthread([&] { end_span(pe, first); }).join();
    static_cast<void>(begin_span(pe, "endless"));
    end_span(pe, first);  // its slot is another's by now
    end_span(pe, SpanId{});
    end_span(pe, SpanId{~std::uint64_t{0}});
    end_span(pe, second);
  });
  const std::vector<Trace::Span> tasks = trace.named(1, "task");
  REQUIRE(tasks.size() == 2);
  CHECK(tasks[0].track != tasks[1].track);
  CHECK(tasks[0].args + tasks[1].args == "{}{}");
  CHECK(trace.named(1, "endless").at(0).args == R"({"unfinished":true})");
  CHECK(shown(text) == has("\n spans time name\n"));
  CHECK(text.substr(text.rfind('\n', text.find(R"( s "task")")), 4) == "\n 2 ");
}

TEST_CASE("any span name stays text, and a long one is cut between characters") {
  const std::string fits(111, 'x');
  const auto [text, trace] = record([&](MPSystem& pe) {
    mark(pe, "a \"b\"\\\n\x1b[2J é");
    mark(pe, "\xff\xc2\x9b");
    mark(pe, fits + "é");
    mark(pe, "");
  });
  CHECK(shown(text) == has(R"( "a \"b\"\\\x0a\x1b[2J é")"));
  CHECK(shown(text) == has(R"( "\xff\xc2\x9b")"));
  for (const std::string& name : {std::string("a \"b\"\\\n\x1b[2J é"), fits, std::string()}) {
    CHECK(trace.named(1, name).size() == 1);
  }
}

TEST_CASE("a full trace keeps the last spans whole, and the statistics lump the later names") {
  const auto name = [](std::size_t i) { return std::string(i % 100, '.') + std::to_string(i); };
  const auto [text, trace] = record(
      [&](MPSystem& pe) {
        for (std::size_t i = 0; i < 300; ++i) mark(pe, name(i));
      },
      "4k");
  std::set<std::string> kept;
  for (const Trace::Span& span : trace.spans) {
    if (span.track != 1) kept.insert(span.name);
  }
  std::set<std::string> last;
  for (std::size_t i = trace.dropped_events; i < 300; ++i) last.insert(name(i));
  CHECK(kept == last);
  CHECK((kept.size() > 20 && kept.size() < 128));
  CHECK(text.substr(text.rfind('\n', text.find(" s other names\n")), 5) == "\n 44 ");
}

TEST_CASE("the time of a name does not wrap round, however many long spans overlap") {
  observe::Log log;
  const observe::Time week = Duration(7 * 24h).count();
  for (int i = 0; i < 20000; ++i) log.end_named(0, {}, week, true);
  CHECK(log.header().name_totals[0].time >= 15000 * week);
}

volatile std::sig_atomic_t signals_handled = 0;

// It stands for the recorder, whose locks quit needs.
struct Interrupted final : work::Listener {
  void interrupt() {
    const int before = signals_handled;
    undisturbed = undisturbed && std::raise(SIGUSR1) == 0 && signals_handled == before;
  }
  void state_changed(work::State /*state*/) noexcept override { interrupt(); }
  void span_began(std::size_t /*slot*/, const work::OpenSpan& /*span*/) noexcept override {
    interrupt();
  }
  void span_ended(std::size_t /*slot*/, const work::OpenSpan& /*span*/,
                  bool /*finished*/) noexcept override {
    interrupt();
  }

  bool undisturbed = true;
};

TEST_CASE("a signal's handler, which may quit, does not run while a mark is being recorded") {
  const auto before = std::signal(SIGUSR1, [](int) { signals_handled = signals_handled + 1; });
  work::Ledger ledger;
  Interrupted listener;
  ledger.add(listener);
  ledger.begin_work();
  ledger.end_span(ledger.begin_span("task"));
  ledger.remove(listener);
  CHECK((std::signal(SIGUSR1, before) != SIG_ERR));
  CHECK(listener.undisturbed);
  CHECK(int{signals_handled} == 4);
}

}  // namespace
}  // namespace mpsystem::testing
