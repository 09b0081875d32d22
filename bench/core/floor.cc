// What the machine can do with no library at all. `floor line` prints the microseconds that one
// cache line takes between two cores, and `floor memcpy` the GB/s of copying 1 MiB.
#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <vector>

namespace {

template <typename Work>
double seconds_of(Work work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

void bind_to_core(std::size_t core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0) throw std::runtime_error("needs two cores");
}

double cache_line_microseconds() {
  constexpr long hops = 200'000;
  alignas(128) static std::atomic<long> ball;
  const auto play = [](long side) {
    bind_to_core(static_cast<std::size_t>(side));
    for (long hop = side; hop < hops; hop += 2) {
      while (ball.load(std::memory_order_acquire) != hop) {
      }
      ball.store(hop + 1, std::memory_order_release);
    }
  };
  const std::jthread other(play, 1);
  return seconds_of([&] { play(0); }) * 1e6 / hops;
}

double memcpy_gigabytes_per_second() {
  constexpr std::size_t size = std::size_t{1} << 20;
  constexpr int copies = 1000;
  const std::vector<char> from(size, 1);
  std::vector<char> into(size);
  return 1e-9 * size * copies / seconds_of([&] {
           for (int copy = 0; copy < copies; ++copy) {
             std::memcpy(into.data(), from.data(), size);
             asm volatile("" : : "r"(into.data()) : "memory");  // keeps every copy
           }
         });
}

}  // namespace

int main(int argc, char** argv) {
  const bool line = argc > 1 && std::string_view(argv[1]) == "line";
  std::printf("%.5g\n", line ? cache_line_microseconds() : memcpy_gigabytes_per_second());
}
