// What PEs tell each other about their collectives. These types travel as bytes.
#pragma once

#include <string>

#include "mpsystem/detail/collective_kind.h"
#include "mpsystem/types.h"

namespace mpsystem {

using GroupId = std::uint64_t;
inline constexpr GroupId whole_job = 0;

// What the members of a group must agree on in one collective.
class Signature {
 public:
  Signature() = default;  // of a call that has been forgotten
  // `root` and `size` are 0 where there is none.
  Signature(detail::CollectiveKind kind, Pe root, std::size_t size,
            detail::OperationKind operation = {})
      : bits_(static_cast<std::uint64_t>(kind) << kind_shift | (root & root_mask) << root_shift |
              static_cast<std::uint64_t>(operation) << operation_shift | (size & size_mask)) {}

  bool operator==(const Signature&) const = default;
  [[nodiscard]] bool is_known() const { return bits_ != 0; }
  [[nodiscard]] detail::CollectiveKind kind() const {
    return static_cast<detail::CollectiveKind>(bits_ >> kind_shift);
  }
  [[nodiscard]] Pe root() const { return static_cast<Pe>(bits_ >> root_shift & root_mask); }
  [[nodiscard]] detail::OperationKind operation() const {
    return static_cast<detail::OperationKind>(bits_ >> operation_shift & operation_mask);
  }
  [[nodiscard]] std::size_t size() const { return bits_ & size_mask; }

  // Such as "broadcast", and "broadcast with root 2".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string name_and_root() const;
  [[nodiscard]] std::string name_of_operation() const;

 private:
  static constexpr unsigned operation_shift = 36;
  static constexpr unsigned root_shift = 40;
  static constexpr unsigned kind_shift = 60;
  static constexpr std::uint64_t size_mask = (std::uint64_t{1} << operation_shift) - 1;
  static constexpr std::uint64_t operation_mask = (1U << (root_shift - operation_shift)) - 1;
  static constexpr std::uint64_t root_mask = (std::uint64_t{1} << (kind_shift - root_shift)) - 1;

  std::uint64_t bits_ = 0;
};

// One PE's call of one collective. Each message of the collective ends with its sender's.
struct CollectiveCall {
  GroupId group = whole_job;
  std::uint64_t number = 0;  // among the group's, from 1
  Signature signature{};

  [[nodiscard]] bool is_for_same_collective(const CollectiveCall& other) const {
    return group == other.group && number == other.number;
  }
};

// From the engine of one PE to the services of another, or to its own. It follows the data that was
// sent before it.
struct Report {
  enum class Kind : std::uint64_t {
    left,    // `pe` has quit
    room,    // the queue for `pe` has moved
    called,  // `pe` has made `call`
    lost,    // the life of `pe` whose incarnation is `other` has ended
    back,    // or begun
    // With the rest, `call` cannot finish, and neither can any later one of its group.
    missed,     // `pe` has quit without doing its part
    bereft,     // a life of `pe` that is a member has ended
    gave_up,    // `pe` has dropped out of it
    disagreed,  // `pe` has made `call`, and `other` has made a call with the other signature
  };

  Kind kind = Kind::left;
  Pe pe = 0;
  Pe other = 0;
  CollectiveCall call{};
  Signature others_signature{};
};

}  // namespace mpsystem
