#include "mpsystem/lease.h"

#include "mpsystem/extended.h"

void mpsystem::detail::Lease::release() noexcept {
  if (job_ != nullptr) job_->release(std::move(chunk_));
}
