#include "mpsystem/core/descriptor.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/error.h"
#include "mpsystem/os/file_descriptor.h"

namespace mpsystem {

Descriptor::Descriptor(Pe self) : fd_(eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (fd_ < 0) throw Error(self, "cannot make a descriptor: " + os::describe_errno(errno));
}

Descriptor::~Descriptor() { close(fd_); }

void Descriptor::make_readable() {
  ++written_;
  if (eventfd_write(fd_, 1) != 0)
    abort_job(Diagnostic(0) << "the job's descriptor has been closed");
}

void Descriptor::drain() {
  eventfd_t count = 0;
  // It fails if the write is still to come, or the runtime has read the descriptor itself.
  if (drained_ != written_ && eventfd_read(fd_, &count) == 0) drained_ += count;
}

}  // namespace mpsystem
