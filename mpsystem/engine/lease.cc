#include "mpsystem/detail/lease.h"

#include "mpsystem/engine/engine.h"

void mpsystem::detail::Lease::release() noexcept { engine_->release(std::move(chunk_)); }
