// Signals to mprun, and what it inherits from its caller.
#include <csignal>

#include "tests/support/session.h"

namespace mpsystem::testing {

TEST_CASE("each PE gets SIGUSR1 and SIGUSR2 once, through a script too") {
  Job job = actors(3, {"0 created note_signal " + std::to_string(SIGUSR1),
                       "0 created note_signal " + std::to_string(SIGUSR2), "0 synced say_ready",
                       "0 synced await_file", "0 synced quit_together"});
  job.mprun_options = {"--wrap", R"(2=sh -c '"$@"; exit' sh)"};
  expect_each_way(job, R"(set -m; "$@" >$d/out & set +m
      await has 3 ready out; kill -USR1 $!; await has 3 USR1 out; kill -USR2 -- -$!
      await has 3 USR2 out; touch $FLAG; wait $! && grep -c USR $d/out)",
                  "6\n");
}

TEST_CASE("no deadline counts the time for which the job is suspended") {
  Job job =
      actors(2, {"0 synced say_pid", "1 synced quit 0", "2 told say_ready", "2 told await_file"});
  job.environment["MPSYSTEM_QUIT_TIMEOUT"] = "3";
  job.mprun_options = {"--timeout", "6.5"};
  auto by_ctrl_z = std::async(std::launch::async, run_each_way, job, R"("$@" >$d/out &
      await has 1 ready out; kill -TSTP $!; await all_are T; sleep 7
      kill -CONT $!; sleep 0.3; touch $FLAG; wait $!)");
  // Slurm stops the PEs first and their agents later, and may resume an agent first.
  job.mprun_options.clear();
  expect_each_way(job, R"("$@" >$d/out & await has 1 ready out; await has 2 pid out
      pes=$(sed -n 's/^pid //p' $d/out); agents=$(ps -o ppid= $pes)
      kill -STOP $pes; sleep 0.2; kill -STOP $agents; sleep 6.2
      kill -CONT $agents; sleep 0.2; kill -CONT $pes; touch $FLAG; wait $!)",
                  "");
  for (const Outcome& outcome : by_ctrl_z.get()) expect_success(outcome, "");
}

TEST_CASE("nothing that mprun inherits upsets it") {
  const Job job =
      actors(2, {"0 synced exchange 8", "1 synced say_ready", "0 synced quit_together"});
  for (
      const char* const script : {
          R"(env --ignore-signal=CHLD,PIPE,HUP,INT,QUIT --block-signal "$@")",
          R"(for n in {3..40}; do eval "exec $n</dev/null"; done; sleep 1 & exec "$@")",
          R"("$@" <&- 2>&-)",
          R"(echo exit 9 >$d/rc; f() { :; }; export -f f; env BASH_ENV=$d/rc SHELLOPTS=errexit:xtrace TMOUT=0.01 \
              IFS=a OPTIND=x POSIXLY_CORRECT=1 PMI_FD=1 PMI_RANK=7 MPRUN_REPORT=/dev/stdout MPSYSTEM_PES=9 "$@")",
      }) {
    CAPTURE(std::string(script));
    expect_each_way(job, script, "ready\n");
  }
}

TEST_CASE("a failed job leaves nothing of its PEs' process groups") {
  for (const Outcome& outcome : run_each_way({.arguments = {"sh", "-c", "sleep 100 & exit 3"}})) {
    expect_failure(outcome, 3, "status 3");
  }
  Job job = actors(2, {"0 synced say_pid"});
  job.mprun_options = {"--wrap", R"(all=sh -c 'echo $PPID >$d/agent; "$@"; true' sh)"};
  for (const Outcome& outcome : run_each_way(
           job, R"("$@" >$d/out & await has 2 pid out; kill -KILL $(<$d/agent); wait $!)")) {
    expect_failure(outcome, 1, "lost contact");
  }
}

TEST_CASE("under nohup the job outlives a hangup") {
  const Job job{.arguments = {"sh", "-c",
                              "kill -HUP $$; echo ready; until [ -e $FLAG ]; do sleep 0.02; done"}};
  expect_each_way(job, R"(nohup "$@" >$d/out &
      await has 2 ready out; kill -HUP $!; sleep 0.3; touch $FLAG; wait $!)",
                  "");
}

TEST_CASE("a PE gets the user's environment exactly") {
  const Job job{.arguments = {"cat", "/proc/self/environ"}, .pe_count = 1};
  expect_each_way(job, R"(
      given=(SHLVL=7 _=x PWD=/p OLDPWD=/o IFS=a PS1=p RANDOM=r LINENO=l UID=u OPTIND=5 BASH=b TMOUT=1 a.b=c
        'two words=a b' empty= equals=a=b $'lines=a\nb\n' $'bytes=\xff' long="$(seq 20000) " scripts=s given=g
        program=p variables=v 'BASH_FUNC_f%%=() { :; }')
      env "${given[@]}" "$@" >$d/got
      comm -z -23 <(printf '%s\0' "${given[@]}" | sort -z) <(sort -z $d/got) | cut -z -c 1-40)",
                  "");
}

}  // namespace mpsystem::testing
