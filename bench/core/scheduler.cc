// Plays Eden's scheduler on PE 1 while the other PEs flood it with messages of 1 MiB, and prints
// the percentage of its CPU time that its threads get.
#include <chrono>
#include <cstdio>
#include <ctime>
#include <vector>

#include "rts/eden/mpsystem_eden.h"

namespace {

using namespace std::chrono_literals;
using Duration = std::chrono::nanoseconds;

constexpr std::uint32_t pp_finish = 0x53;
constexpr std::uint32_t pp_data = 0x57;
constexpr std::uint32_t message_size = 1 << 20;
constexpr Duration unpacking = 500us;
constexpr Duration turn = 100us;
constexpr Duration whole_run = 1s;

Duration cpu_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

void compute(Duration length) {
  for (const Duration end = cpu_time() + length; cpu_time() < end;) continue;
}

std::uint32_t receive(std::vector<std::uint8_t>& buffer) {
  std::uint32_t opcode = 0;
  std::uint32_t sender = 0;
  MP_recv(message_size, buffer.data(), &opcode, &sender);
  return opcode;
}

double schedule(std::vector<std::uint8_t>& buffer) {
  receive(buffer);  // the flood has begun
  const Duration began = cpu_time();
  Duration in_threads{};
  while (cpu_time() - began < whole_run) {
    while (MP_probe()) {
      receive(buffer);
      compute(unpacking);
    }
    compute(turn);
    in_threads += turn;
  }
  return 100.0 * std::chrono::duration<double>(in_threads) / (cpu_time() - began);
}

}  // namespace

int main(int argc, char** argv) {
  MP_start(&argc, &argv);
  MP_sync();
  std::vector<std::uint8_t> buffer(message_size);
  if (IAmMainThread) {
    std::printf("%.3g\n", schedule(buffer));
  } else {
    while (!MP_probe() || receive(buffer) != pp_finish) {
      MP_send(1, pp_data, buffer.data(), message_size);
    }
  }
  MP_quit(0);
}
