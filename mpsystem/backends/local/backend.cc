#include "mpsystem/backends/local/backend.h"

#include <sstream>

#include "mpsystem/error.h"
#include "mpsystem/launcher/launcher.h"

namespace mpsystem::local {
namespace {

void write_text(Meeting::Text& into, const std::string& text) {
  text.copy(into.data(), into.size() - 1);
}

std::string no_memory(const std::system_error& failure) {
  return std::string("the local backend has no shared memory: ") + failure.what();
}

}  // namespace

Membership LocalBackend::join(Port& port, Pacing& pacing) {
  const os::FileDescriptor file = find_meeting();
  launcher::hide_from_children();

  Meeting::Member& own = meeting_->member(meeting_->rank());
  own.cores = os::Cores::of_this_thread();
  write_text(own.settings, settings_.shared());
  meeting_->barrier();
  os::Cores& cores = meeting_->minutes().cores;
  if (meeting_->rank() == 0) {
    for (int rank = 0; rank < meeting_->count(); ++rank) cores.add(meeting_->member(rank).cores);
  }
  agree(0, find_problem());

  shm::Segment segment(static_cast<std::size_t>(meeting_->count()), settings_.ring_size);
  const std::size_t offset = Meeting::size_for(meeting_->count());
  std::string complaint;
  try {
    os::resize(file, offset + segment.size());
    memory_ = os::Mapping::shared(file, offset + segment.size());
  } catch (const std::system_error& failure) {
    complaint = no_memory(failure);
  }
  agree(1, complaint);
  segment.place_at(memory_.data() + offset);

  self_ = launcher::pe_of_rank(meeting_->rank(), settings_.main_rank, meeting_->count());
  if (self_ == main_pe) settings_.warn_of_unknown_names(main_pe);
  return join_segment("local", segment, cores.count(), settings_.direct_size, port, pacing);
}

// Returns the meeting's file.
os::FileDescriptor LocalBackend::find_meeting() try {
  const os::FileDescriptor agent = launcher::connect(launcher::verb::join);
  launcher::Packet answer = agent ? launcher::receive(agent) : launcher::Packet{};
  int rank = 0;
  int count = 1;
  launched_ = static_cast<bool>(answer.file);
  if (launched_) {
    launcher::report(launcher::joined);
    int main_rank = 0;
    std::istringstream place(answer.rest);
    place.imbue(std::locale::classic());
    place >> rank >> count >> main_rank;
    // The process's first job has removed the variable.
    if (!settings_.has_main_rank) settings_.main_rank = main_rank;
  } else {
    answer.file = os::make_memory_file();
  }
  // No member makes the file longer before all have done this.
  os::resize(answer.file, Meeting::size_for(count));
  meetings_memory_ = os::Mapping::shared(answer.file, Meeting::size_for(count));
  meeting_.emplace(meetings_memory_.data(), rank, count);
  return std::move(answer.file);
} catch (const std::system_error& failure) {
  throw Error(0, no_memory(failure));
}

std::string LocalBackend::find_problem() const {
  const auto pe_count = static_cast<Pe>(meeting_->count());
  std::string problem =
      settings_.problem_in(pe_count, "The local backend needs mprun --backend local.");
  return problem.empty() ? settings_.difference_from(meeting_->member(0).settings.data()) : problem;
}

// Collective. Throws the first complaint on every PE.
void LocalBackend::agree(std::size_t step, const std::string& complaint) {
  write_text(meeting_->member(meeting_->rank()).complaints.at(step), complaint);
  std::atomic<bool>& has_complaint = meeting_->minutes().has_complaint.at(step);
  if (!complaint.empty()) has_complaint = true;
  meeting_->barrier();
  for (int rank = 0; has_complaint && rank < meeting_->count(); ++rank) {
    const Meeting::Text& text = meeting_->member(rank).complaints.at(step);
    if (text.front() == '\0') continue;
    leave();
    throw Error(launcher::pe_of_rank(rank, settings_.main_rank, meeting_->count()), text.data());
  }
}

void LocalBackend::leave() {
  if (launched_) launcher::report(launcher::left);
}

}  // namespace mpsystem::local
