// Causes of errors that several parts report.
#pragma once

#include <new>
#include <string>

#include "mpsystem/error.h"

namespace mpsystem {

// A message cannot be held. Nothing is lost: it stays where it was, and quit can discard it.
class Shortage : public Error {
 public:
  using Error::Error;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_no_memory(Pe pe, std::size_t size) {
  throw Shortage(pe, "no memory for a message of " + std::to_string(size) + " bytes");
}

// Runs `allocate`, which finds the memory for a message of `size` bytes.
template <typename Allocate>
[[gnu::always_inline]] inline auto with_memory(Pe pe, std::size_t size, Allocate allocate) {
  try {
    return allocate();
  } catch (const std::bad_alloc&) {
    throw_no_memory(pe, size);
  }
}

// For a look that is only made in passing: the next call that needs the message will throw. Returns
// whether there was a shortage.
template <typename Action>
bool ignoring_shortage(Action look) {
  try {
    look();
    return false;
  } catch (const Shortage&) {
    return true;
  }
}

[[noreturn, gnu::cold]] inline void refuse_child(Pe pe, const std::string& call) {
  throw Error(pe, call + " was called in a child made by fork, which is no part of the job");
}

}  // namespace mpsystem
