// What the statistics and the trace say, for jobs whose every message is known.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "mpsystem/loans.h"
#include "mpsystem/observe/clocks.h"
#include "mpsystem/threads.h"
#include "tests/observe/observed.h"
#include "tests/observe/trace.h"

namespace mpsystem::testing {
namespace {

using namespace std::chrono_literals;

const std::array<std::byte, 1000> zeros{};
Bytes zero_bytes(std::size_t size) { return Bytes(zeros).first(size); }

// Takes the next message that is not a worker's notice.
Envelope recv_data(MPSystem& pe) {
  std::array<std::byte, zeros.size()> buffer{};
  for (;;) {
    const Envelope message = pe.recv(buffer);
    if (message.opcode != pe.info().notice_opcode) return message;
  }
}

Notice recv_notice(MPSystem& pe) {
  Notice notice;
  CHECK(pe.recv(std::as_writable_bytes(std::span(&notice, 1))).opcode == pe.info().notice_opcode);
  return notice;
}

TEST_CASE("nothing is printed unless it is asked for") {
  CHECK(run_observed(2, {}, [](MPSystem&) {}).empty());
  CHECK(run_observed(2, {{"MPSYSTEM_TRACE", scratch_path()}}, [](MPSystem&) {}).empty());
}

TEST_CASE("waiting in quit is not the runtime's") {
  const std::string text = run_observed(2, {{"MPSYSTEM_STATS", "1"}}, [](MPSystem& pe) {
    if (pe.this_pe() == 2) std::this_thread::sleep_for(20ms);
  });
  CHECK(shown(text.substr(0, text.find('\n'))) == has("waited 0.000 s (0%), sleeps 0"));
}

TEST_CASE("statistics count by peer and opcode, and leave out the clock messages") {
  Variables variables = {{"MPSYSTEM_STATS", "1"}};
  SUBCASE("alone") {}
  SUBCASE("with a trace") { variables["MPSYSTEM_TRACE"] = scratch_path(); }
  const auto body = [](MPSystem& pe) {
    if (pe.this_pe() == 2) {
      for (std::size_t size : {10U, 20U, 0U}) pe.send(3, 7, zero_bytes(size));
      CHECK(pe.try_send(3, 8, zero_bytes(5)));
      pe.send(2, 7, zero_bytes(100));
      recv_data(pe);
    }
    for (int i = 0; i < 4 && pe.this_pe() == 3; ++i) recv_data(pe);
  };
  const std::string text = run_observed(3, variables, body, {.opcode_names = {{7, "TASK"}}});
  CHECK(shown(text) == has("\n peer opcode sent bytes received bytes refusals\n"
                           " 2 TASK 1 100 1 100 0\n"
                           " 3 TASK 3 30 0 0 0\n"
                           " 3 opcode 8 1 5 0 0 0\n"
                           " all 5 135 1 100 0\n"
                           " frames sent 4, messages per frame 1.0\n"
                           " discarded by shutdown: messages 0, bytes 0\n"
                           "mpsystem: PE 3: ran "));
  CHECK(shown(text) ==
        has(" refusals\n 2 TASK 0 0 3 30 0\n 2 opcode 8 0 0 1 5 0\n all 0 0 4 35 0\n"));
}

TEST_CASE("loans, their refusals and borrowed messages are counted") {
  std::size_t accepted = 0;
  std::atomic<bool> full = false;
  const std::string text = run_observed(2, {{"MPSYSTEM_STATS", "1"}}, [&](MPSystem& pe) {
    if (pe.this_pe() == main_pe) {
      for (; Loan message = try_loan(pe, 2, 100'000); ++accepted) message.send(1, 100'000);
      full = true;
      loan(pe, 2, 100'000).send(2, 7);
      return;
    }
    while (!full) std::this_thread::sleep_for(1ms);
    while (borrow(pe).envelope().opcode == 1) continue;
  });
  const std::string totals = std::to_string(accepted) + " " + std::to_string(accepted) + "00000";
  CHECK(shown(text) == has(" 2 opcode 1 " + totals + " 0 0 0\n 2 opcode 2 1 7 0 0 1\n"));
  CHECK(shown(text) == has(" 1 opcode 1 0 0 " + totals + " 0\n"));
}

TEST_CASE("statistics count refusals, and what shutdown discarded") {
  std::size_t accepted = 0;
  std::atomic<bool> full = false;
  const std::string text = run_observed(2, {{"MPSYSTEM_STATS", "1"}}, [&](MPSystem& pe) {
    if (pe.this_pe() == main_pe) {
      while (pe.try_send(2, 1, zeros)) ++accepted;
      for (int i = 0; i < 2; ++i) CHECK_FALSE(pe.try_send(2, 1, zeros));
      full = true;
    }
    while (!full) std::this_thread::sleep_for(1ms);
  });
  const std::string count = std::to_string(accepted);
  CHECK(shown(text) == has(" 2 opcode 1 " + count + " " + count + "000 0 0 3\n"));
  CHECK(shown(text) ==
        has("discarded by shutdown: messages " + count + ", bytes " + count + "000\n"));
}

TEST_CASE("waiting and working are told apart") {
  const std::string path = scratch_path();
  const std::string text =
      run_observed(1, {{"MPSYSTEM_STATS", "1"}, {"MPSYSTEM_TRACE", path}}, [](MPSystem& pe) {
        std::this_thread::sleep_for(20ms);
        CHECK(pe.wait(30ms) == Event::timeout);
        CHECK(pe.wait(0ms) == Event::timeout);
      });
  const double waited = seconds_in_statistics(text, 1, "waited ");
  CHECK(waited >= 0.030);
  CHECK(seconds_in_statistics(text, 1, "ran ") >= waited + 0.019);
  CHECK(seconds_in_statistics(text, 1, "worked ") >= 0.020);

  const std::vector<Trace::Span> spans = read_trace(path).spans;
  REQUIRE(spans.size() == 4);
  CHECK(spans[0].name + spans[1].name + spans[2].name + spans[3].name ==
        "workingwaitingworkingquitting");
  CHECK(spans[0].end - spans[0].begin >= 19'999'000);
  CHECK(spans[1].end - spans[1].begin >= 30'000'000);
}

// Every message has a size of its own, so that an arrow to the wrong receive shows.
void all_to_all(MPSystem& pe) {
  for (std::uint32_t size = 0; size < 50; ++size) {
    for (Pe to = 1; to <= pe.pe_count(); ++to) pe.send(to, size % 3, zero_bytes(size));
  }
  for (Pe i = 0; i < 50 * pe.pe_count(); ++i) CHECK(recv_data(pe).opcode < 3);
}

TEST_CASE("the trace has a track per PE and an arrow per message, overtaking or not") {
  const std::string path = scratch_path();
  run_observed(4, {{"MPSYSTEM_TRACE", path}}, all_to_all, {.system_opcodes = {1}});
  const Trace trace = read_trace(path);
  CHECK(trace.tracks.size() == 4);
  CHECK(trace.tracks.at(3) == "PE 3 on host 0");
  CHECK(trace.arrows.size() == 4 * 4 * 50);
  CHECK(trace.dropped_events == 0);
  for (const Trace::Clock& clock : trace.clocks) CHECK((clock.lead == 0 && clock.error == 0));
}

TEST_CASE("a send that must wait shows as waiting, and keeps its arrow") {
  const std::string path = scratch_path();
  std::atomic<std::size_t> count = 0;
  run_observed(2, {{"MPSYSTEM_TRACE", path}}, [&](MPSystem& pe) {
    if (pe.this_pe() == main_pe) {
      std::size_t accepted = 0;
      while (pe.try_send(2, 1, zeros)) ++accepted;
      count = accepted + 1;
      pe.send(2, 1, zeros);
    } else {
      while (count == 0) std::this_thread::sleep_for(1ms);
      std::this_thread::sleep_for(50ms);
      for (std::size_t i = 0; i < count; ++i) recv_data(pe);
    }
  });
  const Trace trace = read_trace(path);
  CHECK(trace.arrows.size() == count);
  for (const Trace::Span& span : trace.named(1, "waiting")) CHECK(span.args == R"({"in":"send"})");
}

TEST_CASE("a full trace keeps the end and says what it dropped, and the statistics stay exact") {
  const std::string path = scratch_path();
  const Variables variables = {
      {"MPSYSTEM_STATS", "1"}, {"MPSYSTEM_TRACE", path}, {"MPSYSTEM_TRACE_MEMORY", "4k"}};
  const std::string text = run_observed(1, variables, [](MPSystem& pe) {
    for (std::size_t size = 1; size <= 200; ++size) {
      pe.send(1, 1, zero_bytes(size));
      recv_data(pe);
    }
  });
  const Trace trace = read_trace(path);
  CHECK(trace.dropped_events == 400 - 127);
  CHECK(shown(text) == has("dropped 273 events"));
  CHECK(shown(text) == has(" all 200 20100 200 20100 0\n"));
  CHECK(trace.spans.at(0).name == "events dropped: trace memory full");
  CHECK(trace.named(1, "recv opcode 1").size() == 64);
  CHECK(trace.named(1, "recv opcode 1").back().args == R"({"bytes":200,"from":1})");
  CHECK(trace.arrows.size() == 63);  // the oldest receive has lost its send
}

TEST_CASE("arrows join the right ends when PEs have dropped different parts") {
  const std::string path = scratch_path();
  run_observed(2, {{"MPSYSTEM_TRACE", path}, {"MPSYSTEM_TRACE_MEMORY", "4k"}}, [](MPSystem& pe) {
    for (std::size_t size = 0; size < 300; ++size) {
      if (pe.this_pe() == main_pe) {
        recv_data(pe);
        continue;
      }
      pe.send(1, 1, zero_bytes(size));
      for (int i = 0; i < 3; ++i) pe.send(2, 2, {});
    }
  });
  const Trace trace = read_trace(path);
  CHECK(trace.arrows.size() == trace.named(2, "send opcode 1").size());
  CHECK(trace.arrows.size() > 20);
}

TEST_CASE("any opcode name is safe in the file") {
  const std::string path = scratch_path();
  const Options options = {.opcode_names = {{0, "a \"b\"\\\n%s é"}, {1, "\xff"}}};
  run_observed(1, {{"MPSYSTEM_TRACE", path}}, all_to_all, options);
  const Trace trace = read_trace(path);
  CHECK(trace.named(1, "send a \"b\"\\\n%s é").size() == 17);
  CHECK(trace.named(1, "recv \uFFFD").size() == 17);
}

TEST_CASE("an unwritable path fails the start, and a full disk is reported") {
  run_unstarted(2, {{"MPSYSTEM_TRACE", scratch_path() + "/trace"}}, {}, [](auto pe) {
    try {
      pe->start();
      CHECK(pe->this_pe() != main_pe);
      pe->sync();
      CHECK(recv_notice(*pe).error == 1);
    } catch (const Error& error) {
      CHECK(pe->this_pe() == main_pe);
      CHECK(shown(error.what()) == has("/trace: No such file or directory"));
    }
    CHECK(pe->quit(0) == 1);
  });
  const auto fail_to_write = [](MPSystem& pe) {
    all_to_all(pe);
    if (pe.this_pe() == main_pe) CHECK(pe.quit_together() == 1);
  };
  CHECK(shown(run_observed(2, {{"MPSYSTEM_TRACE", "/dev/full"}}, fail_to_write)) ==
        has("cannot write /dev/full: No space left on device"));
}

TEST_CASE("a PE that quits before sync holds up nobody, and no clock message gets through") {
  for (Pe quitter = 1; quitter <= 3; ++quitter) {
    const std::string path = scratch_path();
    run_unstarted(3, {{"MPSYSTEM_TRACE", path}}, {}, [&](auto pe) {
      pe->start();
      if (pe->this_pe() != quitter) {
        pe->sync();
        CHECK(recv_notice(*pe).error == 0);
      }
      CHECK(pe->quit(0) == 0);
    });
    const Trace trace = read_trace(path);
    CHECK(trace.tracks.size() == 3);
    CHECK(trace.clocks.at(quitter - 1).error.has_value() == (quitter == main_pe));
  }
}

TEST_CASE("a wake from before sync survives the clock exchange") {
  run_unstarted(2, {{"MPSYSTEM_TRACE", scratch_path()}}, {}, [](auto pe) {
    pe->start();
    if (pe->this_pe() == 2) pe->wake();
    pe->sync();
    if (pe->this_pe() == 2) CHECK(pe->wait(20s) == Event::woken);
    pe->quit_together();
  });
}

TEST_CASE("destroying a PE without quit still reports") {
  const std::string path = scratch_path();
  run_unstarted(1, {{"MPSYSTEM_TRACE", path}}, {}, [](auto pe) {
    pe->start();
    pe->sync();
    all_to_all(*pe);
  });
  CHECK(read_trace(path).arrows.size() == 50);
}

TEST_CASE("clock offsets come from the tightest bounds, and are shared where they overlap") {
  observe::ClockExchange exchange;
  exchange.round_trips = {{}, {{0, 100}}, {{200, 300}, {400, 900}}, {{1000, 1040}}, {}};
  std::vector<observe::Summary> summaries(5);
  summaries[1].totals.clock = {70};          // ahead by -30 to 70: the main PE's clock
  summaries[2].totals.clock = {5300, 5460};  // by 5000 to 5100, and by 4560 to 5060
  summaries[3].totals.clock = {6080};        // by 5040 to 5080: the same clock as the last
  summaries[0].totals.wall_clock_lead = 900;
  summaries[4].totals.wall_clock_lead = 1000;
  const auto offsets = observe::clock_offsets(exchange, summaries);
  CHECK((offsets[1].lead == 0 && offsets[1].error == 0));
  CHECK((offsets[2].lead == 5050 && offsets[2].error == 10));
  CHECK((offsets[3].lead == 5050 && offsets[3].error == 10));
  CHECK((offsets[4].lead == -100 && !offsets[4].error));
}

}  // namespace
}  // namespace mpsystem::testing
