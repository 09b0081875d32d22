#include <doctest/doctest.h>

#include <filesystem>
#include <map>

#include "mpsystem/os/cores.h"
#include "mpsystem/os/host_memory.h"
#include "tests/support/scratch.h"

namespace mpsystem::testing {
namespace {

using Files = std::map<std::string, std::string>;

// Returns the root of a host with 16 MiB, of which 12 are available.
std::string host_with(const std::string& groups, const Files& files) {
  const Scratch root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    root.write(name, text);
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  write("proc/meminfo", "MemTotal:  16384 kB\nMemFree:  100 kB\nMemAvailable:  12288 kB\n");
  return root.directory();
}

std::size_t quota_with(const std::string& groups, const Files& files) {
  return os::cpu_quota(host_with(groups, files)).value_or(0);
}

std::string memory_with(const std::string& groups, const Files& files) {
  const auto memory = os::HostMemory::read(host_with(groups, files));
  return std::to_string(memory.available) + " of " + std::to_string(memory.total);
}

TEST_CASE(
    "the memory is the host's, or a cgroup's if that is less, and cached files are available") {
  CHECK(memory_with("0::/\n", {{"memory.max", "max\n"}}) == "12582912 of 16777216");
  CHECK(memory_with("4:memory:/\n", {{"memory/memory.limit_in_bytes", "9223372036854771712\n"}}) ==
        "12582912 of 16777216");
  CHECK(memory_with("0::/a/b\n",
                    {{"a/b/memory.max", "9000\n"},
                     {"a/memory.max", "5000\n"},
                     {"a/memory.current", "4000\n"},
                     {"a/memory.stat", "anon 1\ninactive_file 200\nactive_file 30\n"}}) ==
        "1230 of 5000");
  CHECK(memory_with("4:memory:/docker/id\n",
                    {{"memory/memory.limit_in_bytes", "7000\n"},
                     {"memory/memory.usage_in_bytes", "7000\n"},
                     {"memory/memory.stat", "active_file 5\ntotal_active_file 600\n"}}) ==
        "600 of 7000");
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
