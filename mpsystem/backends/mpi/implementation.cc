#include "mpsystem/backends/mpi/implementation.h"

#include <algorithm>
#include <string_view>

#include "mpsystem/backends/mpi/check.h"
#include "mpsystem/base/text.h"

namespace mpsystem::mpi {
namespace {

#if defined(MPICH_NUMVERSION)
constexpr int mpich_major_of_build = MPICH_NUMVERSION / 10'000'000;
#else
constexpr int mpich_major_of_build = 0;
#endif

// With each run of blanks as one space.
std::string description() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  check(0, "MPI_Get_library_version", MPI_Get_library_version(text.data(), &length));
  text.resize(text.find('\0'));
  std::ranges::replace(text, '\t', ' ');
  const auto spare = std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(spare.begin(), spare.end());
  return text;
}

// What follows `label`, up to `end`.
std::string_view field(std::string_view text, std::string_view label, char end) {
  const std::size_t place = text.find(label);
  if (place == std::string_view::npos) return {};
  text.remove_prefix(place + label.size());
  return text.substr(0, text.find(end));
}

}  // namespace

Implementation Implementation::loaded() {
  const std::string text = description();
  return {
      .version = text.substr(0, text.find_first_of("\n,")),
      .mpich_major =
          number_in<int>(field(text, "MPICH Version: ", '.')).value_or(mpich_major_of_build),
      .mpich_device = std::string(field(text, "\nMPICH Device: ", '\n')),
      .is_open_mpi = text.starts_with("Open MPI"),
      .is_mvapich2 = text.starts_with("MVAPICH2"),
  };
}

}  // namespace mpsystem::mpi
