// What reaches another host as a job starts, and what is said when it cannot start.
#include <mpi.h>

#include "tests/hosts/two_hosts.h"

namespace mpsystem::testing {
namespace {

#ifdef OPEN_MPI
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

constexpr const char* far_alone = "10.0.0.2\n";

Job exchange() { return actors({"0 synced exchange 8", "0 synced quit_together"}); }

// What a PE on far gets. Its login sets B.
void expect_variables(const std::string& options, Environment environment,
                      const std::string& values) {
  environment.insert({{"A", "a"}, {"B", "b"}, {"FAR_PROFILE", "export B=login"}});
  const Job job{
      .arguments = {"sh", "-c", "echo $A,$B,$C,$MPSYSTEM_PES,$MPSYSTEM_BACKEND$MPRUN_LOGIN"},
      .environment = environment,
      .mprun_options = {"--mpirun", options + " "}};
  CAPTURE(options);
  expect_success(run_on_two_hosts(far_alone, job), values + ",1,hybrid\n");
}

}  // namespace

TEST_SUITE("start" * doctest::skip(hosts_are_unavailable())) {
  TEST_CASE("no variable, argument or stream crosses the link in the clear") {
    Job job{.arguments = {"sh", "-c", "cat; echo $A $B $0", "hidden-argument"},
            .environment = {{"A", "hidden-variable"}},
            .input = "hidden-input ",
            .mprun_options = {"--mpirun",
                              is_open_mpi ? "-x A -x B=hidden-option" : "-genv B hidden-option"}};
    // The agent's command line is MPI's own traffic, and the last packet shows that all have been
    // seen.
    const char* const script = R"sh(
        python3 -uc 'import socket, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
print("listening")
while b"the end" not in (packet := wire.recv(1 << 17)): sys.stdout.buffer.write(packet)' >$d/packets &
        await has 1 listening packets; "$@" || exit
        echo the end >/dev/udp/10.0.0.2/9; wait $!
        grep -aq -- --agent $d/packets && ! grep -ao 'hidden-[a-z]*' $d/packets)sh";
    expect_success(run_on_two_hosts(far_alone, job, script),
                   "hidden-input hidden-variable hidden-option hidden-argument\n");
  }

  TEST_CASE("mpirun's options for variables mean what they mean to it, and ours always arrive") {
    if (is_open_mpi) {
      expect_variables("", {}, "a,login,");
      expect_variables("-x B -x C=c", {}, "a,b,c");
      expect_variables("", {{"OMPI_MCA_mca_base_env_list", "B;C=c"}}, "a,b,c");
      expect_variables("--mca mca_base_env_list C=c", {}, "a,login,c");
    } else {
      expect_variables("", {}, "a,b,");
      expect_variables("", {{"HYDRA_ENV", "none"}}, ",login,");
      expect_variables("-genvall", {{"HYDRA_ENV", "none"}}, "a,b,");
      expect_variables("-genvlist B,D -genv C=c", {}, ",b,c");
      expect_variables("-genvnone -genv C g -envlist A -env C 'c d'", {}, "a,login,c d");
    }
  }

  TEST_CASE("mprun listens within MPICH's range of ports, by any of its names") {
    const Job job{
        .arguments = {"ss", "-Htn", "dport = 7000"},
        .environment = {{"MPICH_PORT_RANGE", "7000:7009"}, {"MPIEXEC_PORT_RANGE", "8000:8009"}}};
    const Outcome outcome = run_on_two_hosts(far_alone, job);
    expect_failure(outcome, 0, "");
    CHECK(mentions(outcome.out, "10.0.0.1:7000"));
  }

  TEST_CASE("a firewall that drops mprun's port is reported with the port") {
    const Job job{.arguments = {"true"},
                  .environment = {{"MPICH_PORT_RANGE", "7000:7009"}},
                  .mprun_options = {"--host-timeout", "2"}};
    expect_failure(run_on_two_hosts(far_alone, job, R"(ip rule add sport 7000 blackhole && "$@")"),
                   255, "host far: cannot connect to mprun on port 7000");
  }

