#include "mpsystem/engine/clock_pings.h"

namespace mpsystem {
namespace {

using observe::read_clock;

void send_clock_message(Traffic& traffic, Pe to, Opcode opcode) {
  traffic.send(Layer::observer, {to, Lane::data, opcode, {}}, WhenFull::wait);
}

// Says no if the pings are over, the job is ending or `from` has quit or been lost.
bool await_ping(Traffic& traffic, Pe from) {
  for (; !traffic.probe(Layer::observer); traffic.wait(Layer::observer, forever, nullptr)) {
    const Links& links = traffic.links();
    if (traffic.ending() || links.has_quit(from) || links.changes(from) > 0) return false;
  }
  return traffic.recv(Layer::observer, {}).opcode == opcodes::clock_ping;
}

std::vector<observe::RoundTrip> ping(Traffic& traffic, Pe worker) {
  std::vector<observe::RoundTrip> round_trips;
  while (round_trips.size() < observe::clock_rounds) {
    const observe::Time sent = read_clock();
    send_clock_message(traffic, worker, opcodes::clock_ping);
    if (!await_ping(traffic, worker)) break;
    round_trips.push_back({sent, read_clock()});
  }
  return round_trips;
}

}  // namespace

observe::ClockExchange exchange_pings(Traffic& traffic) {
  observe::ClockExchange exchange;
  if (traffic.info().incarnation > 0) return exchange;
  if (traffic.info().this_pe != main_pe) {
    for (std::size_t round = 0; await_ping(traffic, main_pe); ++round) {
      exchange.readings.at(round) = read_clock();
      send_clock_message(traffic, main_pe, opcodes::clock_ping);
    }
    return exchange;
  }
  const Pe pe_count = traffic.info().pe_count;
  exchange.round_trips.resize(pe_count);
  for (Pe worker = main_pe + 1; worker <= pe_count && !traffic.ending(); ++worker) {
    exchange.round_trips[worker - 1] = ping(traffic, worker);
  }
  for (Pe worker = main_pe + 1; worker <= pe_count; ++worker) {
    send_clock_message(traffic, worker, opcodes::clock_done);
  }
  traffic.flush();
  return exchange;
}

}  // namespace mpsystem
