#include "mpsystem/services/detail/departures.h"

namespace mpsystem::detail {

std::string has_quit(Pe pe) { return "PE " + std::to_string(pe) + " has quit"; }

std::string is_lost(Pe pe) { return "PE " + std::to_string(pe) + " has been lost"; }

Interrupted interruption(Pe this_pe, std::string_view waiter, const std::string& cause) {
  return {this_pe, std::string(waiter) + " cannot finish: " + cause};
}

Interrupted Departures::for_ending(std::string_view waiter) const {
  std::string cause = "the job is ending";
  if (ending_.error != 0) cause += " with error " + std::to_string(ending_.error);
  if (ending_.sender != main_pe) cause += " from PE " + std::to_string(ending_.sender);
  return interruption(this_pe_, waiter, cause);
}

void Departures::require_job(std::string_view waiter) const {
  if (job_ending()) throw for_ending(waiter);
}

void Departures::require_pe(Pe pe, std::string_view waiter) const {
  require_job(waiter);
  if (is_gone(pe)) throw interruption(this_pe_, waiter, has_quit(pe));
}

}  // namespace mpsystem::detail
