#include "mpsystem/services/detail/departures.h"

#include "mpsystem/services/dispatcher.h"

namespace mpsystem::detail {
namespace {

std::string has_quit(Pe pe) { return "PE " + std::to_string(pe) + " has quit"; }

}  // namespace

void Departures::note_departure(Pe sender, std::uint64_t collectives_finished) {
  gone_.insert(sender);
  if (collectives_finished < fewest_collectives_) {
    fewest_collectives_ = collectives_finished;
    earliest_gone_ = sender;
  }
}

void Departures::require_job(std::string_view waiter) const {
  if (!job_ending()) return;
  std::string cause = "the job is ending";
  if (ending_.error != 0) cause += " with error " + std::to_string(ending_.error);
  if (ending_.sender != main_pe) cause += " from PE " + std::to_string(ending_.sender);
  interrupt(waiter, cause);
}

void Departures::require_pe(Pe pe, std::string_view waiter) const {
  require_job(waiter);
  if (gone_.contains(pe)) interrupt(waiter, has_quit(pe));
}

void Departures::require_collective(std::uint64_t number, std::string_view waiter) const {
  require_job(waiter);
  if (fewest_collectives_ < number) interrupt(waiter, has_quit(earliest_gone_));
}

void Departures::interrupt(std::string_view waiter, const std::string& cause) const {
  throw Interrupted(this_pe_, std::string(waiter) + " cannot finish: " + cause);
}

}  // namespace mpsystem::detail
