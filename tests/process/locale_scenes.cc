#include <cfenv>
#include <cwchar>
#include <locale>

#include "mpsystem/services/collectives.h"
#include "mpsystem/services/run_job.h"
#include "tests/process/scene.h"

namespace mpsystem::testing {
namespace {

int count_pes(Pe failing) {
  return run_job(create, [&](Dispatcher& job) {
    Pe count = 1;
    all_reduce(job, count, op::sum);
    if (job.this_pe() == failing) throw Error(failing, "on purpose");
    if (job.this_pe() == main_pe) say(std::to_string(count));
  });
}

// This sets the C library's too.
const Scene locale_scene("locale", [](const std::string& name) {
  std::locale::global(std::locale(name));
  return count_pes(0);
});

// The stream then refuses all but wide characters.
const Scene wide_errors("wide_errors", [](const std::string& /*argument*/) {
  DEMAND(std::fwide(stderr, 1) > 0);
  return count_pes(2);
});

const Scene traps("floating_traps", [](const std::string& /*argument*/) {
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);  // not every processor can
  const int before = fegetexcept();
  const int status = count_pes(0);
  DEMAND(fegetexcept() == before);
  return status;
});

}  // namespace
}  // namespace mpsystem::testing
