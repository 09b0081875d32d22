#pragma once

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <cstdint>
#include <span>

#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::os {

class Epoll {
 public:
  [[nodiscard]] const FileDescriptor& file() const { return file_; }

  void add(int file, std::uint32_t events, std::uint64_t id) const {
    control(EPOLL_CTL_ADD, file, events, id);
  }
  void change(int file, std::uint32_t events, std::uint64_t id) const {
    control(EPOLL_CTL_MOD, file, events, id);
  }
  // Closing the file is not enough while another process holds it. It cannot fail on what was
  // added.
  void remove(int file) const noexcept { epoll_ctl(file_.get(), EPOLL_CTL_DEL, file, nullptr); }

  // Fills the start of `into`. A signal ends the wait, and -1 is no limit.
  std::span<epoll_event> wait(std::span<epoll_event> into, int milliseconds) const {
    const int count =
        epoll_wait(file_.get(), into.data(), static_cast<int>(into.size()), milliseconds);
    if (count < 0 && errno == EINTR) return {};
    return into.first(static_cast<std::size_t>(checked(count, "epoll_wait")));
  }

 private:
  void control(int operation, int file, std::uint32_t events, std::uint64_t id) const {
    epoll_event event{.events = events, .data = {.u64 = id}};
    checked(epoll_ctl(file_.get(), operation, file, &event), "epoll_ctl");
  }

  FileDescriptor file_{checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create")};
};

// Readable from a ring until the next clear.
class Doorbell {
 public:
  [[nodiscard]] const FileDescriptor& file() const { return file_; }

  void ring() const { checked(eventfd_write(file_.get(), 1), "writing an eventfd"); }
  void clear() const {
    eventfd_t rings = 0;
    if (eventfd_read(file_.get(), &rings) != 0 && errno != EAGAIN)
      throw_errno("reading an eventfd");
  }

 private:
  FileDescriptor file_{checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
};

}  // namespace mpsystem::os
