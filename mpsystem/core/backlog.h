#pragma once

#include <cstdint>
#include <map>

#include "mpsystem/types.h"

namespace mpsystem {

// What lies between one PE and its peers, for a status line.
struct Backlog {
  struct Unread {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  void add_unread(Pe sender, std::size_t size) {
    ++unread[sender].messages;
    unread[sender].bytes += size;
  }

  std::map<Pe, Unread> unread;
  std::map<Pe, std::uint64_t> unsent;   // bytes that were accepted and need this PE to leave
  std::map<Pe, std::uint64_t> refused;  // the size of a message that found no room
};

}  // namespace mpsystem
