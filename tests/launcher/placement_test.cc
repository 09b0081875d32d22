// Host files, allocations, and the command for each MPI. command_line_test.cc has the refusals.
#include <doctest/doctest.h>

#include "tools/mprun/mpirun_command.h"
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

TEST_CASE("this host is known by its names and addresses") {
  for (const std::string& name : Words{"LocalHost", "127.0.1.1", host_name()})
    CHECK(is_this_host(name));
  for (const std::string& name : Words{"127.example", host_name() + "x"})
    CHECK_FALSE(is_this_host(name));
}

TEST_CASE("a Slurm allocation gives the number of PEs, and leaves the hosts to mpirun") {
  const Environment slurm = {{"SLURM_JOB_ID", "1"}, {"SLURM_TASKS_PER_NODE", "40(x3),1"}};
  const Plan plan = plan_for({"/bin/true"}, slurm);
  CHECK(mpirun_command({"mpirun"}, plan).words == Words{"mpirun", "-n", "121"});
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
    return mpirun_command({"mpirun", true}, plan_for({"/bin/true"}, given)).environment;
  };
  const char* const mapping = "PRTE_MCA_rmaps_default_mapping_policy";
  const char* const binding = "PRTE_MCA_hwloc_default_binding_policy";
  CHECK(settings({}).get(mapping) == ":oversubscribe");
  CHECK(settings({}).get(binding) == "none");
  CHECK(settings({{mapping, "node"}}).get(mapping) == "node");
  CHECK(settings({{"OMPI_MCA_hwloc_base_binding_policy", "core"}}).get(binding) == "core");
  CHECK_FALSE(settings({{"OMPI_MCA_rmaps_base_oversubscribe", "0"}}).contains(mapping));
}

TEST_CASE("the agents' key is on mpirun's command line only if the environment is not passed on") {
  for (const std::string option : {"-l", "-genvnone"}) {
    MpirunCommand command = mpirun_command({"mpirun"}, plan_for({"--mpirun", option, "/bin/true"}));
    command.add_agent({"mpirun"}, "secret");
    CHECK((command.line({}).find("secret") != std::string::npos) == (option == "-genvnone"));
  }
}

TEST_CASE("mprun listens where mpirun has been told to") {
  CHECK(chosen_interfaces(plan_for({"/bin/true"})).empty());
  CHECK(chosen_interfaces(plan_for({"--mpirun", "-iface ib0", "/bin/true"},
                                   {{"HYDRA_IFACE", "lo"}})) == Words{"ib0"});
  CHECK(chosen_interfaces(plan_for({"/bin/true"}, {{"OMPI_MCA_oob_tcp_if_include", "a,b"}})) ==
        Words{"a", "b"});
}

}  // namespace
}  // namespace mpsystem::mprun
