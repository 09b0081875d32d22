// What mprun makes of its options and host files. No job starts here.
#include <doctest/doctest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "mpsystem/os/cores.h"
#include "tests/support/expect.h"
#include "tests/support/job.h"
#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

// A directory that is also the prefix of an MPI, whose mpirun can only say its name.
class Desk : public Scratch {
 public:
  explicit Desk(const std::string& mpi_name = "HYDRA") {
    REQUIRE(mkdir(path("bin").c_str(), 0700) == 0);
    write("bin/mpirun", "#!/bin/sh\necho '" + mpi_name + "'\n");
    REQUIRE(chmod(path("bin/mpirun").c_str(), 0700) == 0);
  }

  [[nodiscard]] Outcome dry_run(std::vector<std::string> words, Environment settings = {}) const {
    words.insert(words.begin(), {mprun_path(), "--dry-run"});
    settings.emplace("MPSYSTEM_MPI", directory());
    settings.emplace("RES_OPTIONS", "attempts:0");  // asks no name server
    return run(Command{.arguments = words, .environment = settings, .directory = directory()});
  }

  [[nodiscard]] Outcome with_hosts(const std::string& text) const {
    write("hosts", text);
    return dry_run({"--hostfile", "hosts", "true"});
  }
};

void expect_command(const Outcome& outcome, const std::string& part) {
  INFO(outcome.describe());
  INFO("expected: ", part);
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
  CHECK(mentions(outcome.out, part));
}

void expect_refusal(const Outcome& outcome, const std::string& cause, int status = 2) {
  expect_failure(outcome, status, cause);
  CHECK(outcome.err.starts_with("mprun: "));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
  CHECK(outcome.out.empty());
}

}  // namespace

TEST_CASE("--help and --version need no program") {
  const Desk desk;
  expect_command(desk.dry_run({"--help"}), "Usage: mprun");
  expect_command(desk.dry_run({"--version"}), "mprun (mpsystem) ");
}

TEST_CASE("options become settings and mpirun's arguments") {
  const Desk desk;
  const Outcome outcome = desk.dry_run(
      {"-n3", "--backend=mpi", "--stats", "--trace", "t.json", "--", "echo", "-n", "a b", ""});
  expect_command(outcome, "MPSYSTEM_BACKEND=mpi ");
  expect_command(outcome, "MPSYSTEM_PES=3 ");
  expect_command(outcome, "MPSYSTEM_STATS=1 ");
  expect_command(outcome, "MPSYSTEM_TRACE=" + desk.path("t.json"));
  expect_command(outcome, desk.path("bin/mpirun -hosts localhost:3 -n 3 echo -n 'a b' ''\n"));
  CHECK(access(desk.path("t.json").c_str(), F_OK) != 0);

  expect_command(desk.dry_run({"-n", "08", "--mpirun", "-a 'b c'", "--mpirun=$HOME *", "true"}),
                 "mpirun -a 'b c' '$HOME' '*' -n 8 true\n");
}

TEST_CASE("whatever follows the program is its own") {
  expect_command(
      Desk().dry_run({"-np", "2", "-n", "3", "echo", "-np", "--x=", "[a,b]", "--", "++", "-h"}),
      " -n 3 echo -np --x= '[a,b]' -- ++ -h\n");
}

TEST_CASE("the local backend takes a host file of this host alone") {
  const Desk desk;
  desk.write("hosts", "localhost:3\n");
  expect_command(desk.dry_run({"--backend", "local", "--hostfile", "hosts", "true"}),
                 "PES=3 true\n");
  desk.write("hosts", "localhost\nelsewhere\n");
  expect_refusal(desk.dry_run({"--backend", "local", "--hostfile", "hosts", "true"}),
                 "another host, elsewhere");
}

