// services_bench [--tcp]: the services beside plain MPI. More than two PEs time only all-gather
// and all-to-all. `run` starts it.
// MPI's default error handler aborts, so its calls need no checks.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "bench/services/pairs.h"
#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/aligned.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/run_job.h"

namespace mpsystem::bench {
namespace {

constexpr int window = 64;

// PE 1 sends 0, 1, 2, ... in windows of MPI_Isend, and PE 2 acknowledges each window.
std::uint64_t stream_by_mpi(bool sending, std::uint64_t count) {
  std::array<std::uint64_t, window> values{};
  std::array<MPI_Request, window> requests{};
  std::array<MPI_Status, window> statuses{};
  std::uint64_t sum = 0;
  for (std::uint64_t first = 0; first < count; first += window) {
    for (std::size_t at = 0; at < window; ++at) {
      if (sending) {
        values[at] = first + at;
        MPI_Isend(&values[at], 1, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD, &requests[at]);
      } else {
        MPI_Irecv(&values[at], 1, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &requests[at]);
      }
    }
    MPI_Waitall(window, requests.data(), statuses.data());
    if (sending) {
      MPI_Recv(nullptr, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      MPI_Send(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
      sum = std::accumulate(values.begin(), values.end(), sum);
    }
  }
  return sum;
}

// Both receivers add up what they get. The counts make the two sides take about as long.
void compare_streams(Dispatcher& job, bool tcp) {
  const bool sending = job.this_pe() == main_pe;
  const std::uint64_t our_count = 8'000'000;
  const std::uint64_t mpi_count = window * (tcp ? 100 : 4000);
  std::uint64_t sum = 0;
  ActiveMessages messages(job);
  const auto add =
      messages.add_handler<std::uint64_t>([&](Pe, std::uint64_t value) { sum += value; });
  const auto add_too =
      messages.add_handler<std::uint64_t>([&](Pe, std::uint64_t value) { sum += value; });
  // The worst case: each message needs a header of its own.
  const auto alternate = [&] {
    for (std::uint64_t value = 0; sending && value < our_count / 4; ++value) {
      messages.send(2, value % 2 == 0 ? add : add_too, value);
    }
    messages.quiesce();
  };
  const auto stream = [&] {
    if (sending) {
      for (std::uint64_t value = 0; value < our_count; ++value) messages.send(2, add, value);
    }
    messages.quiesce();
  };
  const auto side = [&](std::uint64_t count, std::function<void()> work) {
    return Side{
        .prepare = [&] { sum = 0; },
        .work = std::move(work),
        .verify = [&, count] { return sending || sum == count * (count - 1) / 2; },
        .sample = [count](double seconds) { return static_cast<double>(count) / seconds / 1e6; }};
  };
  const std::string work = tcp ? "8 B active messages over TCP" : "8 B active messages";
  const Side by_mpi = side(mpi_count, [&] { sum = stream_by_mpi(sending, mpi_count); });
  compare(job, {.work = work,
                .unit = "million/s",
                .goal = tcp ? "ratio >= 200" : "ratio >= 10",
                .ours = side(our_count, stream),
                .yardstick = by_mpi});
  if (job.info().backend != "hybrid") return;
  compare(job, {.work = work + ", two handlers in turn",
                .unit = "million/s",
                .ours = side(our_count / 4, alternate),
                .yardstick = by_mpi});
}

// Times `repeats` calls in a row of each collective on `length` numbers.
class CollectiveBench {
 public:
  CollectiveBench(Dispatcher& job, int length, int repeats, std::string size_name)
      : job_(job),
        length_(length),
        repeats_(repeats),
        size_name_(std::move(size_name)),
        data_(static_cast<std::size_t>(length)),
        all_(job.pe_count() * data_.size()) {}

  void run() {
    // PE 1 starts with ones and PE 2 with twos.
    const auto sums = static_cast<std::uint64_t>(repeats_);
    const std::string goal_if_long = length_ > 1 ? "ratio <= 1" : "";
    row(
        "all-reduce", [&] { all_reduce(job_, data_, op::max); },
        [&] {
          MPI_Allreduce(MPI_IN_PLACE, data_.data(), length_, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
        },
        [&] { return holds(data_, 2); }, "ratio <= 1");
    row(
        "broadcast", [&] { broadcast(job_, data_, main_pe); },
        [&] { MPI_Bcast(data_.data(), length_, MPI_UINT64_T, 0, MPI_COMM_WORLD); },
        [&] { return holds(data_, 1); }, goal_if_long);
    row(
        "reduce", [&] { reduce(job_, data_, op::sum, main_pe); },
        [&] {
          MPI_Reduce(is_root() ? MPI_IN_PLACE : data_.data(), is_root() ? data_.data() : nullptr,
                     length_, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
        },
        [&] { return holds(data_, is_root() ? 1 + (2 * sums) : 2); });
    row(
        "gather", [&] { gather(job_, data_, all_, main_pe); },
        [&] {
          MPI_Gather(data_.data(), length_, MPI_UINT64_T, all_.data(), length_, MPI_UINT64_T, 0,
                     MPI_COMM_WORLD);
        },
        [&] {
          const std::span all(all_);
          return !is_root() ||
                 (holds(all.first(data_.size()), 1) && holds(all.last(data_.size()), 2));
        },
        goal_if_long);
  }

  // Each PE sends its own number.
  void run_exchanges() {
    const AlignedVector<std::uint64_t> out(all_.size(), job_.this_pe());
    const auto has_all = [&] {
      for (Pe pe = main_pe; pe <= job_.pe_count(); ++pe) {
        if (!holds(std::span(all_).subspan((pe - 1) * data_.size(), data_.size()), pe))
          return false;
      }
      return true;
    };
    const std::string among = " on " + std::to_string(job_.pe_count()) + " PEs";
    row(
        "all-gather" + among, [&] { all_gather(job_, data_, all_); },
        [&] {
          MPI_Allgather(data_.data(), length_, MPI_UINT64_T, all_.data(), length_, MPI_UINT64_T,
                        MPI_COMM_WORLD);
        },
        has_all, "ratio <= 1");
    row(
        "all-to-all" + among, [&] { all_to_all(job_, out, all_); },
        [&] {
          MPI_Alltoall(out.data(), length_, MPI_UINT64_T, all_.data(), length_, MPI_UINT64_T,
                       MPI_COMM_WORLD);
        },
        has_all, "ratio <= 1");
  }

  void row(const std::string& name, const std::function<void()>& ours,
           const std::function<void()>& theirs, const std::function<bool()>& verify,
           const std::string& goal = {}) {
    const auto side = [&](const std::function<void()>& call) {
      return Side{.prepare =
                      [&] {
                        std::ranges::fill(data_, job_.this_pe());
                        std::ranges::fill(all_, 0);
                      },
                  .work =
                      [&] {
                        for (int count = 0; count < repeats_; ++count) call();
                      },
                  .verify = verify,
                  .sample = [&](double seconds) { return seconds / repeats_ * 1e6; }};
    };
    compare(job_, {.work = size_name_ + name,
                   .unit = "µs",
                   .goal = goal,
                   .ours = side(ours),
                   .yardstick = side(theirs)});
  }

 private:
  static bool holds(std::span<const std::uint64_t> values, std::uint64_t expected) {
    return std::ranges::count(values, expected) == std::ssize(values);
  }
  [[nodiscard]] bool is_root() const { return job_.this_pe() == main_pe; }

  Dispatcher& job_;
  int length_;
  int repeats_;
  std::string size_name_;
  AlignedVector<std::uint64_t> data_;
  AlignedVector<std::uint64_t> all_;
};

void run_all(Dispatcher& job, bool tcp) {
  if (job.pe_count() > 2) {
    CollectiveBench(job, 1, 4, "8 B ").run_exchanges();
    return CollectiveBench(job, 131'072, 1, "1 MiB ").run_exchanges();
  }
  if (job.pe_count() != 2) throw std::invalid_argument("the benchmark needs 2 PEs or more");
  compare_streams(job, tcp);
  if (tcp || job.info().backend != "hybrid") return;
  CollectiveBench(job, 0, 20'000, "")
      .row(
          "Barrier", [&] { barrier(job); }, [] { MPI_Barrier(MPI_COMM_WORLD); },
          [] { return true; });
  CollectiveBench(job, 1, 20'000, "8 B ").run();
  CollectiveBench(job, 1, 20'000, "8 B ").run_exchanges();
  CollectiveBench(job, 131'072, 40, "1 MiB ").run();
  CollectiveBench(job, 131'072, 40, "1 MiB ").run_exchanges();
}

}  // namespace
}  // namespace mpsystem::bench

int main(int argc, char** argv) {
  const bool tcp = argc > 1 && std::string_view(argv[1]) == "--tcp";
  // Here, so that the yardstick does not pay for the thread level that the library would ask for.
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  const int status = mpsystem::run_job(
      mpsystem::create, [tcp](mpsystem::Dispatcher& job) { mpsystem::bench::run_all(job, tcp); },
      {.main_rank = 0});
  // MPICH 4 over TCP hangs in MPI_Finalize without this.
  MPI_Barrier(MPI_COMM_WORLD);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  MPI_Finalize();
  return status;
}
