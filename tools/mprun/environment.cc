#include "tools/mprun/environment.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <sstream>
#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::mprun {

Environment Environment::of_this_process() {
  Words entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return of(entries);
}

Environment Environment::of(const Words& entries) {
  Environment environment;
  for (const std::string& entry : entries) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string::npos) {
      environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
  }
  return environment;
}

Words Environment::entries() const {
  Words all;
  for (const auto& [name, value] : *this) all.emplace_back(name).append("=").append(value);
  return all;
}

std::string Environment::get(const std::string& name) const {
  const auto found = find(name);
  return found == end() ? "" : found->second;
}

std::string Environment::first_of(const Words& names) const {
  for (const std::string& name : names) {
    if (std::string value = get(name); !value.empty()) return value;
  }
  return {};
}

std::optional<std::string> Environment::find_on_path(const std::string& name) const {
  std::istringstream folders((contains("PATH") ? get("PATH") : "/bin:/usr/bin") + ":");
  for (std::string path; std::getline(folders, path, ':');) {
    path.append(path.empty() ? "./" : "/").append(name);
    if (is_executable_file(path)) return path;
  }
  return std::nullopt;
}

bool is_executable_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::string host_name() {
  utsname names{};
  os::checked(uname(&names), "uname");
  return names.nodename;
}

}  // namespace mpsystem::mprun
