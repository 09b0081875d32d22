#include "mpsystem/services/dispatcher.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "mpsystem/os/process.h"
#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {

struct Dispatcher::State {
  enum class Phase : std::uint8_t { made, started, running, quit };

  [[nodiscard]] bool running() const { return phase == Phase::running; }
  [[nodiscard]] Pe this_pe() const { return phase == Phase::made ? 0 : backend->this_pe(); }

  // The backend may be letting the layers' opcodes through for another job's sake.
  void check_opcode(Opcode opcode) const {
    if (opcode > max_opcode) throw Error(this_pe(), opcodes::too_high(opcode));
  }

  void sync() {
    backend->sync();
    exchange.emplace(*backend);
    phase = Phase::running;
  }

  // `job_goes_on` if other PEs will keep running, and so may come to wait for this one.
  void prepare_to_quit(bool job_goes_on) {
    if (phase == Phase::made) return;
    if (job_goes_on && !process.forked()) {
      const std::lock_guard lock(leaving);
      if (phase == Phase::started) sync();
      if (phase.exchange(Phase::quit) == Phase::running) exchange->leave();
    }
    phase = Phase::quit;
  }

  std::unique_ptr<Extended> backend;
  std::optional<detail::Exchange> exchange{};  // from sync on; services refer to it even after quit
  std::atomic<Phase> phase = Phase::made;  // a concurrent backend's callers may quit at any time
  std::recursive_mutex leaving;  // a second quit must not cut the notices of departure short
  os::Process process;
};

detail::Exchange& detail::Exchange::of(Dispatcher& job) {
  if (job.state_->running()) return *job.state_->exchange;
  throw Error(job.state_->this_pe(), "services work only between sync and quit");
}

Extended& detail::Exchange::backend_of(Dispatcher& job) { return *job.state_->backend; }

Dispatcher::Dispatcher(std::unique_ptr<MPSystem> backend) : state_(std::make_unique<State>()) {
  state_->backend = extend(std::move(backend));
}

Dispatcher::~Dispatcher() = default;

void Dispatcher::start() {
  state_->backend->start();
  state_->process = {};
  state_->phase = State::Phase::started;
  state_->backend->claim(Layer::services);
}

void Dispatcher::sync() { state_->sync(); }

bool Dispatcher::try_send(Pe to, Opcode opcode, Bytes payload) {
  state_->check_opcode(opcode);
  return state_->backend->try_send(to, opcode, payload);
}

void Dispatcher::send(Pe to, Opcode opcode, Bytes payload) {
  state_->check_opcode(opcode);
  state_->backend->send(to, opcode, payload);
}

Envelope Dispatcher::recv(Buffer into) { return state_->backend->recv(into); }

std::optional<Envelope> Dispatcher::probe() { return state_->backend->probe(); }

Event Dispatcher::wait(Duration limit) { return state_->backend->wait(limit); }

void Dispatcher::wake() noexcept { state_->backend->wake(); }

void Dispatcher::flush() { state_->backend->flush(); }

int Dispatcher::quit(int error) {
  state_->backend->begin_quit(error);
  state_->prepare_to_quit(error == 0 && state_->this_pe() != main_pe);
  return state_->backend->quit(error);
}

int Dispatcher::quit_together() {
  state_->backend->begin_quit(0);
  state_->prepare_to_quit(true);
  return state_->backend->quit_together();
}

void Dispatcher::gather_at_quit(Gather gather) {
  state_->backend->gather_at_quit(std::move(gather));
}

const JobInfo& Dispatcher::info() const { return state_->backend->info(); }

Counters Dispatcher::counters() const { return state_->backend->counters(); }

}  // namespace mpsystem
