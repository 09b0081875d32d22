#include "mpsystem/core/shutdown.h"

#include "mpsystem/base/diagnostic.h"

namespace mpsystem {

namespace {

// `done` is told whether the drain has just found nothing more to discard.
template <typename Condition>
void drain_until(Context& context, Traffic& traffic, Condition done) {
  for (Waiter waiter(context.pacing, {"quit"}); !done(traffic.discard_arrivals());) waiter.pause();
}

}  // namespace

void flush_in_quit(Context& context, Traffic& traffic) {
  if (traffic.flushed()) return;
  drain_until(context, traffic, [&](bool) { return traffic.flushed() || context.ending; });
}

void call_roll(Context& context, Traffic& traffic, Watchdog& watchdog) {
  const std::uint64_t finished = traffic.roll_call().finished();
  if (finished == 0) return;
  watchdog.start(Watchdog::Stage::roll_call);
  const auto for_each_worker = [&](auto done) {
    for (Pe worker = main_pe + 1; worker <= traffic.info().pe_count; ++worker) {
      watchdog.await_in_roll_call(worker);
      drain_until(context, traffic, [&](bool) {
        return context.ending || traffic.roll_call().has_answered(worker) || done(worker);
      });
    }
  };
  for_each_worker([&](Pe worker) {
    return traffic.send(Layer::roll_call, worker, opcodes::roll_call,
                        std::as_bytes(std::span(&finished, 1)), Lane::system, WhenFull::refuse);
  });
  for_each_worker([](Pe) { return false; });
}

int Shutdown::run(int error, bool together, const std::vector<Gather>& gathers) {
  Handshake& handshake = traffic.handshake();
  traffic.begin_discarding();
  if (error == 0 && info.this_pe != main_pe) {
    handshake.arrive();
    traffic.excuse_from_roll_call();
    say_farewell();
    drain_until([&](bool) { return handshake.ended(); });
  } else if (error == 0 && together) {
    handshake.arrive();
    drain_until(
        [&](bool) { return context.farewells.size() + 1 == info.pe_count || handshake.ending(); });
  } else if (error == 0) {
    call_roll(context, traffic, watchdog);
  }
  agree(error);
  int status = count_and_drain();

  watchdog.reach(Watchdog::Stage::leaving);
  traffic.close();
  for (const Gather& each : gathers) {
    if (!gather(each) && status == 0) status = 1;
  }
  bootstrap.leave();
  return status;
}

template <typename Condition>
void Shutdown::drain_until(Condition done) {
  mpsystem::drain_until(context, traffic, done);
}

void Shutdown::say_farewell() {
  const Notice notice{info.notice_opcode, 0};
  drain_until([&](bool) { return traffic.flushed() || traffic.handshake().ending(); });
  drain_until([&](bool) {
    return traffic.handshake().ending() ||
           traffic.send(Layer::runtime, main_pe, opcodes::farewell,
                        std::as_bytes(std::span(&notice, 1)), Lane::data, WhenFull::refuse);
  });
}

void Shutdown::agree(int error) {
  Handshake& handshake = traffic.handshake();
  const bool is_main = info.this_pe == main_pe;
  if (is_main || !handshake.ended()) {
    watchdog.start(is_main ? Watchdog::Stage::awaiting_workers : Watchdog::Stage::awaiting_main);
  } else {
    watchdog.start(Watchdog::Stage::draining);
  }

  // An error that has already reached this PE came first, and is the one to report.
  traffic.discard_arrivals();
  if (error != 0 && handshake.first_error() == 0) {
    (Diagnostic(info.this_pe) << "quit with error " << error).print();
  }
  traffic.stop_sending();
  handshake.announce_quit(error);
  drain_until([&](bool) { return handshake.agreed(); });

  if (is_main) {
    watchdog.reach(Watchdog::Stage::draining);
  } else {
    watchdog.start(Watchdog::Stage::draining);
  }
}

int Shutdown::count_and_drain() {
  const int status = info.this_pe == main_pe ? exit_status(traffic.handshake().first_error()) : 0;
  std::vector<Tally> sent(info.pe_count);
  for (Pe pe = main_pe; pe <= info.pe_count; ++pe) {
    sent[pe - 1] = {context.frames_sent_to[pe], static_cast<std::uint64_t>(status)};
  }

  MPSYSTEM_ASSERT(traffic.handshake().agreed());
  context.pacing.must_poll = true;  // the barrier notifies no event count
  bootstrap.begin_tally(sent);
  Tally expected;
  drain_until([&](bool) {
    const std::optional<Tally> sum = bootstrap.test_tally();
    if (sum) expected = *sum;
    return sum.has_value();
  });
  drain_until([&](bool emptied) {
    MPSYSTEM_ASSERT(context.frames_arrived <= expected.frames);
    return emptied && context.frames_arrived == expected.frames && traffic.settled();
  });
  for (Pe pe = main_pe; pe <= info.pe_count; ++pe) {
    MPSYSTEM_ASSERT(context.frames_sent_to[pe] == sent[pe - 1].frames);  // the counts were final
  }
  return static_cast<int>(expected.status);
}

// A failing callback must not keep this PE from its part in the gather.
bool Shutdown::gather(const Gather& gather) {
  bool succeeded = true;
  const auto guarded = [&](const auto& callback) {
    try {
      callback();
    } catch (const std::exception& failure) {
      (Diagnostic(info.this_pe) << "gathering at quit failed: " << failure.what()).print();
      succeeded = false;
    } catch (...) {
      (Diagnostic(info.this_pe) << "gathering at quit failed").print();
      succeeded = false;
    }
  };
  std::vector<std::byte> blob;
  guarded([&] { blob = gather.produce(); });
  bootstrap.gather(blob, [&](Pe pe, Bytes bytes) { guarded([&] { gather.consume(pe, bytes); }); });
  return succeeded;
}

}  // namespace mpsystem
