// A host that falls silent is lost, and nothing else is taken for that.
#include "tests/hosts/two_hosts.h"

namespace mpsystem::testing {
namespace {

Job with_host_timeout(Job job, const char* seconds) {
  job.mprun_options = {"--host-timeout", seconds};
  return job;
}

}  // namespace

TEST_SUITE("silence" * doctest::skip(hosts_are_unavailable())) {
  TEST_CASE("a cut link ends the job on both hosts, be it quiet, busy or suspended") {
    // Without an address far drops what comes, and near still sees a carrier.
    const std::string start = R"("$@" >$d/out & await has 4 pid out; )";
    const std::string cut = "on_far ip address flush dev wire; ";
    const std::string end = "wait $!";
    const Job quiet = with_host_timeout(actors({"0 synced say_pid"}), "2");
    const Job busy =
        with_host_timeout(actors({"0 synced say_pid", "0 synced exchange_for_ever"}), "2");
    std::array jobs = {
        start_on_two_hosts(main_pe_near, quiet, start + cut + end),
        start_on_two_hosts(main_pe_far, busy, start + cut + end),
        start_on_two_hosts(main_pe_near, quiet, start + "ip link set wire down; " + end),
        start_on_two_hosts(main_pe_near, quiet,
                           start + "kill -TSTP $!; await all_are T; " + cut + R"(
            two_are_left() { (($(ps -o pid= $(sed 's/pid//' $d/out) | wc -l) == 2)); }
            await two_are_left; kill -CONT $!; )" +
                               end)};
    for (std::future<Outcome>& job : jobs) expect_failure(job.get(), 1, "lost host far: nothing");
  }

  TEST_CASE("a suspended job, a stopped mprun and a reader who pauses lose no host") {
    // With so small a window, far soon has output that it cannot send.
    const std::string start = R"(echo 4096 4096 4096 >/proc/sys/net/ipv4/tcp_rmem
        "$@" >$d/out & await has 4 pid out; )";
    const std::string end = "kill -CONT $!; touch $FLAG; wait $! && grep -c y $d/out";
    const Job job = with_host_timeout(
        {.arguments = {"sh", "-c",
                       "echo pid $$; until [ -e $FLAG ]; do sleep 0.1; done; yes | head -n 50000"}},
        "3");
    std::array jobs = {
        start_on_two_hosts(main_pe_near, job,
                           start + "kill -TSTP $!; await all_are T; sleep 8; " + end),
        start_on_two_hosts(main_pe_near, job,
                           start + "kill -STOP $!; touch $FLAG; sleep 12; " + end),
        start_on_two_hosts(main_pe_near, job,
                           R"(set -o pipefail; touch $FLAG; "$@" | { sleep 8; grep -c y; })")};
    for (std::future<Outcome>& each : jobs) expect_success(each.get(), "200000\n");
  }
}

}  // namespace mpsystem::testing
