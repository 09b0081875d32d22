// The tcp backend between hosts. tests/platforms/ssh.sh does more, through a real sshd.
#include "tests/hosts/two_hosts.h"

namespace mpsystem::testing {
namespace {

Job on_tcp(Job job, std::vector<std::string> options = {}) {
  job.backend = "tcp";
  job.mprun_options = std::move(options);
  job.environment["RES_OPTIONS"] = "attempts:0";  // asks no name server
  return job;
}

constexpr const char* once_running = R"("$@" >$d/out & await has 4 pid out; )";

}  // namespace

TEST_SUITE("tcp" * doctest::skip(hosts_are_unavailable())) {
  TEST_CASE("PEs talk wherever the main one is, with TLS and without") {
    const Job job = actors({"0 synced exchange", "0 synced quit_together"});
    std::array jobs = {start_on_two_hosts(main_pe_near, on_tcp(job)),
                       start_on_two_hosts(main_pe_far, on_tcp(job, {"--plaintext"})),
                       start_on_two_hosts("10.0.0.2:3\n", on_tcp(job))};
    for (std::future<Outcome>& each : jobs) expect_success(each.get(), "");
  }

  TEST_CASE("IPv6 alone is enough, and an address that leads nowhere is passed over") {
    const Job job = on_tcp(actors({"0 synced exchange", "0 synced quit_together"}));
    expect_success(run_on_two_hosts("localhost:2\n[fd00::2]:2\n", job, R"(
        ip address add fd00::1/64 dev wire nodad; on_far ip address add fd00::2/64 dev wire nodad
        on_far sysctl -qw net.ipv4.conf.wire.arp_ignore=8; ip address flush dev wire to 10.0.0.0/8
        ip address add 10.0.0.9/24 dev wire; ip neighbour add 10.0.0.2 lladdr 2:0:0:0:0:1 dev wire
        on_far ip neighbour add 10.0.0.9 lladdr 2:0:0:0:0:2 dev wire; exec "$@")"),
                   "");
  }

  TEST_CASE("a PE elsewhere gets the user's variables, arguments, input and login") {
    Job job =
        on_tcp({.arguments = {"sh", "-c", R"sh(echo "$LOGIN_USER $WORD $1 $(hostname) $(cat)")sh",
                              "sh", "a 'b' $c"},
                .environment = {{"WORD", "x;y"}},
                .input = "typed"});
    expect_success(run_on_two_hosts("ann@10.0.0.2\n", job), "ann x;y a 'b' $c far typed\n");
  }

  TEST_CASE("a host that cannot be reached, or has no mprun, is named") {
    expect_failure(run_on_two_hosts("10.0.0.2\n10.0.0.3\n", on_tcp(actors({}))), 255,
                   "cannot reach host 10.0.0.3");
    Job job = on_tcp(actors({}));
    job.environment["FAR_PROFILE"] = "exit 127";
    expect_failure(run_on_two_hosts(main_pe_near, job), 255, "host 10.0.0.2 has no mprun");
    expect_failure(run_on_two_hosts(main_pe_near, on_tcp(actors({}), {"--launcher", "absent"})),
                   255, "cannot start absent");
  }

  TEST_CASE("a cut link ends the job on both hosts") {
    const Job job =
        on_tcp(actors({"0 synced say_pid", "0 synced exchange_for_ever"}), {"--host-timeout", "2"});
    expect_failure(run_on_two_hosts(main_pe_near, job,
                                    once_running + std::string("ip link set wire down; wait $!")),
                   1, "lost host far");
  }

  TEST_CASE("a cut between two PEs alone ends the job too") {
    const Job job = on_tcp(actors({"0 synced say_pid"}), {"--host-timeout", "2"});
    const std::string script = std::string(once_running) + R"(
        for port in $(ss -Hltnp | sed -n '/actor/s/.*:\([0-9]\+\) .*/\1/p'); do
          on_far ip rule add dport $port blackhole
        done; wait $!)";
    expect_failure(run_on_two_hosts(main_pe_near, job, script), 1,
                   "nothing has come over it for 2 s");
  }
}

}  // namespace mpsystem::testing
