#include "mpsystem/os/kernel_file.h"

#include <fcntl.h>

#include <array>
#include <locale>

#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::os {

// An ifstream would reach any program that another thread starts meanwhile.
std::istringstream kernel_file(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> piece{};
  const auto read_piece = [&] { return read(file.get(), piece.data(), piece.size()); };
  for (ssize_t size = 0; file && (size = uninterrupted(read_piece)) > 0;) {
    text.append(piece.data(), static_cast<std::size_t>(size));
  }
  std::istringstream stream(text);
  stream.imbue(std::locale::classic());
  if (!file) stream.setstate(std::ios::failbit);
  return stream;
}

}  // namespace mpsystem::os
