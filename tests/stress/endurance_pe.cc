// Usage: endurance_pe MINUTES
// One PE of a long job of mixed traffic. It samples its own memory and descriptors and its agent's,
// and fails if they have grown since the first third.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include "tests/harness/courier.h"
#include "tests/harness/ticker.h"

namespace mpsystem::testing {
namespace {

using Clock = std::chrono::steady_clock;
constexpr unsigned messages_per_round = 100;

struct Usage {
  static Usage now() {
    Usage usage;
    for (const pid_t process : {getpid(), getppid()}) {
      const std::string folder = "/proc/" + std::to_string(process);
      std::size_t pages = 0;
      std::ifstream(folder + "/statm") >> pages >> pages;
      usage.kibibytes += pages * static_cast<std::size_t>(getpagesize()) / kibibyte;
      usage.descriptors += std::distance(std::filesystem::directory_iterator(folder + "/fd"), {});
    }
    return usage;
  }

  std::size_t kibibytes = 0;
  std::ptrdiff_t descriptors = 0;
};

void exchange(MPSystem& pe, Courier& courier, Random& random, unsigned round) {
  const Pe to = (pe.this_pe() + round) % pe.pe_count() + 1;
  for (unsigned count = 0; count < messages_per_round; ++count) {
    if (random.one_in(10)) {
      courier.send(to, random.up_to(max_system_message_size), system_opcode);
    } else {
      courier.send(to, random.up_to(random.one_in(100) ? 2 * mebibyte : 64 * kibibyte));
    }
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // the helper thread's turn
  for (unsigned count = 0; count < messages_per_round && !courier.told_to_quit(); ++count)
    courier.recv();
}

int endure(Duration length) {
  const Ticker ticker;
  const auto pe = create(courier_options());
  pe->start();
  pe->sync();
  Courier courier(*pe);
  courier.mix_ways(pe->this_pe());
  Random random(pe->this_pe());
  std::array<Usage, 3> most{};  // in each third
  unsigned rounds = 0;
  for (const auto start = Clock::now(); !courier.told_to_quit(); ++rounds) {
    const auto third = static_cast<std::size_t>(3 * (Clock::now() - start) / length);
    if (third > 2 && pe->this_pe() == main_pe) break;
    exchange(*pe, courier, random, rounds);
    if (rounds % 20 != 0 || third > 2) continue;
    const Usage usage = Usage::now();
    most.at(third) = {std::max(most.at(third).kibibytes, usage.kibibytes),
                      std::max(most.at(third).descriptors, usage.descriptors)};
  }
  std::cout << "PE " << pe->this_pe() << " sent " << rounds * messages_per_round
            << " messages. Most in each third:";
  for (const Usage& each : most)
    std::cout << ' ' << each.kibibytes << " KiB, " << each.descriptors << " descriptors;";
  std::cout << '\n' << std::flush;
  const bool flat = most[2].kibibytes <= most[0].kibibytes * 11 / 10 &&
                    most[2].descriptors <= most[0].descriptors;
  return pe->quit(flat ? 0 : 1);
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  return argc == 2 ? mpsystem::testing::endure(std::chrono::minutes(std::stoi(argv[1]))) : 2;
}
