// Host files, allocations, and the command for each MPI. command_line_test.cc has the refusals.
#include <doctest/doctest.h>

#include <cstdlib>

#include "tools/mprun/agent_command.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

Plan plan_for(const Words& arguments, const Environment& environment = {}) {
  return make_plan(parse_options(arguments), environment);
}

TEST_CASE("a host file adds up the slots of each name") {
  const std::vector<Host> expected = {{"B", 4}, {"10.0.0.1", 2}};
  CHECK(parse_host_file("B\r\n10.0.0.1 : 2 # x\n\n\tb SLOTS=3", "") == expected);
  CHECK_THROWS_WITH(parse_host_file("a\n\r\nb:0", "f"),
                    "f: line 3: slots must be from 1 to 65536, not '0'");
}

TEST_CASE("a host file may give users, IPv6 addresses and the most slots") {
  const std::vector<Host> expected = {{"a", 2, 8},
                                      {"b", 3, 3, "ann"},
                                      {"fd00::2", 6},
                                      {"fd00::2:4", 1},
                                      {"fe80::1%eth0", 2, 0, "bob"}};
  CHECK(parse_host_file("a slots=2 max_slots=8\nann@b max-slots=3\nFD00:0::2 slots=2\n[fd00::2]:4\n"
                        "fd00::2:4\n[fe80::1%eth0]:2 user=bob\n",
                        "") == expected);
}

TEST_CASE("this host is known by its name, and by any that leads to one of its addresses") {
  REQUIRE(setenv("RES_OPTIONS", "attempts:0", 1) == 0);  // asks no name server
  for (const std::string& name : Words{"LocalHost", "127.0.1.1", "127.1", "::1", host_name()})
    CHECK(is_this_host({name}));
  for (const std::string& name :
       Words{"127.example", "127.0.0.256", host_name() + "x", host_name() + ".invalid"})
    CHECK_FALSE(is_this_host({name}));
  CHECK_FALSE(is_this_host({.name = "localhost", .user = "no-such-user"}));
}

TEST_CASE("a Slurm allocation gives the number of PEs, and leaves the hosts to mpirun") {
  const Environment slurm = {{"SLURM_JOB_ID", "1"}, {"SLURM_TASKS_PER_NODE", "40(x3),1"}};
  const Plan plan = plan_for({"/bin/true"}, slurm);
  CHECK(plain_command({"mpirun"}, plan).words == Words{"mpirun", "-n", "121"});
  CHECK_FALSE(plan.on_this_host);
  CHECK(plan_for({"-n", "2", "/bin/true"}, slurm).pe_count == 2);
  CHECK(plan_for({"--backend", "local", "/bin/true"}, {{"SLURM_TASKS_PER_NODE", "77"}}).pe_count ==
        77);
  for (const char* const bad : {"x", "2(x", "2(x3", "0", "2;3"}) {
    CHECK_THROWS_AS(slurm_tasks({{"SLURM_TASKS_PER_NODE", bad}}), Refusal);
  }
}

TEST_CASE("Open MPI 5 is given the placement of Open MPI 4, and the user's settings win") {
  const auto settings = [](const Environment& given) {
    return plain_command({"mpirun", true}, plan_for({"/bin/true"}, given)).environment;
  };
  const char* const mapping = "PRTE_MCA_rmaps_default_mapping_policy";
  const char* const binding = "PRTE_MCA_hwloc_default_binding_policy";
  CHECK(settings({}).get(mapping) == "slot:oversubscribe");
  CHECK(settings({}).get(binding) == "none");
  CHECK(settings({{mapping, "node"}}).get(mapping) == "node");
  CHECK(settings({{"OMPI_MCA_hwloc_base_binding_policy", "core"}}).get(binding) == "core");
  CHECK_FALSE(settings({{"OMPI_MCA_rmaps_base_oversubscribe", "0"}}).contains(mapping));
}

TEST_CASE("under a scheduler, mpirun gets only the variables that it needs") {
  const Plan plan = plan_for({"-n", "2", "/bin/true"},
                             {{"SLURM_JOB_ID", "1"}, {"SLURM_JWT", "x"}, {"TOKEN", "x"}});
  for (const bool is_open_mpi : {false, true}) {
    const Environment given =
        agent_command({"mpirun", is_open_mpi}, plan, read_mpirun_options(is_open_mpi, plan), "")
            .environment;
    CHECK(given.contains("SLURM_JOB_ID"));
    CHECK_FALSE(given.contains("SLURM_JWT"));
    CHECK_FALSE(given.contains("TOKEN"));
  }
}

TEST_CASE("Open MPI's list of variables is read in its place") {
  const Plan plan =
      plan_for({"--mpirun", "--mca mca_base_env_list A;B=2 -x C* --tag-output", "/bin/true"},
               {{"A", "1"}, {"C1", "3"}});
  const MpirunOptions options = read_mpirun_options(true, plan);
  CHECK(options.variables.entries() == Words{"A=1", "B=2", "C1=3"});
  CHECK(options.rest == Words{"--tag-output"});
}

TEST_CASE("mprun listens where mpirun has been told to") {
  CHECK(read_mpirun_options(false, plan_for({"/bin/true"})).interfaces.empty());
  const Plan mpich = plan_for({"--mpirun", "-iface ib0", "/bin/true"}, {{"HYDRA_IFACE", "lo"}});
  CHECK(read_mpirun_options(false, mpich).interfaces == Words{"ib0"});
  const Plan open_mpi = plan_for({"/bin/true"}, {{"OMPI_MCA_oob_tcp_if_include", "a,b"}});
  CHECK(read_mpirun_options(true, open_mpi).interfaces == Words{"a", "b"});
}

}  // namespace
}  // namespace mpsystem::mprun
