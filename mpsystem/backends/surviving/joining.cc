// How a life joins a job that survives.
#include <unistd.h>

#include <cstring>

#include "mpsystem/backends/hosts.h"
#include "mpsystem/backends/surviving/backend.h"
#include "mpsystem/error.h"
#include "mpsystem/transports/shm/succession.h"

namespace mpsystem::surviving {
namespace {

using launcher::census::Word;

// Once a host has been silent for the host timeout.
constexpr Duration time_to_declare_loss = std::chrono::seconds(5);

// What all PEs take from the main PE: the key to their links, and the settings that they must
// share.
std::string make_charter(const Settings& settings) {
  const tcp::Key key = tcp::make_key();
  return std::string(key.begin(), key.end()) + settings.shared();
}

}  // namespace

Membership SurvivingBackend::join(Port& port, Pacing& pacing) {
  enlist();
  Membership membership{
      .info = describe_job(), .transports = {}, .bars_helper = {}, .roster = judge_->roster()};
  try {
    const shm::Neighbours host(membership.info);
    MPSYSTEM_ASSERT(host.own_slot == exchange_->seat().slot);
    if (membership.roster[self_ - 1].is_late) {
      shm::await_greetings(*segment_, host, membership.roster, judge_->news());
    }
    pacing = Pacing::on(*event_count_, load(), false);
    pacing.news = &judge_->news();
    if (host.pes.size() > 1) {
      membership.transports.push_back(
          shm::make_transport(*segment_, port, pacing, membership.info, settings_.direct_size));
    } else {
      pacing.eager_turns = 0;  // each would be a system call
    }
    if (network_) {
      if (const Duration timeout = exchange_->seat().host_timeout; timeout != Duration::zero()) {
        membership.time_to_hear_of_loss = timeout + time_to_declare_loss;
      }
      membership.transports.push_back(network_->make_transport(directory(), port, pacing));
    }
  } catch (const std::exception& failure) {
    abort_start(self_, failure);
  }
  return membership;
}

// Returns once mprun has let this life in.
void SurvivingBackend::enlist() {
  exchange_.emplace();
  if (!exchange_->is_launched()) throw Error(0, "cannot reach mprun's agent, as --survive needs");
  launcher::report(launcher::enlisted);
  launcher::hide_from_children();
  const launcher::Seat& seat = exchange_->seat();
  self_ = launcher::pe_of_rank(seat.rank, seat.main_rank, seat.size);
  pe_count_ = static_cast<Pe>(seat.size);

  if (settings_.has_main_rank && settings_.main_rank != seat.main_rank) {
    refuse("with --survive, mprun must know the main PE too: set MPSYSTEM_MAIN_RANK for it");
  }
  settings_.main_rank = seat.main_rank;
  if (const std::string problem = settings_.problem_in(pe_count_, {}); !problem.empty()) {
    refuse(problem);
  }
  try {
    map_memory();
    if (seat.slots < pe_count_) network_.emplace(*exchange_, self_, pe_count_ - seat.slots);
    tell_judge(Word::enlist, launcher::numbered(network_ ? network_->port() : 0, {}) +
                                 (self_ == main_pe ? make_charter(settings_) : ""));
    judge_.emplace(*exchange_, *event_count_);
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& failure) {
    throw Error(self_, std::string("cannot join the job: ") + failure.what());
  }
  const std::string difference =
      settings_.difference_from(judge_->charter().substr(sizeof(tcp::Key)));
  if (!difference.empty()) refuse(difference);
  if (self_ == main_pe) settings_.warn_of_unknown_names(main_pe);
}

// Every life maps the same file. Nothing before the segment's rings depends on a setting, so a PE
// that is about to be refused for one does no harm.
void SurvivingBackend::map_memory() {
  const launcher::Seat& seat = exchange_->seat();
  const os::FileDescriptor file = exchange_->take_memory();
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t offset = (seat.slots * sizeof(os::Cores) + page - 1) / page * page;
  shm::Segment& segment = segment_.emplace(seat.slots, settings_.ring_size);
  const std::size_t size = offset + segment.size();
  if (os::size_of(file) < size) os::resize(file, size);
  memory_ = os::Mapping::shared(file, size);
  segment.place_at(memory_.data() + offset);

  cores()[seat.slot] = os::Cores::of_this_thread();
  shm::claim_slot(segment.control_block(seat.slot), seat.incarnation);
  event_count_ = &segment.control_block(seat.slot).event_count;
}

// Starting this PE again would not help.
void SurvivingBackend::refuse(const std::string& problem) const {
  tell_judge(Word::refuse);
  throw Error(self_, problem);
}

void SurvivingBackend::tell_judge(Word word, std::string_view rest) const {
  const std::string text = launcher::census::say(word, rest);
  exchange_->publish(launcher::census::judge, std::as_bytes(std::span(text)));
}

JobInfo SurvivingBackend::describe_job() const {
  JobInfo info;
  info.this_pe = self_;
  info.pe_count = pe_count_;
  info.hosts = number_hosts(judge_->roster());
  info.backend = settings_.backend;
  info.shared_memory = true;
  info.incarnation = exchange_->seat().incarnation;
  return info;
}

HostLoad SurvivingBackend::load() const {
  os::Cores all = os::Cores::of_this_thread();
  for (std::size_t slot = 0; slot < segment_->slots(); ++slot) all.add(cores()[slot]);
  return {segment_->slots(), all.count(), std::bind_front(&shm::Segment::at_most_awake, *segment_)};
}

tcp::Directory SurvivingBackend::directory() const {
  tcp::Directory directory;
  std::memcpy(directory.key.data(), judge_->charter().data(), sizeof directory.key);
  for (const Life& life : judge_->roster()) {
    directory.pes.push_back({life.host, life.port, life});
    if (life.host >= directory.addresses.size()) directory.addresses.resize(life.host + 1);
    if (life.is_up) directory.addresses[life.host] = life.addresses;
  }
  return directory;
}

}  // namespace mpsystem::surviving
