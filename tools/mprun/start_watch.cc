#include "tools/mprun/start_watch.h"

#include <algorithm>
#include <thread>
#include "tools/mprun/notes.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

constexpr Duration check_interval = 500ms;
constexpr std::size_t max_named = 8;

// MPICH's daemon does not notice that it cannot fork, and spins.
std::error_code try_another_process() try {
  std::thread([] {}).join();
  return {};
} catch (const std::system_error& failure) {
  return failure.code();
}

bool fills_hosts_in_turn(const Plan& plan) {
  return std::ranges::none_of(plan.options.for_mpirun, [](const std::string& word) {
    const std::string name = word.substr(std::min(word.find_first_not_of('-'), word.size()));
    return matches_any(name,
                       {"ppn*", "N", "nper*", "pernode", "bynode", "map*", "rank*", "order*"});
  });
}

}  // namespace

std::string login_failure(const std::string& host, const std::string& program, int status) {
  if (status == cannot_find || status == cannot_execute)
    return "host " + host + " has no " + program + " at the same path as this host";
  if (status == cannot_start) return "cannot reach host " + host + ", or cannot log in there";
  return "cannot start " + program + " on host " + host + ": the login ended with status " +
         std::to_string(status);
}

std::string no_answer_for(Duration waited) {
  return "no answer for " + seconds_text(waited) + " (--host-timeout, and " +
         seconds_text(time_to_log_in) + " to log in)";
}

// A scheduler may hold the start back for as long as it likes.
StartWatch::StartWatch(EventLoop& loop, const Plan& plan, Agents& agents,
                       const std::list<Launcher>& launchers,
                       std::function<void(const std::string&)> on_failure)
    : plan_(plan),
      agents_(agents),
      launchers_(launchers),
      on_failure_(std::move(on_failure)),
      counts_time_(plan.on_this_host || !has_scheduler(plan.environment)) {
  ticker_.emplace(loop, check_interval, [this] { check(); });
}

void StartWatch::on_note(std::string_view kind, const std::string& text) {
  const Words words = split_at(text, ' ');
  if (kind == note::key && !words.empty()) agents_.trust(words[0]);
  if (kind == note::login && words.size() >= 2)
    logins_[static_cast<pid_t>(parse_count(words[0], 1, 1U << 30).value_or(0))] = words[1];
  if (kind == note::failure && !agents_.all_arrived()) on_failure_(text);
}

void StartWatch::note_arrival() {
  counts_time_ = true;
  waited_ = {};
  if (agents_.all_arrived()) ticker_.reset();
}

void StartWatch::check_logins() {
  for (const Launcher& launcher : launchers_) {
    if (!launcher.host().empty() && launcher.status() && !agents_.all_arrived())
      return on_failure_(login_failure(launcher.host(), "mprun", *launcher.status()));
  }
}

void StartWatch::check() {
  if (const auto child = plan_.needs_mpirun() ? launchers_.front().failed_child() : std::nullopt) {
    const auto login = logins_.find(child->process);
    return on_failure_(login != logins_.end()
                           ? login_failure(login->second, "MPI", child->status)
                           : "cannot start " + missing() +
                                 ": MPI's daemon or its launcher ended with status " +
                                 std::to_string(child->status));
  }
  if (const std::error_code error = try_another_process())
    return on_failure_(cannot_start_pe(error));
  const Duration timeout = plan_.options.host_timeout;
  if (!counts_time_ || timeout == 0s) return;
  waited_ += check_interval;
  if (waited_ < timeout + time_to_log_in) return;
  on_failure_("cannot start " + missing() + ": " + no_answer_for(waited_));
}

std::string StartWatch::epitaph() const {
  if (agents_.all_arrived() || !plan_.needs_mpirun()) return {};
  return "mpirun gave up before it had started " + missing();
}

// By host, where it is known which PE goes where.
std::string StartWatch::missing() const {
  const auto count = static_cast<int>(plan_.pe_count);
  std::vector<Host> hosts;
  int rank = 0;
  for (const Host& host : fills_hosts_in_turn(plan_) ? plan_.hosts : std::vector<Host>()) {
    bool complete = true;
    for (unsigned slot = 0; slot < host.slots && rank < count; ++slot, ++rank)
      complete = complete && agents_.has_arrived(plan_.pe_of_rank(rank));
    if (!complete && hosts.size() <= max_named + 1) hosts.push_back(host);
  }
  // Open MPI starts nothing on this host until it has reached the others.
  if (!std::ranges::all_of(hosts, is_this_host)) std::erase_if(hosts, is_this_host);
  Words names;
  for (const Host& host : hosts) names.push_back(host.name);
  const bool by_host = !names.empty();
  for (Pe pe = main_pe; !by_host && pe <= plan_.pe_count && names.size() <= max_named; ++pe) {
    if (!agents_.has_arrived(pe)) names.push_back("PE " + std::to_string(pe));
  }
  if (names.size() > max_named) {
    names.resize(max_named);
    names.emplace_back("and more");
  }
  return (by_host ? "the PEs on " : "") + joined(names, ", ");
}

}  // namespace mpsystem::mprun
