// The format of a channel's messages. A transfer is one or more pieces, each a TransferHeader, the
// channel's name, then data.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "mpsystem/error.h"

namespace mpsystem::detail {

struct TransferHeader {
  std::uint64_t size = 0;    // of the whole transfer
  std::uint64_t offset = 0;  // of this piece's data within it
  std::uint64_t name_size = 0;
};

struct TransferPiece {
  TransferHeader header;
  std::string_view name;
  Bytes data;
};

// Returns the rest of `message`, for the data.
inline Buffer begin_piece(Buffer message, const TransferHeader& header, std::string_view name) {
  std::memcpy(message.data(), &header, sizeof header);
  std::memcpy(message.data() + sizeof header, name.data(), name.size());
  return message.subspan(sizeof header + name.size());
}

inline TransferPiece parse_piece(Pe this_pe, Bytes message) {
  TransferHeader header;
  if (message.size() >= sizeof header) {
    std::memcpy(&header, message.data(), sizeof header);
    const Bytes rest = message.subspan(sizeof header);
    if (header.name_size <= rest.size()) {
      return {.header = header,
              .name = {reinterpret_cast<const char*>(rest.data()), header.name_size},
              .data = rest.subspan(header.name_size)};
    }
  }
  throw Error(this_pe, "a channel's message is damaged");
}

}  // namespace mpsystem::detail
