#include "mpsystem/backends/mpi/communicator.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>
#include <utility>

#include "mpsystem/backends/mpi/check.h"
#include "mpsystem/base/variable.h"
#include "mpsystem/error.h"
#include "mpsystem/os/kernel_file.h"
#include "mpsystem/wait/waiter.h"

namespace mpsystem::mpi {
namespace {

void await_request(Pe pe, const char* call, int code, MPI_Request& request,
                   const std::function<void()>& meanwhile = {}) {
  check(pe, call, code);
  EventCount never_notified;
  Pacing pacing = Pacing::on(never_notified, {}, true);
  Waiter waiter(pacing, {});
  for (int done = 0;; waiter.pause()) {
    check(pe, call, MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    if (done != 0) return;
    if (meanwhile) meanwhile();
  }
}

// MPICH can be told to pretend that one host is several.
bool simulates_hosts() {
  for (const char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    for (const std::string_view pretence : {"CLIQUES", "NOLOCAL", "NO_LOCAL"}) {
      if (text.starts_with("MPI") && text.find(pretence) != std::string_view::npos) return true;
    }
  }
  return false;
}

// The name alone may be "localhost" everywhere, and containers may share both it and the kernel.
std::size_t host_identity() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  check(0, "MPI_Get_processor_name", MPI_Get_processor_name(name.data(), &length));
  std::string boot;
  os::kernel_file("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code unreadable;
  const std::string network = std::filesystem::read_symlink("/proc/self/ns/net", unreadable);
  return std::hash<std::string>{}(boot + network + name.data());
}

// MPICH's launcher says how many processes share this host.
bool launched_on_one_host() {
  if (simulates_hosts()) return false;
  int everyone = 0;
  check(0, "MPI_Comm_size", MPI_Comm_size(MPI_COMM_WORLD, &everyone));
  return variable("MPI_LOCALNRANKS") == std::to_string(everyone);
}

class Group {
 public:
  explicit Group(const Communicator& of) : pe_(of.pe()) {
    check(pe_, "MPI_Comm_group", MPI_Comm_group(of.get(), &handle_));
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { check_or_abort(pe_, "MPI_Group_free", MPI_Group_free(&handle_)); }

  [[nodiscard]] MPI_Group get() const { return handle_; }

 private:
  Pe pe_;
  MPI_Group handle_ = MPI_GROUP_NULL;
};

}  // namespace

Communicator::Communicator(MPI_Comm owned) : handle_(owned) {
  check(0, "MPI_Comm_set_errhandler", MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN));
  check(0, "MPI_Comm_rank", MPI_Comm_rank(handle_, &rank_));
  check(0, "MPI_Comm_size", MPI_Comm_size(handle_, &size_));
}

Communicator::Communicator(Communicator&& other) noexcept { *this = std::move(other); }

Communicator& Communicator::operator=(Communicator&& other) noexcept {
  std::swap(handle_, other.handle_);
  std::swap(rank_, other.rank_);
  std::swap(size_, other.size_);
  return *this;
}

Communicator::~Communicator() {
  if (handle_ != MPI_COMM_NULL) check_or_abort(pe(), "MPI_Comm_free", MPI_Comm_free(&handle_));
}

Communicator Communicator::duplicate_of(MPI_Comm original) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  await_request(0, "MPI_Comm_idup", MPI_Comm_idup(original, &copy, &request), request);
  return Communicator(copy);
}

Communicator Communicator::led_by(int rank) const {
  MPI_Comm ordered = MPI_COMM_NULL;
  check(pe(), "MPI_Comm_split", MPI_Comm_split(handle_, 0, rank_ == rank ? 0 : 1, &ordered));
  return Communicator(ordered);
}

int Communicator::host_leader() const {
  // The split spins, which doubles the time to start where PEs outnumber cores.
  if (minimum(launched_on_one_host() ? 1 : 0) == 1) return 0;

  MPI_Comm split = MPI_COMM_NULL;
  check(pe(), "MPI_Comm_split_type",
        MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &split));
  const Communicator host(split);
  // Some builds, such as Debian's of MPICH 5, leave every rank by itself.
  if (minimum(host.size() == 1 && !simulates_hosts() ? 1 : 0) == 1) {
    const std::size_t own = host_identity();
    const std::vector<std::size_t> identities = all_gather(own);
    return static_cast<int>(std::ranges::find(identities, own) - identities.begin());
  }
  const int first = 0;
  int leader = 0;
  check(pe(), "MPI_Group_translate_ranks",
        MPI_Group_translate_ranks(Group(host).get(), 1, &first, Group(*this).get(), &leader));
  return leader;
}

void Communicator::await(const char* call, int code, MPI_Request& request) const {
  await_request(pe(), call, code, request);
}

void Communicator::barrier() const {
  MPI_Request request = MPI_REQUEST_NULL;
  await("MPI_Ibarrier", MPI_Ibarrier(handle_, &request), request);
}

std::string Communicator::broadcast(std::string text, int root) const {
  MPI_Request request = MPI_REQUEST_NULL;
  auto length = static_cast<int>(text.size());
  await("MPI_Ibcast", MPI_Ibcast(&length, 1, MPI_INT, root, handle_, &request), request);
  text.resize(static_cast<std::size_t>(length));
  await("MPI_Ibcast", MPI_Ibcast(text.data(), length, MPI_CHAR, root, handle_, &request), request);
  return text;
}

void Communicator::all_gather_into(Bytes own, void* all,
                                   const std::function<void()>& meanwhile) const {
  MPI_Request request = MPI_REQUEST_NULL;
  const auto count = static_cast<int>(own.size());
  await_request(
      pe(), "MPI_Iallgather",
      MPI_Iallgather(own.data(), count, MPI_BYTE, all, count, MPI_BYTE, handle_, &request), request,
      meanwhile);
}

int Communicator::minimum(int own) const {
  MPI_Request request = MPI_REQUEST_NULL;
  int least = 0;
  await("MPI_Iallreduce", MPI_Iallreduce(&own, &least, 1, MPI_INT, MPI_MIN, handle_, &request),
        request);
  return least;
}

Communicator::Complaint Communicator::first_complaint(const std::string& own) const {
  const int first = minimum(own.empty() ? size_ : rank_);
  if (first == size_) return {};
  return {first, broadcast(own, first)};
}

void check_embeddable(MPI_Comm communicator) {
  int initialized = 0;
  int finalized = 0;
  check(0, "MPI_Initialized", MPI_Initialized(&initialized));
  check(0, "MPI_Finalized", MPI_Finalized(&finalized));
  if (initialized == 0) throw Error(0, "cannot embed: MPI is not initialised");
  if (finalized != 0) throw Error(0, "cannot embed: MPI has been finalised");
  if (communicator == MPI_COMM_NULL) throw Error(0, "cannot embed in MPI_COMM_NULL");
  int inter = 0;
  check(0, "MPI_Comm_test_inter", MPI_Comm_test_inter(communicator, &inter));
  if (inter != 0) throw Error(0, "cannot embed in an intercommunicator");
}

}  // namespace mpsystem::mpi
