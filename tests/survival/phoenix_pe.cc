// phoenix_pe LIVES: the last PE dies so many times, each time holding loans and borrowed messages.
// The main PE fails if a process that lasts has grown meanwhile.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "tests/survival/postman.h"

namespace mpsystem::testing {
namespace {

constexpr Opcode order_to_die = Postman::first_free_opcode;
constexpr std::size_t longest = 40'000;
// The pools' pages are touched by chance, so those of shared memory take long to settle.
constexpr long most_private_growth_in_kib = 1024;
constexpr long most_shared_kib = 64 << 10;
constexpr long most_passing_descriptors = 8;  // for a life that is starting

long figure_of(pid_t process, const std::string& label) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  std::string word;
  while (status >> word && word != label) continue;
  long figure = 0;
  status >> figure;
  return figure;
}

struct Usage {
  long private_kib = 0;
  long shared_kib = 0;
  long descriptors = 0;
};

void add_family(pid_t process, std::map<pid_t, Usage>& usage) {
  const std::string folder = "/proc/" + std::to_string(process);
  std::error_code has_gone;
  usage[process] = {
      figure_of(process, "RssAnon:"), figure_of(process, "RssShmem:"),
      std::distance(std::filesystem::directory_iterator(folder + "/fd", has_gone), {})};
  std::ifstream children(folder + "/task/" + std::to_string(process) + "/children");
  for (pid_t child = 0; children >> child;) add_family(child, usage);
}

// Of mprun, its agents and their PEs.
std::map<pid_t, Usage> usage_of_job() {
  std::map<pid_t, Usage> usage;
  add_family(static_cast<pid_t>(figure_of(getppid(), "PPid:")), usage);
  return usage;
}

void compare(const std::map<pid_t, Usage>& before, const std::map<pid_t, Usage>& after) {
  std::size_t compared = 0;
  for (const auto& [process, now] : after) {
    if (!before.contains(process)) continue;
    const Usage& then = before.at(process);
    std::printf("private KiB %ld to %ld, shared KiB %ld to %ld, descriptors %ld to %ld\n",
                then.private_kib, now.private_kib, then.shared_kib, now.shared_kib,
                then.descriptors, now.descriptors);
    require(now.private_kib <= then.private_kib + most_private_growth_in_kib &&
                now.shared_kib <= most_shared_kib,
            "memory has grown");
    require(now.descriptors <= then.descriptors + most_passing_descriptors, "descriptors leak");
    ++compared;
  }
  require(compared > 3, "the job's processes were not found");
}

void lead(MPSystem& job, Postman& postman, std::uint32_t lives) {
  const Pe phoenix = job.pe_count();
  std::map<pid_t, Usage> early;
  for (std::uint32_t life = 0; life < lives; ++life) {
    if (life == lives / 4) early = usage_of_job();
    for (int count = 0; count < 4; ++count) postman.post(phoenix, 0, 1);
    job.send(phoenix, order_to_die, {});
    while (postman.standing_of(phoenix).incarnation == life) postman.serve();
  }
  compare(early, usage_of_job());
}

int live(std::uint32_t lives) {
  const auto job = create(Postman::options());
  job->start();
  job->sync();
  Postman postman(*job, Random(job->this_pe()).split(job->info().incarnation), longest);
  if (job->this_pe() == main_pe) {
    lead(*job, postman, lives);
    return job->quit(0);
  }
  for (Pe pe = main_pe; job->this_pe() == job->pe_count() && pe < job->pe_count(); ++pe) {
    postman.post(pe, 0, 1);
  }
  for (;;) {
    const Borrowed message = postman.serve();
    if (!message) continue;
    return message.envelope().opcode == order_to_die ? std::raise(SIGKILL) : job->quit(0);
  }
}

}  // namespace
}  // namespace mpsystem::testing

int main(int argc, char** argv) try {
  return mpsystem::testing::live(argc > 1 ? static_cast<std::uint32_t>(std::stoul(argv[1])) : 0);
} catch (const std::exception& failure) {
  static_cast<void>(std::fprintf(stderr, "FAULT: %s\n", failure.what()));
  return 1;
}