  TEST_CASE("a user and an IPv6 address reach ssh") {
    const Job job{.arguments = {"sh", "-c", "echo $LOGIN_USER on $(hostname)"}};
    expect_success(run_on_two_hosts("ann@10.0.0.2\n", job), "ann on far\n");
    expect_success(run_on_two_hosts("bob@[FD00:0::2]:1\n", job), "bob on far\n");
  }

  // Without an interface, MPICH has far call back by the name that it knows this host by.
  TEST_CASE("this host may go by any of its names") {
    const char* const script = R"(echo 10.0.0.1 near alias >$d/names
        mount --bind $d/names /etc/hosts && on_far mount --bind $d/names /etc/hosts &&
        env -u HYDRA_IFACE "$@" | sort)";
    const Job job{.arguments = {"hostname"}};
    expect_success(run_on_two_hosts("localhost\n10.0.0.2\n", job, script), "far\nnear\n");
    expect_success(run_on_two_hosts("::1\n10.0.0.2\nNEAR\n", job, script), "far\nnear\nnear\n");
    expect_success(run_on_two_hosts("alias\nNEAR\n", job, script), "near\nnear\n");
  }

  TEST_CASE("a host that lacks mprun, or the working directory, is named") {
    expect_failure(run_on_two_hosts(main_pe_near, exchange(),
                                    R"(cp tools/mprun/mprun $PRIVATE; $PRIVATE/mprun "${@:2}")"),
                   255, "mprun: host far cannot run this release of mprun: ");
    expect_failure(run_on_two_hosts(main_pe_near, {.arguments = {"sleep", "100"}},
                                    R"(mkdir $PRIVATE/work; cd $PRIVATE/work; "$@")"),
                   255, "on far cannot enter the working directory '");
  }

  TEST_CASE("a host that ssh cannot reach, or that lacks MPI, is named") {
    expect_failure(run_on_two_hosts("10.0.0.1:2\n10.0.0.3:2\n", exchange()), 255,
                   is_open_mpi ? "the PEs on 10.0.0.3\n" : "mprun: cannot reach host 10.0.0.3");
    Job job = exchange();
    job.environment["FAR_PROFILE"] = "exit 127";
    const Outcome outcome = run_on_two_hosts(main_pe_near, job);
    expect_failure(outcome, 255,
                   is_open_mpi ? "the PEs on 10.0.0.2\n" : "mprun: host 10.0.0.2 has no MPI");
  }

  TEST_CASE("a login that never answers ends the job") {
    Job job = exchange();
    job.environment["FAR_PROFILE"] = "while kill -0 $FAR_HOST_PID 2>&-; do sleep 0.2; done; exit";
    job.mprun_options = {"--host-timeout", "2"};
    std::future<Outcome> unbounded = start_on_two_hosts(main_pe_near, job);
    job.mprun_options = {"--timeout", "5"};
    expect_failure(run_on_two_hosts(main_pe_near, job), 124,
                   is_open_mpi ? "PE 3: has not been" : "PE 1 on near: waits until every PE can");
    expect_failure(unbounded.get(), 255, "10.0.0.2: no answer for 12 s");
  }

  TEST_CASE("hosts that have a bridge with the same address run the job, or are told the cure") {
    const std::string bridges = R"(for host in env on_far; do
          printf '%s\n' 'link add docker0 type veth peer name guest' 'link set guest up' \
            'address add 172.17.0.1/16 dev docker0' 'link set docker0 up' | $host ip -batch -
          until [[ $($host ip link show docker0) == *'state UP'* ]]; do sleep 0.05; done
        done; )";
    expect_success(
        run_on_two_hosts(main_pe_near, exchange(), bridges + R"(env -u UCX_NET_DEVICES "$@")"), "");
    const Job failing = actors({"3 started _exit 9"});
    expect_failure(
        run_on_two_hosts(main_pe_near, failing, bridges + R"("$@")"), 9,
        "172.17.0.1, on docker0. If MPI could not connect, keep it off that interface, as "
        "with UCX_NET_DEVICES=wire");
  }
}

}  // namespace mpsystem::testing