TEST_CASE("the tcp backend deals out the PEs, and says how it reaches each host") {
  const Desk desk;
  desk.write("hosts", "localhost\nann@far:2\n127.0.0.1\n[2001:db8::2]:1 max_slots=1\n");
  const auto dry_run = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"--backend", "tcp", "--hostfile", "hosts"});
    words.emplace_back("true");
    return desk.dry_run(words);
  };
  expect_command(dry_run({"-n", "9"}),
                 ", by fork\n# 3 PEs on ann@far, by ssh -x -T -o BatchMode=yes ann@far\n# 1 PE on "
                 "2001:db8::2");
  expect_command(dry_run({"-n", "9"}), "# 5 PEs on ");
  expect_command(
      dry_run({"-n", "2", "--launcher", "my 'r sh'"}),
      "# 1 PE on localhost, by my 'r sh' localhost\n# 1 PE on ann@far, by my 'r sh' ann@far\nMPS");
  expect_refusal(dry_run({"--mpirun", "-v"}), "the tcp backend has no mpirun");
  expect_refusal(dry_run({"--launcher", " "}), "--launcher needs a value");
  expect_refusal(desk.dry_run({"--plaintext", "true"}),
                 "--plaintext is for --backend tcp, not hybrid");
  expect_refusal(desk.dry_run({"--launcher", "ssh", "true"}), "--launcher is for --backend tcp");
}

TEST_CASE("the number of PEs defaults to the cores, whatever OpenMP is told") {
  expect_command(Desk().dry_run({"true"}, {{"OMP_NUM_THREADS", "999"}}),
                 " -n " + std::to_string(os::Cores::of_this_thread().count()) + " true");
}

TEST_CASE("a scheduler's hosts are left to mpirun") {
  expect_command(Desk().dry_run({"-n", "2000", "true"}, {{"SLURM_JOB_ID", "1"}}),
                 "mpirun -n 2000 true");
}

TEST_CASE("Open MPI is addressed in its own dialect") {
  const Desk desk("mpirun (Open MPI) 4.1.4");
  const Outcome outcome = desk.dry_run({"-n", "3", "true"}, {{"MPSYSTEM_MAIN_RANK", "2"}});
  expect_command(outcome, "mpirun --host localhost:3 --stdin 2 ");
  expect_command(outcome, " -x MPSYSTEM_PES ");
}

TEST_CASE("a bad command line is one clear line") {
  const Desk desk;
  desk.write("data", "");
  for (const char* count : {"0", "-1", "two", "1.5", "65537", "18446744073709551617", "1\n2"}) {
    expect_refusal(desk.dry_run({"-n", count, "true"}), "the number of PEs must be from 1 to");
  }
  expect_refusal(desk.dry_run({"-n", "1025", "true"}), "too many for one host");
  expect_refusal(desk.dry_run({}), "no program");
  expect_refusal(desk.dry_run({"-n"}), "-n needs a value");
  expect_refusal(desk.dry_run({"--trace=", "true", "true"}), "--trace needs a value");
  expect_refusal(desk.dry_run({"--timeout", "soon", "true"}), "--timeout needs a number");
  expect_refusal(desk.dry_run({"--grace", "-1", "true"}), "--grace needs a number");
  expect_refusal(desk.dry_run({"--host-timeout", "1", "true"}), "needs at least 2 seconds");
  expect_refusal(desk.dry_run({"--wrap", "gdb", "true"}), "--wrap needs PE=COMMAND");
  expect_refusal(desk.dry_run({"-n2", "--wrap", "3=env", "true"}), "PE 3, but the job has 2");
  expect_refusal(desk.dry_run({"--wrap", "1=absent", "true"}), "'absent': not on PATH", 127);
  expect_refusal(desk.dry_run({"-bind-to", "core", "true"}), "unknown option '-bind-to'");
  expect_refusal(desk.dry_run({"--mpirun", "'a", "true"}), "unmatched quote");
  expect_refusal(desk.dry_run({"./absent"}), "'./absent': no such file", 127);
  expect_refusal(desk.dry_run({"data"}), "write './data'", 127);
  expect_refusal(desk.dry_run({"./data"}), "not an executable", 126);
  expect_refusal(desk.dry_run({"./bin"}), "not an executable", 126);
  expect_refusal(desk.dry_run({"--trace", "absent/t", "true"}), "cannot write the trace");
  expect_refusal(desk.dry_run({"--trace", "bin", "true"}), "cannot write the trace");
  expect_refusal(desk.dry_run({"-n", "2", "true"}, {{"MPSYSTEM_MAIN_RANK", "2"}}), "from 0 to 1");
  expect_refusal(desk.dry_run({"true"}, {{"MPSYSTEM_MPI", "lam"}}), "MPSYSTEM_MPI must be");
  expect_refusal(desk.dry_run({"true"}, {{"MPSYSTEM_MPI", "/absent"}}), "/absent/bin/mpirun", 127);
}

