#include "mpsystem/base/assert.h"

#include <cstdlib>

#include "mpsystem/base/diagnostic.h"

namespace mpsystem {

void assertion_failed(const char* condition, const char* file, int line) noexcept {
  (Diagnostic(0) << "internal error at " << file << ":" << line << ": expected " << condition)
      .print();
  std::abort();
}

}  // namespace mpsystem
