// What reaches the PEs, and what comes back. The PEs here are shell commands.
#include "tests/support/job.h"

#include <doctest/doctest.h>

#include "tests/support/session.h"

namespace mpsystem::testing {
namespace {

// Runs `script` on every PE, with its MPI rank in $rank.
Job shell_job(unsigned pe_count, const std::string& script) {
  return {.arguments = {"sh", "-c", "rank=${OMPI_COMM_WORLD_RANK-$PMI_RANK}; " + script},
          .pe_count = pe_count};
}

void expect_arguments_to_arrive(const std::vector<std::string>& arguments) {
  Job job{.arguments = {"printf", "[%s]"}, .pe_count = 1};
  std::string expected;
  for (const std::string& argument : arguments) {
    job.arguments.push_back(argument);
    expected += "[" + argument + "]";
  }
  expect_success(run(job), expected);
}

}  // namespace

TEST_CASE("arguments arrive exactly") {
  expect_arguments_to_arrive({"a b", "", "*", "it's", "\"", "$HOME", "`id`", "\\", ":", "-n", "3",
                              "-mca", "a\nb\n", "~", "#", "+", "\xC3\xA9\xFF", ""});
}

TEST_CASE("many arguments arrive, and long ones") {
  std::vector<std::string> arguments(2000, "some file.txt");
  arguments.emplace_back(40'000, '\'');
  expect_arguments_to_arrive(arguments);
}

TEST_CASE("variables that share a name with mprun's own arrive unchanged") {
  Job job{.arguments = {"printenv"}, .pe_count = 1};
  std::string expected;
  for (const std::string name :
       {"input", "program", "mpirun", "pid", "status", "errors", "trace"}) {
    job.arguments.push_back(name);
    job.environment[name] = "my\n" + name;
    expected += "my\n" + name + "\n";
  }
  expect_success(run(job), expected);
}

TEST_CASE("every PE gets the settings") {
  Job job = shell_job(3, "echo $MPSYSTEM_PES $MPSYSTEM_BACKEND");
  job.backend = "mpi";
  expect_success(run(job), "3 mpi\n3 mpi\n3 mpi\n");
}

TEST_CASE("10 MiB of standard input reaches a slow main PE whole") {
  const Scratch scratch;
  Job job = shell_job(3, "sleep 0.5; cat > \"$0\"$rank");
  job.arguments.push_back(scratch.path("rank"));
  for (unsigned i = 0; i < 10 << 20; ++i) job.input += static_cast<char>(i % 251);
  job.environment["MPSYSTEM_MAIN_RANK"] = "1";
  Command command = command_for(job);
  command.arguments.insert(command.arguments.begin(), {"sh", "-c", "cat | \"$@\"", "sh"});
  expect_success(run(command), "");
  CHECK(scratch.read("rank0").empty());
  CHECK((scratch.read("rank1") == job.input));
  CHECK(scratch.read("rank2").empty());
}

TEST_CASE("standard input may be left unread, or be closed") {
  for (const char* script : {"yes | \"$@\"", "\"$@\" <&-"}) {
    Command command = command_for(Job{.arguments = {"true"}});
    command.arguments.insert(command.arguments.begin(), {"sh", "-c", script, "sh"});
    expect_success(run(command), "");
  }
}

TEST_CASE("the status is the failing PE's, not a mixture") {
  // The second exits only when told to end.
  const Job job = shell_job(3, "trap 'exit 4' TERM; [ $rank = 2 ] && exit 3; sleep 100 & wait");
  expect_failure(run(job), 3, "mprun: PE 3 on ");
}

TEST_CASE("PEs are numbered round the main rank") {
  for (const auto& [rank, pe] : {std::pair{"0", "2"}, {"1", "1"}, {"2", "3"}}) {
    Job job = shell_job(3, std::string("[ $rank != ") + rank + " ] || kill -KILL $$");
    job.environment["MPSYSTEM_MAIN_RANK"] = "1";
    expect_failure(run(job), 137, std::string("mprun: PE ") + pe + " on ");
  }
}

TEST_CASE("a later job of the same processes has the same main PE") {
  expect_success(run(Job{.arguments = {"tests/endings/actor", "0 synced run_next_job"},
                         .pe_count = 3,
                         .backend = "local",
                         .environment = {{"MPSYSTEM_MAIN_RANK", "2"}}}),
                 "its main PE was PE 1\n");
}

TEST_CASE("a host file of this host runs the job, and standard error passes through") {
  const Scratch scratch;
  scratch.write("hosts", "localhost slots=2\r\nlocalhost\r\n");
  Job job = shell_job(0, "[ $rank != 2 ] || printf 'a\\n\\nb' >&2; echo $MPSYSTEM_PES");
  job.mprun_options = {"--hostfile", scratch.path("hosts")};
  const Outcome outcome = run(job);
  expect_failure(outcome, 0, "");
  CHECK(outcome.out == "3\n3\n3\n");
  CHECK(outcome.err == "a\n\nb");
}

TEST_CASE("a Slurm allocation of one node needs no srun") {
  Job job = shell_job(0, "echo $SLURM_JOB_ID");
  job.environment = {{"SLURM_JOB_ID", "7"},
                     {"SLURM_JOBID", "7"},
                     {"SLURM_NODELIST", "node1"},
                     {"SLURM_NNODES", "1"},
                     {"SLURM_TASKS_PER_NODE", "2"}};
  const char* const script = R"(ln -s /usr/bin/{sh,ssh,mpirun*,hydra*,orte*} $d; PATH=$d "$@")";
  expect_success(run(in_session(command_for(job), script)), "7\n7\n");
}

TEST_CASE("the PEs start in the directory that mpirun is told of") {
  expect_success(
      run(Job{.arguments = {"pwd"}, .pe_count = 1, .mprun_options = {"--mpirun", "-wdir /usr"}}),
      "/usr\n");
}

TEST_CASE("a working directory that has been deleted is named as the cause") {
  const char* const script = R"(mprun=$PWD/tools/mprun/mprun; mkdir $d/gone; cd $d/gone
      rmdir $d/gone; "$mprun" "${@:2}")";
  expect_failure(run(in_session(command_for({.arguments = {"true"}}), script)), 255,
                 " cannot find the working directory");
}

TEST_CASE("an mpirun that fails gives a failure") {
  const Outcome outcome =
      run(Job{.arguments = {"true"}, .mprun_options = {"--mpirun", "--absent"}});
  INFO(outcome.describe());
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.status != 0);
  CHECK(mentions(outcome.err, "0 of 2 PEs ran"));
}

TEST_CASE("the job ends when its output is no longer read") {
  Command command = command_for(Job{.arguments = {"yes"}, .pe_count = 1});
  command.arguments.insert(command.arguments.begin(), {"sh", "-c", "\"$@\" | head -n 1", "sh"});
  const Outcome outcome = run(command);
  INFO(outcome.describe());
  CHECK(outcome.ended_cleanly());
  CHECK(outcome.out == "y\n");
}

}  // namespace mpsystem::testing
