// Three PEs, as threads, add up their numbers. The main PE prints the sum.
#include <mpsystem/services/collectives.h>
#include <mpsystem/threads.h>

#include <cstdio>
#include <thread>

int main() {
  std::vector<std::jthread> threads;
  for (auto& backend : mpsystem::create_threads(3)) {
    threads.emplace_back([backend = std::move(backend)]() mutable {
      mpsystem::Dispatcher job(std::move(backend));
      job.start();
      job.sync();
      unsigned sum = job.this_pe();
      mpsystem::all_reduce(job, sum, std::plus<>{});
      if (job.this_pe() == mpsystem::main_pe) std::printf("%u\n", sum);
      job.quit_together();
    });
  }
}
