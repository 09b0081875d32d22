#include "mpsystem/services/detail/failures.h"

#include <utility>

#include "mpsystem/services/detail/departures.h"
#include "mpsystem/services/detail/operands.h"

namespace mpsystem::detail {
namespace {

std::string describe_disagreement(const Report& report) {
  std::pair first(report.pe, report.call.signature);
  std::pair second(report.other, report.others_signature);
  if (first.first > second.first) std::swap(first, second);
  const Signature one = first.second;
  const Signature other = second.second;
  const std::string pe = "PE " + std::to_string(first.first);
  const std::string other_pe = "PE " + std::to_string(second.first);
  if (one.kind() != other.kind() || one.root() != other.root()) {
    return pe + " called " + one.name_and_root() + ", and " + other_pe + " called " +
           other.name_and_root();
  }
  if (one.operation() != other.operation()) {
    return pe + " called " + one.name() + " with " + one.name_of_operation() + ", and " + other_pe +
           " with " + other.name_of_operation();
  }
  if (is_uneven(one.kind()) || one.size() == other.size()) {
    return pe + " and " + other_pe + " gave different sizes to " + one.name();
  }
  return pe + " called " + one.name() + " on " + std::to_string(one.size()) + " bytes, and " +
         other_pe + " on " + std::to_string(other.size());
}

}  // namespace

std::exception_ptr error_in(const GroupRecord& group, Signature signature, Pe this_pe) {
  MPSYSTEM_ASSERT(group.failure);
  const Report failure = group.failure.value_or(Report{});
  const std::string collective = group.name_of(failure.call.number);
  const auto error = [&](const std::string& cause) {
    return std::make_exception_ptr(Error(this_pe, signature.name() + ": " + cause));
  };
  if (failure.kind == Report::Kind::disagreed) {
    return error("the PEs disagree about " + collective + ": " + describe_disagreement(failure));
  }
  if (failure.kind == Report::Kind::bereft) {
    return std::make_exception_ptr(interruption(this_pe, signature.name(), is_lost(failure.pe)));
  }
  if (failure.pe == this_pe) return error("an earlier collective failed midway");
  return std::make_exception_ptr(
      interruption(this_pe, signature.name(),
                   failure.kind == Report::Kind::missed
                       ? has_quit(failure.pe)
                       : "PE " + std::to_string(failure.pe) + " has given up " + collective));
}

}  // namespace mpsystem::detail
