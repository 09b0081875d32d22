// Invariants. A failure is a fault in mpsystem: it names the place and aborts.
#pragma once

namespace mpsystem {

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line) noexcept;

#if defined(MPSYSTEM_AUDITING)
inline constexpr bool auditing = true;
#else
inline constexpr bool auditing = false;
#endif

}  // namespace mpsystem

// Always checked.
#define MPSYSTEM_ASSERT(condition)                        \
  (__builtin_expect(static_cast<bool>(condition), 1) != 0 \
       ? void()                                           \
       : ::mpsystem::assertion_failed(#condition, __FILE__, __LINE__))

// For what is costly or is reached for every message. Checked in tests, stress runs and sanitizers.
#define MPSYSTEM_AUDIT(condition) (::mpsystem::auditing ? MPSYSTEM_ASSERT(condition) : void())
