#include "tests/process/scene.h"

#include <map>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/base/variable.h"
#include "mpsystem/events.h"

namespace mpsystem::testing {
namespace {

auto& scenes_by_name() {
  static std::map<std::string, std::function<int(const std::string&)>> all;
  return all;
}

}  // namespace

Scene::Scene(const char* name, std::function<int(const std::string&)> play) noexcept {
  scenes_by_name().emplace(name, std::move(play));
}

std::unique_ptr<MPSystem> make_job() {
  return variable("MODE") == "concurrent" ? concurrent(create()) : create();
}

std::unique_ptr<MPSystem> synced_job() {
  auto job = make_job();
  job->start();
  job->sync();
  return job;
}

void say(const std::string& line) {
  DEMAND(std::puts(line.c_str()) >= 0 && std::fflush(stdout) == 0);
}

int serve_to_the_end(MPSystem& job) {
  std::vector<std::byte> storage;
  while (job.recv_growing(storage).opcode != job.info().notice_opcode) continue;
  return job.quit(0);
}

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace mpsystem::testing

int main(int argc, char** argv) {
  try {
    return mpsystem::testing::scenes_by_name().at(argv[1])(argc > 2 ? argv[2] : "");
  } catch (const mpsystem::Error& error) {
    (mpsystem::Diagnostic() << error.what()).print();
    return 1;
  }
}
