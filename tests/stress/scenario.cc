#include "tests/stress/scenario.h"

#include <algorithm>
#include <array>

#include "tests/harness/courier.h"
#include "tests/harness/random.h"

namespace mpsystem::testing {
namespace {

constexpr std::array<std::size_t, 5> size_classes{64, 9 * kibibyte, 64 * kibibyte, mebibyte,
                                                  Courier::largest};
constexpr std::array error_codes{1, 3, 42, 255, 256, 257, -1};

int status_for(int error) {
  const int low_byte = error & 0xff;
  return error != 0 && low_byte == 0 ? 1 : low_byte;
}

void make_quitter(Role& role, int error, Random& random) {
  role.exit = Exit::quit;
  role.error = error;
  role.steps = random.below(role.steps + 1);
  role.syncs = !random.one_in(10);
}

void choose_ending(std::vector<Role>& roles, Random& random) {
  const auto fail_anyone = [&] {
    Role& role = roles[random.below(roles.size())];
    make_quitter(role, error_codes.at(random.below(error_codes.size())), random);
  };
  switch (random.below(8)) {
    case 0:
      for (Role& role : roles) role.exit = Exit::together;
      return;
    case 1:
      for (Role& role : roles) make_quitter(role, 0, random);
      roles[0] = {.seed = roles[0].seed, .steps = roles[0].steps, .exit = Exit::collect};
      return;
    case 2:
      fail_anyone();
      [[fallthrough]];
    case 3:
    case 4:
      fail_anyone();
      return;
    default:
      make_quitter(roles[0], 0, random);
  }
}

std::string describe_exit(const Role& role) {
  if (role.exit == Exit::together) return "quits together";
  if (role.exit == Exit::collect) return "collects results";
  return "quits with " + std::to_string(role.error) +
         (role.syncs ? " at step " + std::to_string(role.steps) : " before sync");
}

}  // namespace

Scenario make_scenario(std::uint64_t seed, Pe pe_count, std::size_t size_limit) {
  Random random(seed);
  Scenario scenario{.largest_message = size_classes.at(random.below(size_classes.size())),
                    .roles = std::vector<Role>(pe_count)};
  // Large messages and large jobs take fewer steps, so that every scenario is quick.
  scenario.largest_message = std::min(scenario.largest_message, size_limit);
  const std::size_t affordable = 100 * size_limit / scenario.largest_message / pe_count;
  const std::size_t most_steps = std::clamp<std::size_t>(affordable, 4, 4 + 2'000 / pe_count);
  const auto steps = static_cast<unsigned>(1 + random.below(most_steps));

  const bool some_are_deaf = random.one_in(3);
  const bool some_leave_early = random.one_in(3);
  for (Role& role : scenario.roles) {
    role = {.seed = random.next(), .steps = steps, .deaf = some_are_deaf && random.one_in(2)};
    role.mixes_ways = random.one_in(2);
    if (random.one_in(4)) {
      role.filler = random.one_in(2) ? 5'000 : std::min(size_limit, 64 * kibibyte);
    }
    const bool is_worker = &role != scenario.roles.data();
    if (is_worker && some_leave_early && random.one_in(2)) make_quitter(role, 0, random);
  }
  choose_ending(scenario.roles, random);
  // A send to a deaf PE may wait until the job ends: too late for a PE with an exit to reach.
  for (Role& role : scenario.roles) role.blocks = !some_are_deaf || role.exit == Exit::when_told;
  return scenario;
}

bool Scenario::allows(int status) const {
  const auto fails = [](const Role& role) { return role.error != 0; };
  if (std::ranges::none_of(roles, fails)) return status == 0;
  return std::ranges::any_of(
      roles, [&](const Role& role) { return fails(role) && status_for(role.error) == status; });
}

std::string Scenario::describe() const {
  std::string text = "sizes to " + std::to_string(largest_message) + " B, " +
                     std::to_string(std::ranges::count(roles, true, &Role::deaf)) + " deaf, " +
                     std::to_string(std::ranges::count_if(roles, &Role::filler)) +
                     " filling buffers";
  for (std::size_t index = 0; index < roles.size(); ++index) {
    const Role& role = roles[index];
    if (role.error != 0 || (index == 0 && role.exit != Exit::when_told)) {
      text += ", PE " + std::to_string(index + 1) + " " + describe_exit(role);
    }
  }
  return text;
}

}  // namespace mpsystem::testing
