#include "rts/eden/malloc_tuning.h"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "mpsystem/base/settings.h"
#include "mpsystem/base/variable.h"

namespace mpsystem::eden {
namespace {

// Four times the pack buffer, which the user may raise well above its 10 MiB.
constexpr int kept_bytes = 1 << 30;

struct Tunable {
  const char* variable;
  std::string_view name;  // in GLIBC_TUNABLES
};

// Those that decide when glibc maps memory and gives it back.
constexpr std::array tunables = {
    Tunable{"MALLOC_MMAP_MAX_", "glibc.malloc.mmap_max="},
    Tunable{"MALLOC_MMAP_THRESHOLD_", "glibc.malloc.mmap_threshold="},
    Tunable{"MALLOC_TRIM_THRESHOLD_", "glibc.malloc.trim_threshold="},
    Tunable{"MALLOC_TOP_PAD_", "glibc.malloc.top_pad="},
};

bool set_by_user(const Tunable& tunable) {
  return std::getenv(tunable.variable) != nullptr ||
         variable("GLIBC_TUNABLES").find(tunable.name) != std::string_view::npos;
}

}  // namespace

void keep_pack_buffers() {
  if (!Settings::read({}).eden_malloc || std::ranges::any_of(tunables, set_by_user)) return;
  // Another allocator may refuse either, at no cost but speed.
  if (mallopt(M_MMAP_MAX, 0) == 1) mallopt(M_TRIM_THRESHOLD, kept_bytes);
}

}  // namespace mpsystem::eden
