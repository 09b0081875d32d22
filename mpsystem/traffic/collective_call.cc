#include "mpsystem/traffic/collective_call.h"

#include <array>

namespace mpsystem {

std::string Signature::name() const {
  static constexpr std::array names{
      "another collective", "barrier",       "broadcast",         "reduce",
      "all_reduce",         "gather",        "all_gather",        "scatter",
      "all_to_all",         "uneven_gather", "uneven_all_gather", "uneven_scatter",
      "uneven_all_to_all",  "quiesce",       "measure_links"};
  return names.at(static_cast<std::size_t>(kind()));
}

std::string Signature::name_and_root() const {
  return root() == 0 ? name() : name() + " with root " + std::to_string(root());
}

std::string Signature::name_of_operation() const {
  static constexpr std::array names{
      "its own operation", "sum",         "product",    "min",    "max",
      "min_located",       "max_located", "bit_and",    "bit_or", "bit_xor",
      "logical_and",       "logical_or",  "logical_xor"};
  return names.at(static_cast<std::size_t>(operation()));
}

}  // namespace mpsystem
