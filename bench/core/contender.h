// What the workloads need from a way of passing messages. Each benchmark program links one
// definition: eden_contender.cc, mpi_contender.cc or socket_contender.cc. PEs are numbered from 1.
#pragma once

#include <cstdint>
#include <span>

namespace bench {

using Payload = std::span<std::uint8_t>;

struct Place {
  unsigned pe = 0;
  unsigned pe_count = 0;
};

Place start(int argc, char** argv);
void finish();

void send(unsigned to, Payload payload);
void receive(unsigned from, Payload into);
bool probe();
// As receive, but without taking a core from the PE that is being timed.
void receive_idly(unsigned from, Payload into);

// The same payload `count` times, as fast as it will go.
void send_stream(unsigned to, Payload payload, long count);
void receive_stream(unsigned from, Payload into, long count);

}  // namespace bench
