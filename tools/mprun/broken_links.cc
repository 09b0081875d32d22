#include "tools/mprun/broken_links.h"

#include <algorithm>

namespace mpsystem::mprun {
namespace {

constexpr Duration time_for_news_of_a_loss = 1s;
constexpr Duration report_check_interval = 100ms;

}  // namespace

BrokenLinks::BrokenLinks(EventLoop& loop, Agents& agents, const Census& census, GiveUp give_up)
    : loop_(loop),
      agents_(agents),
      census_(census),
      give_up_(std::move(give_up)),
      answers_(agents.pe_count() + 1) {}

void BrokenLinks::note(Pe pe, Pe peer, std::uint32_t peers_incarnation, const std::string& cause) {
  End lower{pe, census_.incarnation_of(pe)};
  End higher = peer != 0 ? End{peer, peers_incarnation} : lower;
  if (lower.pe > higher.pe) std::swap(lower, higher);
  reports_.push_back({lower, higher, cause, ++pings_, loop_.now()});
  for (const End& end : {lower, higher}) agents_.send(end.pe, Message(Kind::ping, pings_));
  timer_.start(report_check_interval);
}

// Most links break because a PE has died, which its agent is about to say, or because a host has
// fallen silent, which mprun may notice some seconds later.
bool BrokenLinks::is_ripe(const Report& report) const {
  return loop_.now() - report.time >= time_for_news_of_a_loss &&
         std::min(answers_[report.lower.pe], answers_[report.higher.pe]) >= report.ping;
}

// Of equals, the highest. 0 if no report is ripe.
Pe BrokenLinks::worst() const {
  std::map<Pe, int, std::greater<>> counts;
  for (const Report& report : reports_) {
    if (!is_ripe(report)) continue;
    if (report.lower.pe != main_pe) ++counts[report.lower.pe];
    ++counts[report.higher.pe];
  }
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  return most != counts.end() ? most->first : 0;
}

void BrokenLinks::choose() {
  const auto is_gone = [this](const End& end) {
    return census_.stage_of(end.pe) != Census::Stage::up ||
           census_.incarnation_of(end.pe) != end.incarnation;
  };
  std::erase_if(reports_,
                [&](const Report& each) { return is_gone(each.lower) || is_gone(each.higher); });
  while (const Pe pe = worst()) {
    const auto is_its = [pe](const Report& each) {
      return each.lower.pe == pe || each.higher.pe == pe;
    };
    const Report& first = *std::ranges::find_if(reports_, is_its);
    const Pe other = first.lower.pe == pe ? first.higher.pe : first.lower.pe;
    give_up_(pe, (other == pe ? "it cannot take a link: "
                              : "it has no link to PE " + std::to_string(other) + ": ") +
                     first.cause);
    std::erase_if(reports_, is_its);
  }
  if (!reports_.empty()) timer_.start(report_check_interval);
}

}  // namespace mpsystem::mprun
