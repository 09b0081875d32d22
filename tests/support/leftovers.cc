#include "tests/support/leftovers.h"

#include <glob.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <span>

namespace mpsystem::testing {
namespace {

std::vector<std::string> paths_matching(const char* pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern, 0, nullptr, &found) == 0) {
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) paths.emplace_back(path);
  }
  globfree(&found);
  return paths;
}

bool write_setting(const char* path, const std::string& text) {
  return static_cast<bool>(std::ofstream(path) << text << std::flush);
}

// An ordinary user may mount inside a user namespace. The ids stay what they were.
bool enter_user_namespace() {
  const std::string user = std::to_string(geteuid());
  const std::string group = std::to_string(getegid());
  return unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/setgroups", "deny") &&
         write_setting("/proc/self/uid_map", user + " " + user + " 1") &&
         write_setting("/proc/self/gid_map", group + " " + group + " 1");
}

struct Child {
  pid_t pid;
  std::string name;
};

std::vector<Child> list_children() {
  std::vector<Child> children;
  for (const std::string& path : paths_matching("/proc/[0-9]*/stat")) {
    std::string line;  // "pid (name) S parent ..."
    std::getline(std::ifstream(path), line);
    const std::size_t name_end = line.rfind(')');
    if (name_end != std::string::npos && std::stoi(line.substr(name_end + 4)) == getpid()) {
      children.push_back({std::stoi(line), line.substr(0, name_end + 1)});
    }
  }
  return children;
}

}  // namespace

bool isolate_shared_memory() {
  constexpr int kinds = CLONE_NEWNS | CLONE_NEWIPC;
  return (unshare(kinds) == 0 || (enter_user_namespace() && unshare(kinds) == 0)) &&
         mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 &&
         mount("tmpfs", "/dev/shm", "tmpfs", 0, nullptr) == 0;
}

std::vector<std::string> list_shared_memory() {
  std::vector<std::string> found = paths_matching("/dev/shm/*");
  std::ifstream table("/proc/sysvipc/shm");
  std::string row;
  std::getline(table, row);  // the headings
  while (std::getline(table, row)) found.push_back("System V segment " + row);
  return found;
}

std::vector<std::string> kill_descendants() {
  std::vector<std::string> names;
  // Each round's orphans are the next round's children.
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    for (const Child& child : list_children()) {
      names.push_back("process " + child.name);
      kill(child.pid, SIGKILL);
      waitpid(child.pid, nullptr, 0);
    }
  }
  return names;
}

}  // namespace mpsystem::testing
