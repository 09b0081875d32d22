// Last words. Nothing here allocates or locks, so signal handlers and the watchdog may use it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mpsystem {

// One line for standard error, cut short if it is very long.
class Diagnostic {
 public:
  Diagnostic() = default;
  // Starts as every message of the library does. A PE that has no number yet passes 0.
  explicit Diagnostic(std::uint32_t pe);

  Diagnostic& operator<<(std::string_view text);
  Diagnostic& operator<<(std::int64_t number);

  [[nodiscard]] std::string_view text() const { return {text_.data(), size_}; }
  // One write, so that lines from several PEs do not mix.
  void print();

 private:
  std::array<char, 1024> text_{};
  std::size_t size_ = 0;
};

// Writes to standard error's descriptor, whatever the program has done to its stream.
void print_error(std::string_view text);

// The status that a process exits with for `error`: never 0 for a failure.
constexpr int exit_status(int error) {
  const int low_byte = error & 0xff;
  return error != 0 && low_byte == 0 ? 1 : low_byte;
}

// Ends this process at once, non-zero. The launcher then ends the others.
[[noreturn]] void abort_job(Diagnostic cause, int error = 1);

}  // namespace mpsystem
