#include "bench/services/pairs.h"

#include <mpi.h>

#include <chrono>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "mpsystem/services/collectives.h"

namespace mpsystem::bench {
namespace {

constexpr int timed_pairs = 9;

// The time of the slower PE, since the root of a broadcast is done before its data has arrived.
// Each side waits in its own barriers. A PE that spun in MPI's would take a core from ours.
double take_sample(Dispatcher& job, const std::string& work, const Side& side, bool is_mpi) {
  side.prepare();
  barrier(job);
  if (is_mpi) MPI_Barrier(MPI_COMM_WORLD);
  const auto begun = std::chrono::steady_clock::now();
  side.work();
  double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count();
  if (is_mpi) MPI_Barrier(MPI_COMM_WORLD);
  all_reduce(job, seconds, op::max);
  if (!side.verify()) throw std::runtime_error(work + " gave a wrong result");
  return side.sample(seconds);
}

}  // namespace

void compare(Dispatcher& job, const Comparison& comparison) {
  nlohmann::ordered_json row{
      {"work", comparison.work}, {"backend", job.info().backend}, {"unit", comparison.unit}};
  if (!comparison.goal.empty()) row["goal"] = comparison.goal;
  // Pair 0 warms both sides up.
  for (int pair = 0; pair <= timed_pairs; ++pair) {
    const double ours = take_sample(job, comparison.work, comparison.ours, false);
    const double yardstick = take_sample(job, comparison.work, comparison.yardstick, true);
    if (pair == 0) continue;
    row["ours"].push_back(ours);
    row["yardstick"].push_back(yardstick);
  }
  if (job.this_pe() == main_pe && std::puts(row.dump().c_str()) == EOF) {
    throw std::runtime_error("cannot write the results");
  }
}

}  // namespace mpsystem::bench
