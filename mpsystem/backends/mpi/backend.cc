#include "mpsystem/backends/mpi/backend.h"

#include <algorithm>
#include <limits>

#include "mpsystem/backends/hosts.h"
#include "mpsystem/backends/mpi/check.h"
#include "mpsystem/backends/mpi/open_files.h"
#include "mpsystem/backends/mpi/probing_wire.h"
#include "mpsystem/base/diagnostic.h"
#include "mpsystem/error.h"
#include "mpsystem/launcher/protocol.h"
#include "mpsystem/os/cores.h"
#include "mpsystem/os/mpich_files.h"
#include "mpsystem/os/open_files.h"
#include "mpsystem/transports/net/transport.h"

namespace mpsystem::mpi {
namespace {

struct Placement {
  int host = 0;  // its first rank
  os::Cores cores;
  bool tcp_within_host = false;
  bool initialised_mpi = false;
  bool bars_helper = false;
};

}  // namespace

Membership MpiBackend::join(Port& port, Pacing& pacing) {
  const std::set<int> programs_files = os::open_files();
  library_ = std::make_unique<Library>(main_thread_only_);
  const Implementation& mpi = library_->implementation();
  all_ = std::make_unique<Communicator>(
      Communicator::duplicate_of(embedded_in_.value_or(MPI_COMM_WORLD)));

  const int leader = all_->host_leader();
  // The collectives so far have made some connections. Open MPI has one to its launcher.
  const bool tcp_within_host = !mpi.is_open_mpi && has_tcp_within_host(programs_files);
  std::vector<Placement> placements =
      all_->all_gather(Placement{leader, os::Cores::of_this_thread(), tcp_within_host,
                                 library_->initialised_here(), !library_->bars_helper().empty()});
  const auto pes_elsewhere = static_cast<int>(std::ranges::count_if(
      placements, [leader](const Placement& other) { return other.host != leader; }));
  // Every PE has initialised MPI by now.
  if (mpi.mpich_major >= 5 && library_->initialised_here()) os::unlink_mpich_files("self");
  int tcp_peers = 0;
  if (std::ranges::all_of(placements, &Placement::initialised_mpi)) {
    tcp_peers = std::ranges::any_of(placements, &Placement::tcp_within_host) ? all_->size() - 1
                                                                             : pes_elsewhere;
    finalize_guard_ = mpich::FinalizeGuard(mpi, tcp_peers > 0);
  }

  const int main_rank = settings_.main_rank;
  if (const auto complaint = all_->first_complaint(find_problem(tcp_peers));
      !complaint.text.empty()) {
    const Pe pe = launcher::pe_of_rank(complaint.rank, main_rank, all_->size());
    release_mpi(false);
    throw Error(pe, complaint.text);
  }
  if (main_rank != 0) {
    *all_ = all_->led_by(main_rank);
    const auto main = placements.begin() + main_rank;
    std::rotate(placements.begin(), main, main + 1);
  }
  if (all_->pe() == main_pe) settings_.warn_of_unknown_names(main_pe);

  Membership membership;
  JobInfo& info = membership.info;
  info.this_pe = all_->pe();
  info.pe_count = static_cast<Pe>(all_->size());
  info.hosts = number_hosts(placements);
  info.backend = settings_.backend;
  info.mpi_version = mpi.version;

  SharedMemory shared = share_memory(*all_, port, pacing, info);
  info.shared_memory = shared.event_count != nullptr;
  if (shared.transport) membership.transports.push_back(std::move(shared.transport));
  const bool needs_network = pes_elsewhere > 0 || (!info.shared_memory && info.pe_count > 1);
  if (needs_network) {
    wire_ = ProbingWire::is_needed(mpi) ? std::make_unique<ProbingWire>(*all_)
                                        : std::make_unique<MpiWire>(*all_);
    membership.transports.push_back(net::make_transport(*wire_, port, info));
    membership.bars_helper = library_->bars_helper();
  }
  if (std::ranges::any_of(placements, &Placement::bars_helper)) warn_of(membership.bars_helper);
  HostLoad load = load_on_host_of(info.this_pe, placements);
  load.at_most_awake = std::move(shared.at_most_awake);
  pacing = Pacing::on(info.shared_memory ? *shared.event_count : private_event_count_,
                      std::move(load), needs_network);
  return membership;
}

// Collective. One PE speaks for all, and once however many jobs it runs.
void MpiBackend::warn_of(const std::string& bars_helper) const {
  static std::atomic<bool> warned = false;
  const auto first = all_->first_complaint(settings_.progress ? bars_helper : "");
  if (first.text.empty() || warned.exchange(true) || first.rank != all_->rank()) return;
  (Diagnostic(all_->pe()) << "warning: no helper thread, so sends advance only during calls: "
                          << first.text << ", or set MPSYSTEM_PROGRESS=0")
      .print();
}

// Collective.
std::string MpiBackend::find_problem(int tcp_peers) const {
  std::string difference = settings_.difference_from(all_->broadcast(settings_.shared(), 0));
  const auto pe_count = static_cast<Pe>(all_->size());
  std::optional<std::string> size_hint;
  if (!embedded_in_) {
    size_hint =
        "Was it started by the mpirun of another MPI, or with --backend local? This program "
        "uses " +
        library_->implementation().version;
  }
  std::string problem = settings_.problem_in(pe_count, size_hint);
  const std::string shortage =
      os::reserve_files(static_cast<std::size_t>(tcp_peers), files_per_tcp_peer);
  // Otherwise the job may well fit: it may use few of its links, or a network that takes no files.
  if (problem.empty() && finalize_guard_.connects_every_pair()) problem = shortage;
  return problem.empty() ? difference : problem;
}

void MpiBackend::begin_tally(std::span<const Tally> for_each_pe) {
  static_assert(sizeof(Tally) == 2 * sizeof(std::uint64_t));
  check(all_->pe(), "MPI_Ireduce_scatter_block",
        MPI_Ireduce_scatter_block(for_each_pe.data(), &tally_, 2, MPI_UINT64_T, MPI_SUM,
                                  all_->get(), &tally_request_));
}

std::optional<Tally> MpiBackend::test_tally() {
  int done = 0;
  check(all_->pe(), "MPI_Test", MPI_Test(&tally_request_, &done, MPI_STATUS_IGNORE));
  return done != 0 ? std::optional(tally_) : std::nullopt;
}

// One blob at a time, so that the main PE never holds them all.
void MpiBackend::gather(Bytes blob, const std::function<void(Pe, Bytes)>& consume) {
  const Pe self = all_->pe();
  if (blob.size() > std::numeric_limits<int>::max()) throw Error(self, "a blob is over 2 GiB");
  const std::vector<int> sizes = all_->all_gather(static_cast<int>(blob.size()));
  MPI_Request request = MPI_REQUEST_NULL;
  if (self != main_pe) {
    all_->await("MPI_Issend",
                MPI_Issend(blob.data(), sizes[self - 1], MPI_BYTE, 0, MpiWire::gather_tag,
                           all_->get(), &request),
                request);
    return;
  }
  consume(main_pe, blob);
  for (Pe pe = main_pe + 1; pe <= sizes.size(); ++pe) {
    std::vector<std::byte> bytes(static_cast<std::size_t>(sizes[pe - 1]));
    all_->await("MPI_Irecv",
                MPI_Irecv(bytes.data(), sizes[pe - 1], MPI_BYTE, static_cast<int>(pe - 1),
                          MpiWire::gather_tag, all_->get(), &request),
                request);
    consume(pe, bytes);
  }
}

void MpiBackend::release_mpi(bool started) {
  finalize_guard_.prepare(*all_, started);
  wire_.reset();
  all_.reset();
  finalize_guard_.pause();
  library_.reset();
}

}  // namespace mpsystem::mpi
