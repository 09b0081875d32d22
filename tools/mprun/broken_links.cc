#include "tools/mprun/broken_links.h"

#include <algorithm>

namespace mpsystem::mprun {
namespace {

// Most links break because a PE has died, which its agent is about to say.
constexpr Duration time_for_a_better_cause = 1s;

}  // namespace

void BrokenLinks::note(Pe pe, Pe peer, std::uint32_t peers_incarnation, const std::string& cause) {
  const End own{pe, census_.incarnation_of(pe)};
  causes_.emplace(std::minmax(own, peer != 0 ? End{peer, peers_incarnation} : own), cause);
  timer_.start(time_for_a_better_cause);
}

void BrokenLinks::choose() {
  const auto is_gone = [this](const End& end) {
    return census_.stage_of(end.first) != Census::Stage::up ||
           census_.incarnation_of(end.first) != end.second;
  };
  std::erase_if(causes_, [&](const auto& link) {
    return is_gone(link.first.first) || is_gone(link.first.second);
  });
  while (!causes_.empty()) {
    std::map<Pe, int> counts;
    for (const auto& [ends, cause] : causes_) {
      if (ends.first.first != main_pe) ++counts[ends.first.first];
      ++counts[ends.second.first];
    }
    const Pe worst = std::max_element(counts.rbegin(), counts.rend(), [](auto one, auto other) {
                       return one.second < other.second;
                     })->first;
    const auto is_its = [worst](const auto& link) {
      return link.first.first.first == worst || link.first.second.first == worst;
    };
    const auto& [ends, cause] = *std::ranges::find_if(causes_, is_its);
    const Pe other = ends.first.first == worst ? ends.second.first : ends.first.first;
    give_up_(worst, (other == worst ? "it cannot take a link: "
                                    : "it has no link to PE " + std::to_string(other) + ": ") +
                        cause);
    std::erase_if(causes_, is_its);
  }
}

}  // namespace mpsystem::mprun
