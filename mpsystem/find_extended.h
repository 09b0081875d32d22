#pragma once

#include <atomic>
#include <typeinfo>

#include "mpsystem/extended.h"
#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {

// The private interface of `job`, or null if that is a backend or wrapper of the user's.
inline Extended* find_extended(MPSystem& job) {
  // A dynamic_cast would add a fifth to the time of a loan, so the last type to pass is remembered.
  static constinit std::atomic<const std::type_info*> passed = nullptr;
  const std::type_info& type = typeid(job);
  if (&type == passed.load(std::memory_order_relaxed)) return static_cast<Extended*>(&job);
  if (type == typeid(Dispatcher))
    return &detail::Exchange::backend_of(static_cast<Dispatcher&>(job));
  auto* const ours = dynamic_cast<Extended*>(&job);
  if (ours != nullptr) passed.store(&type, std::memory_order_relaxed);
  return ours;
}

}  // namespace mpsystem
