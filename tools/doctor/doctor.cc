// mpsystem-doctor: shows where the PEs of a job landed and how well they reach each other.
#include <sched.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <system_error>

#include "mpsystem/services/collectives.h"
#include "mpsystem/services/run_job.h"
#include "tools/doctor/report.h"

namespace mpsystem::doctor {
namespace {

// A Place of fixed size, to be gathered.
struct Whereabouts {
  std::array<char, HOST_NAME_MAX + 1> host_name;
  std::array<cpu_set_t, 8> cores;  // 8,192 cores, the most that Linux supports
};

Whereabouts own_whereabouts() {
  Whereabouts here{};
  if (gethostname(here.host_name.data(), here.host_name.size()) != 0 ||
      sched_getaffinity(0, sizeof here.cores, here.cores.data()) != 0) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot read the host's name and cores");
  }
  return here;
}

Place place_of(const Whereabouts& where) {
  Place place{.host_name = where.host_name.data(), .cores = {}};
  for (unsigned core = 0; core < CHAR_BIT * sizeof where.cores; ++core) {
    if (CPU_ISSET_S(core, sizeof where.cores, where.cores.data())) place.cores.push_back(core);
  }
  return place;
}

void examine(Dispatcher& job, bool json, Duration time_per_link) {
  std::vector<Whereabouts> everyone(job.this_pe() == main_pe ? job.pe_count() : 0);
  gather(job, own_whereabouts(), everyone, main_pe);
  Report report{.job = job.info(), .places = {}, .links = measure_links(job, time_per_link)};
  if (job.this_pe() != main_pe) return;
  for (const Whereabouts& where : everyone) report.places.push_back(place_of(where));
  const std::string text = json ? as_json(report) : as_table(report);
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw std::system_error(errno, std::generic_category(), "cannot write the report");
  }
}

}  // namespace
}  // namespace mpsystem::doctor

int main(int argc, char** argv) {
  using std::chrono::milliseconds;
  bool json = false;
  auto time_per_link = duration_cast<milliseconds>(mpsystem::default_time_per_link).count();
  CLI::App command(
      "Run under mprun. Prints the MPI version, the backend, each PE's host and cores, and the\n"
      "measured latency and bandwidth from each PE to each other one.",
      "mpsystem-doctor");
  command.add_flag("--json", json, "Print JSON instead of a table");
  command.add_option("--milliseconds", time_per_link, "Time to spend on each ordered pair")
      ->check(CLI::Range(1, 60'000))
      ->capture_default_str();
  CLI11_PARSE(command, argc, argv);

  return mpsystem::run_job(mpsystem::create, [&](mpsystem::Dispatcher& job) {
    mpsystem::doctor::examine(job, json, milliseconds(time_per_link));
  });
}
