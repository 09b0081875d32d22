#include "mpsystem/core/assert.h"

#include <cstdlib>

#include "mpsystem/core/report.h"

namespace mpsystem {

void assertion_failed(const char* condition, const char* file, int line) noexcept {
  (Line(0) << "internal error at " << file << ":" << line << ": expected " << condition).print();
  std::abort();
}

}  // namespace mpsystem
