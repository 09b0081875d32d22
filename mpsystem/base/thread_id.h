#pragma once

#include <cstdint>

namespace mpsystem {

// Never 0. A thread that has ended may pass its number on.
using ThreadId = std::uintptr_t;

// Unlike std::this_thread::get_id, it makes no call.
inline ThreadId this_thread_id() { return reinterpret_cast<ThreadId>(__builtin_thread_pointer()); }

}  // namespace mpsystem
