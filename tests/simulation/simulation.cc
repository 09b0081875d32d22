#include "tests/simulation/simulation.h"

#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"
#include "mpsystem/engine/engine.h"
#include "mpsystem/services/dispatcher.h"
#include "mpsystem/transports/net/transport.h"
#include "tests/harness/courier.h"

namespace mpsystem::testing {
namespace {

// Like MPI's, it reads the counts as late as it may, ends at another time for each PE, and does
// nothing to hurry the frames that were sent before it.
class CountingBarrier {
 public:
  CountingBarrier(Scheduler& scheduler, Pe pe_count) : scheduler_(scheduler), sums_(pe_count) {
    joined_.reserve(pe_count);
  }

  void join(std::span<const Tally> for_each_pe) {
    joined_.push_back(for_each_pe);
    if (joined_.size() < sums_.size()) return;
    for (Pe pe = main_pe; pe <= sums_.size(); ++pe) {
      Sum& sum = sums_[pe - 1];
      for (const auto& tallies : joined_) {
        sum.tally.frames += tallies[pe - 1].frames;
        sum.tally.status += tallies[pe - 1].status;
      }
      scheduler_.at(scheduler_.now() + scheduler_.any_delay(pe), [this, pe] {
        sums_[pe - 1].delivered = true;
        scheduler_.notify(pe);
      });
    }
  }

  [[nodiscard]] std::optional<Tally> sum_for(Pe pe) const {
    return sums_[pe - 1].delivered ? std::optional(sums_[pe - 1].tally) : std::nullopt;
  }

 private:
  struct Sum {
    Tally tally;
    bool delivered = false;
  };

  Scheduler& scheduler_;
  std::vector<std::span<const Tally>> joined_;
  std::vector<Sum> sums_;
};

struct Cluster {
  Scheduler scheduler;
  Network network;
  CountingBarrier barrier;
  std::vector<std::uint32_t> hosts;
  Duration patience;

  explicit Cluster(const Simulation& simulation)
      : scheduler(simulation.seed, simulation.pe_count),
        network(scheduler, simulation.pe_count, simulation.sabotage, simulation.meter),
        barrier(scheduler, simulation.pe_count),
        hosts(simulation.pe_count),
        patience(simulation.is_patient ? forever : Duration::zero()) {
    const Pe host_count = simulation.host_count != 0
                              ? simulation.host_count
                              : 1 + scheduler.random().below(simulation.pe_count);
    for (Pe index = 0; index < simulation.pe_count; ++index) hosts[index] = index % host_count;
  }
};

class SimulatedBackend final : public Backend {
 public:
  SimulatedBackend(Cluster& cluster, Pe self) : cluster_(cluster), self_(self) {}

  Membership join(Port& port, Pacing& pacing) override {
    Membership membership;
    membership.info.this_pe = self_;
    membership.info.pe_count = static_cast<Pe>(cluster_.hosts.size());
    membership.info.hosts = cluster_.hosts;
    membership.info.backend = "simulation";
    membership.transports.push_back(net::make_transport(cluster_.network, port, membership.info));
    // With no spin, the real clock has no say in what a PE does.
    pacing = {.event_count = &event_count_,
              .must_poll = true,
              .sleep = [this](auto, Duration) { cluster_.scheduler.nap(); },
              .patience = cluster_.patience};
    return membership;
  }

  void begin_tally(std::span<const Tally> for_each_pe) override {
    cluster_.network.seal();
    cluster_.scheduler.note_headway();
    cluster_.barrier.join(for_each_pe);
  }

  std::optional<Tally> test_tally() override { return cluster_.barrier.sum_for(self_); }

  void gather(Bytes /*blob*/, const std::function<void(Pe, Bytes)>& /*consume*/) override {
    cluster_.scheduler.fail("gathers are not simulated");
  }

  void leave() override { cluster_.network.check_nothing_in_flight(); }

 private:
  Cluster& cluster_;
  Pe self_;
  EventCount event_count_;
};

}  // namespace

Simulation Simulation::with_services(std::uint64_t seed, Pe pe_count) {
  return {.seed = seed, .pe_count = pe_count, .wrap = [](std::unique_ptr<MPSystem> backend) {
            return std::make_unique<Dispatcher>(std::move(backend));
          }};
}

Duration Simulation::run(const Body& body) const {
  Cluster cluster(*this);
  Scheduler& scheduler = cluster.scheduler;
  scheduler.run([&](Pe self) {
    Settings threadless;
    threadless.quit_timeout = Duration::zero();
    threadless.progress = false;
    auto backend = std::make_unique<Engine>(std::make_unique<SimulatedBackend>(cluster, self),
                                            courier_options(), threadless);
    const std::unique_ptr<MPSystem> pe = wrap ? wrap(std::move(backend)) : std::move(backend);
    std::string failure;
    try {
      body(*pe, [&] { scheduler.nap(); });
    } catch (const std::exception& error) {
      failure = error.what();
    }
    if (!failure.empty()) scheduler.fail(failure);
  });
  return scheduler.now();
}

}  // namespace mpsystem::testing
