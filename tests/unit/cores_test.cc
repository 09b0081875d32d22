#include "mpsystem/os/cores.h"

#include <doctest/doctest.h>

#include <filesystem>
#include <map>

#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

std::size_t quota_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const Scratch root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    root.write(name, text);
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return os::cpu_quota(root.directory()).value_or(0);
}

TEST_CASE("the least quota of a cgroup and those above it counts") {
  CHECK(quota_with("0::/\n", {{"cpu.max", "200000 100000\n"}}) == 2);
  CHECK(quota_with("0::/\n", {{"cpu.max", "max 100000\n"}}) == 0);
  CHECK(quota_with("0::/a/b\n", {{"a/b/cpu.max", "900 100\n"}, {"a/cpu.max", "350 100\n"}}) == 3);
  CHECK(quota_with("0::/a\n", {{"a/cpu.max", "50 100\n"}}) == 1);
  CHECK(quota_with("5:cpuset:/\n4:cpu,cpuacct:/docker/id\n",
                   {{"cpu/cpu.cfs_quota_us", "400000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}) ==
        4);
  CHECK(quota_with("4:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}}) == 0);
}

}  // namespace
}  // namespace mpsystem::testing
