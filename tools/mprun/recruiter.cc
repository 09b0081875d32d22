#include "tools/mprun/recruiter.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "tools/mprun/notes.h"
#include "tools/mprun/refusal.h"
#include "tools/mprun/start_watch.h"

namespace mpsystem::mprun {
namespace {

constexpr Duration site_check_interval = 100ms;
constexpr Duration first_pause = 250ms;
constexpr Duration longest_pause = 30s;

}  // namespace

Recruiter::Recruiter(EventLoop& loop, const Plan& plan, Agents& agents, Starters& starters,
                     Output& output, Actions actions)
    : loop_(loop),
      plan_(plan),
      agents_(agents),
      starters_(starters),
      output_(output),
      actions_(std::move(actions)),
      sites_of_(plan.pe_count + 1),
      counts_time_(plan.on_this_host || !has_scheduler(plan.environment)) {
  os::checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");  // for the PE of an agent that dies
  agents.keep_listening();
  sites_.reserve(starters.sites().size());
  for (const Starters::Site& started : starters.sites()) {
    Site& site = sites_.emplace_back(Site{started});
    for (Pe rank = site.ranks.first; rank < site.ranks.first + site.ranks.count; ++rank) {
      site.pes.push_back(plan.pe_of_rank(static_cast<int>(rank)));
      sites_of_[site.pes.back()] = sites_.size() - 1;
    }
    connect(site);
    enter(site, State::called);
  }
}

std::string Recruiter::name_of(Pe pe) const {
  const Host* const host = sites_[sites_of_[pe]].host;
  return agents_.name_of(pe) +
         (agents_.has_arrived(pe) || host == nullptr ? "" : " on " + host->name);
}

void Recruiter::enter(Site& site, State state) {
  site.state = state;
  site.since = loop_.now();
  timer_.start(site_check_interval);
}

void Recruiter::connect(Site& site) {
  if (site.launcher == nullptr) return;
  site.launcher->connect(loop_, output_,
                         [this, &site](std::string_view kind, const std::string& text) {
                           if (kind == note::key) agents_.trust(text.substr(0, text.find(' ')));
                           if (kind == note::failure && site.state == State::called)
                             site.cause = text;
                           if (kind == note::signal) actions_.on_signal_note(kind, text);
                         });
}

void Recruiter::note_arrival(Pe pe) {
  if (!std::exchange(counts_time_, true)) {
    for (Site& site : sites_) site.since = loop_.now();
  }
  Site& site = site_of(pe);
  if (++site.arrivals < site.pes.size()) return;
  site.pause = {};
  site.state = State::present;
}

void Recruiter::give_up(Site& site, const std::string& cause) {
  if (site.state != State::called && site.state != State::present) return;
  has_given_up_any_ = true;
  site.cause = cause;
  for (const Pe pe : site.pes) {
    agents_.expect(pe, std::nullopt);
    agents_.dismiss(pe);
  }
  if (site.launcher != nullptr) {
    site.launcher->mute();
    site.launcher->terminate();
  }
  enter(site, State::dying);
  check_death(site);
}

void Recruiter::check() {
  for (Site& site : sites_) {
    if (site.state == State::called) check_call(site);
    if (site.state == State::dying) check_death(site);
    if (site.state == State::away && loop_.now() - site.since >= site.pause) call_again(site);
    if (site.state != State::present) timer_.start(site_check_interval);
  }
}

void Recruiter::check_call(Site& site) {
  const std::string host = site.host != nullptr ? site.host->name : host_name();
  const Duration limit = plan_.options.host_timeout + time_to_log_in;
  if (!site.cause.empty()) {
    give_up(site, std::string(site.cause));
  } else if (const auto status =
                 site.launcher != nullptr ? site.launcher->status() : std::nullopt) {
    give_up(site, login_failure(host, "mprun", *status));
  } else if (counts_time_ && limit > time_to_log_in && loop_.now() - site.since >= limit) {
    give_up(site, "cannot start the PEs on " + host + ": " + no_answer_for(limit));
  }
}

// A forked agent's PE has neighbours that go on, and it is now this process's child.
void Recruiter::check_death(Site& site) {
  if (site.host == nullptr && site.group != 0) {
    if (has_child_in_group(site.group)) kill(-site.group, SIGKILL);  // they may be ending
    while (waitpid(-site.group, nullptr, WNOHANG) > 0) continue;
    if (has_child_in_group(site.group)) return;
  }
  site.group = 0;
  site.pause = std::clamp(2 * site.pause, first_pause, longest_pause);
  enter(site, State::away);
  actions_.on_failure(site.pes, site.cause);
}

void Recruiter::call_again(Site& site) {
  if (site.launcher != nullptr && !site.launcher->status()) return site.launcher->kill();
  if (!actions_.wants_agents()) return;
  site.arrivals = 0;
  site.cause.clear();
  ++site.attempt;
  for (const Pe pe : site.pes) agents_.expect(pe, site.attempt);
  enter(site, State::called);
  try {
    starters_.start_again(plan_, site, site.attempt);
  } catch (const Refusal& refusal) {
    return give_up(site, refusal.what());
  }
  connect(site);
  site.launcher->mute();  // its loss has been told
}

}  // namespace mpsystem::mprun
