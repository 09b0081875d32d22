#include "mpsystem/engine/shutdown.h"

#include "mpsystem/base/diagnostic.h"

namespace mpsystem {

int Shutdown::run(const Departure& departure) {
  port.begin_discarding();
  if (departure.by_main) backend.close_to_new_lives();
  if (!departure.ends_job()) {
    traffic.handshake().arrive();
    traffic.roll_call().leave();
    departure.by_main ? await_workers() : await_main();
  } else if (departure.error == 0) {
    call_roll();
  }
  agree(departure.error);
  const int status = count_and_drain();

  watchdog.reach(Watchdog::Stage::leaving);
  traffic.close();
  return status;
}

// `done` is told whether the drain has just found nothing more to discard.
template <typename Condition>
void Shutdown::drain_until(Condition done) {
  for (Waiter waiter(pacing, {"quit"}); !done(traffic.discard_arrivals());) waiter.pause();
}

void Shutdown::await_workers() {
  drain_until(
      [&](bool) { return !traffic.links().awaits_workers() || traffic.handshake().ending(); });
}

// Delivers what was accepted, says farewell, and waits for the end.
void Shutdown::await_main() {
  const Handshake& handshake = traffic.handshake();

  const Notice notice{info.notice_opcode, 0};
  const Outgoing farewell{main_pe, Lane::data, opcodes::farewell,
                          std::as_bytes(std::span(&notice, 1))};
  drain_until([&](bool) { return traffic.flushed() || handshake.ending(); });
  drain_until([&](bool) {
    return handshake.ending() || traffic.send(Layer::runtime, farewell, WhenFull::refuse);
  });
  drain_until([&](bool) { return handshake.ended(); });
}

// Waits until every worker has answered the RollCall, or has failed.
void Shutdown::call_roll() {
  RollCall& roll_call = traffic.roll_call();
  const auto questions = roll_call.open(info.pe_count);
  if (questions.empty()) return;
  watchdog.start(Watchdog::Stage::roll_call);
  const auto for_each_question = [&](auto done) {
    for (const auto& each : questions) {
      const Pe worker = each.first;
      watchdog.await_in_roll_call(worker);
      drain_until([&](bool) {
        return traffic.links().ending() || roll_call.has_answered(worker) ||
               done(worker, std::as_bytes(std::span(&each.second, 1)));
      });
    }
  };
  for_each_question([&](Pe worker, Bytes question) {
    return traffic.send(Layer::roll_call, {worker, Lane::system, opcodes::roll_call, question},
                        WhenFull::refuse);
  });
  for_each_question([](Pe, Bytes) { return false; });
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
  if (is_main) await_last_life();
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
    await_last_life();
  }
}

// So that the main PE tells every life of the end, and all PEs count the same links.
void Shutdown::await_last_life() {
  const auto has_heard = [&](bool) {
    return backend.is_closed_to_new_lives() && !traffic.has_news();
  };
  if (!has_heard(false)) drain_until(has_heard);
}

// A sum over all senders would count frames of a lost life that never come, or else take some that
// did come for a survivor's.
bool Shutdown::has_all_frames(const Tally& expected) const {
  const std::span<const std::uint64_t> by_sender = backend.tally_by_sender();
  if (by_sender.empty()) {
    MPSYSTEM_ASSERT(port.frames_arrived() <= expected.frames);
    return port.frames_arrived() == expected.frames;
  }
  for (Pe pe = main_pe; pe <= info.pe_count; ++pe) {
    const bool is_lost = traffic.links().state(pe) == Links::State::lost;
    if (!is_lost && port.frames_arrived_from(pe) != by_sender[pe]) return false;
  }
  return true;
}

int Shutdown::count_and_drain() {
  const int status = info.this_pe == main_pe ? exit_status(traffic.handshake().first_error()) : 0;
  std::vector<Tally> sent(info.pe_count);
  for (Pe pe = main_pe; pe <= info.pe_count; ++pe) {
    sent[pe - 1] = {port.frames_sent_to(pe), static_cast<std::uint64_t>(status)};
  }

  MPSYSTEM_ASSERT(traffic.handshake().agreed());
  if (!backend.notifies_of_tally()) pacing.must_poll = true;
  backend.begin_tally(sent);
  Tally expected;
  drain_until([&](bool) {
    const std::optional<Tally> sum = backend.test_tally();
    if (sum) expected = *sum;
    return sum.has_value();
  });
  pacing.must_poll = true;  // a transport need not notify when it has settled
  drain_until(
      [&](bool emptied) { return emptied && has_all_frames(expected) && traffic.settled(); });
  for (Pe pe = main_pe; pe <= info.pe_count; ++pe) {
    // The counts were final. Those of a lost link are forgotten.
    MPSYSTEM_ASSERT(port.frames_sent_to(pe) <= sent[pe - 1].frames);
  }
  return static_cast<int>(expected.status);
}

}  // namespace mpsystem
