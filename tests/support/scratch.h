// Files for one test case, in Bazel's temporary directory.
#pragma once

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace mpsystem::testing {

class Scratch {
 public:
  Scratch() {
    const char* parent = std::getenv("TEST_TMPDIR");
    directory_ = std::string(parent != nullptr ? parent : "/tmp") + "/scratch-XXXXXX";
    if (mkdtemp(directory_.data()) == nullptr)
      throw std::runtime_error("cannot make " + directory_);
  }

  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] std::string path(const std::string& name) const { return directory_ + "/" + name; }

  void write(const std::string& name, const std::string& text) const {
    if (!(std::ofstream(path(name)) << text << std::flush)) {
      throw std::runtime_error("cannot write " + path(name));
    }
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }

 private:
  std::string directory_;
};

}  // namespace mpsystem::testing
