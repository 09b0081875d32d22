#include "mpsystem/backends/registered/backend.h"

#include <array>
#include <climits>
#include <thread>

#include "mpsystem/backends/hosts.h"

namespace mpsystem::registered {
namespace {

struct Placement {
  std::array<char, HOST_NAME_MAX + 1> host{};
  os::Cores cores;
};

}  // namespace

Membership RegisteredBackend::join(Port& port, Pacing& pacing) {
  launcher::report(launcher::joined);
  bootstrap_ = factory_();
  if (!bootstrap_ || bootstrap_->rank() < 0 || bootstrap_->rank() >= bootstrap_->size()) {
    throw Error(0, "the backend " + settings_.backend + " gave no bootstrap, or a bad rank");
  }
  launcher::hide_from_children();

  Membership membership;
  JobInfo& info = membership.info = meet(bootstrap_->rank(), bootstrap_->size(),
                                         "Was it started by the launcher that its backend needs?");
  try {
    Placement own{.cores = os::Cores::of_this_thread()};
    os::checked(gethostname(own.host.data(), own.host.size() - 1), "gethostname");
    const std::vector<Placement> placements = all_gather_of(own);
    info.hosts = number_hosts(placements);
    pacing = Pacing::on(event_count_, load_on_host_of(info.this_pe, placements), info.pe_count > 1);
    if (!membership.transports.emplace_back(bootstrap_->connect(info.this_pe, ranks(), port))) {
      throw Error(info.this_pe, "connect gave no transport");
    }
  } catch (const std::exception& failure) {
    abort_start(info.this_pe, failure);
  }
  return membership;
}

void RegisteredBackend::pause(Duration waited, Duration limit) {
  std::this_thread::sleep_for(std::min(nap_after(waited), limit));
}

void RegisteredBackend::leave() {
  bootstrap_.reset();
  launcher::report(launcher::left);
}

}  // namespace mpsystem::registered
