#include "mpsystem/os/process.h"

#include <pthread.h>

#include <new>

#include "mpsystem/os/memory.h"

namespace mpsystem::os {
namespace {

// The kernel clears it in a child of _Fork or clone too. The handler is for a kernel that cannot.
std::atomic<unsigned>* current_generation() {
  static std::atomic<unsigned>* const word = [] {
    static const Mapping* const page = new Mapping(Mapping::wiped_on_fork(sizeof(unsigned)));
    const auto clear = [] { new (page->data()) std::atomic<unsigned>(0); };
    if (pthread_atfork(nullptr, nullptr, clear) != 0) throw std::bad_alloc();
    return new (page->data()) std::atomic<unsigned>(0);
  }();
  return word;
}

}  // namespace

Process::Process() : current_(current_generation()) {
  static std::atomic<unsigned> latest = 0;  // a child goes on from its parent's
  const unsigned next = ++latest;
  if (current_->compare_exchange_strong(generation_, next)) generation_ = next;
}

}  // namespace mpsystem::os