TEST_CASE("checking the trace's path keeps an earlier trace") {
  const Desk desk;
  desk.write("t.json", "earlier");
  expect_command(desk.dry_run({"--trace", "t.json", "true"}), "t.json");
  CHECK(desk.read("t.json") == "earlier");
}

TEST_CASE("host files are read as people write them") {
  const Desk desk;
  for (const char* text : {
           "a:2\nb.example\n",
           "a slots=2\nb.example slots=1",
           "a\nb.example\nA\n",
           "# rack 1\n\n  a:2  # fast\n \t\nb.example#slow\n",
           "\ta\tSlots = 02\t\nb.example : 1\n",
           "a:2\r\n\r\nb.example\r\n",
           "a:2\rb.example\r",
           "\xEF\xBB\xBF# caf\xE9\na:2\nb.example\n",
       }) {
    CAPTURE(std::string(text));
    expect_command(desk.with_hosts(text), " -hosts a:2,b.example:1 -n 3 true");
  }
  expect_command(desk.dry_run({"--hostfile", "hosts", "-n", "2", "true"}), ":1 -n 2 true");
}

TEST_CASE("no host gets more PEs than its max_slots") {
  const Desk desk;
  desk.write("hosts", "a slots=1 max_slots=2\nb slots=2 max-slots=8\n");
  expect_command(desk.dry_run({"--hostfile", "hosts", "true"}), " -hosts a:1,b:2 -n 3 ");
  expect_command(desk.dry_run({"--hostfile", "hosts", "-n", "7", "true"}), " -hosts a:2,b:5 -n 7 ");
  expect_refusal(desk.dry_run({"--hostfile", "hosts", "-n", "11", "true"}), "allows 10 PEs in all");
}

TEST_CASE("anything else in a host file is refused with its line number") {
  const Desk desk;
  for (const std::string line : {"b:0", "b:", "b:x", "b:-1", "b 2", "b,c", "b:2:3",
                                 "b slots=", "b:2 slots=2", "b:3 max_slots=2", "b ports=2", "@b",
                                 "-o@b", "x@a", "[::1", "-oX", "$(b)", "b:99999999999"}) {
    CAPTURE(line);
    expect_refusal(desk.with_hosts("a\r\n# comment\n" + line + "\n"), "hosts: line 3: ");
  }
  expect_refusal(desk.with_hosts({'\xFF', '\xFE', 'a', '\0'}), "not UTF-16");
  expect_refusal(desk.with_hosts("# nothing\n"), "names no host");
  expect_refusal(desk.with_hosts(std::string((1 << 20) + 1, '\n')), "larger than 1 MiB");
  expect_refusal(desk.with_hosts(std::string(1 << 17, 'a')), "over 128 KiB");
  std::string repeats;
  for (int line = 0; line <= 65536; ++line) repeats += "a\n";
  expect_refusal(desk.with_hosts(repeats), "more than 65536 lines");
  expect_refusal(desk.dry_run({"--hostfile", "absent", "true"}), "cannot read the host file");
}

TEST_CASE("--eden takes Eden's flags and inserts the number of PEs") {
  const Desk desk;
  desk.write("my hosts", "a:3\n");
  expect_command(desk.dry_run({"--eden", "echo", "x", "+RTS", "-N4", "-H8m", "-RTS", "-N5"}),
                 " -n 4 echo 4 x +RTS -H8m -RTS -N5\n");
  expect_command(desk.dry_run({"--eden", "-n", "2", "echo", "+RTS", "-qp4"}),
                 " -n 4 echo 4 +RTS\n");
  expect_command(desk.dry_run({"--eden", "echo", "+RTS", "-MPI@my hosts", "-RTS"}),
                 " -hosts a:3 -n 3 echo 3 +RTS -RTS\n");
  expect_command(desk.dry_run({"--eden", "-n", "2", "echo", "--RTS", "+RTS", "-N4"}),
                 " -n 2 echo 2 --RTS +RTS -N4\n");
  expect_refusal(desk.dry_run({"--eden", "echo", "+RTS", "-Nx"}), "the number of PEs");

  desk.write("mpihosts", "b\nb\n");
  expect_command(desk.dry_run({"--eden", "echo"}), " -hosts b:2 -n 2 echo 2\n");
  expect_command(desk.dry_run({"-n", "1", "echo", "+RTS", "-N4"}),
                 " -hosts localhost:1 -n 1 echo +RTS -N4\n");
}

}  // namespace mpsystem::testing
