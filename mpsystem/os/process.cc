#include "mpsystem/os/process.h"

#include <pthread.h>

#include <new>

namespace mpsystem::os {

Process::Process() : generation_(forks) {
  static const int failure = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  if (failure != 0) throw std::bad_alloc();
}

}  // namespace mpsystem::os
