#include "mpsystem/services/dispatcher.h"

#include <unistd.h>

#include <optional>
#include <string>
#include <utility>

#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {

// Before sync and after quit, calls go straight to the backend, which knows what to refuse.
struct Dispatcher::State {
  enum class Phase : std::uint8_t { made, started, running, quit };

  [[nodiscard]] bool running() const { return phase == Phase::running; }
  [[nodiscard]] Pe this_pe() const { return phase == Phase::made ? 0 : backend->this_pe(); }

  void check_opcode(Opcode opcode) const {
    if (opcode <= max_opcode) return;
    throw Error(this_pe(), "opcode " + std::to_string(opcode) + " is over the runtime's limit of " +
                               std::to_string(max_opcode));
  }

  void sync() {
    backend->sync();
    exchange.emplace(*backend);
    phase = Phase::running;
  }

  // `job_goes_on` if other PEs will keep running, and so may come to wait for this one.
  void prepare_to_quit(bool job_goes_on) {
    if (phase == Phase::made) return;
    if (job_goes_on && getpid() == process) {
      if (phase == Phase::started) sync();
      if (running()) exchange->say_farewell();
    }
    phase = Phase::quit;
  }

  std::unique_ptr<MPSystem> backend;
  std::optional<detail::Exchange> exchange{};  // from sync on; services refer to it even after quit
  Phase phase = Phase::made;
  pid_t process = getpid();  // a forked child is no part of the job
};

detail::Exchange& detail::Exchange::of(Dispatcher& job) {
  if (job.state_->running()) return *job.state_->exchange;
  throw Error(job.state_->this_pe(), "services work only between sync and quit");
}

Dispatcher::Dispatcher(std::unique_ptr<MPSystem> backend)
    : state_(std::make_unique<State>(State{.backend = std::move(backend)})) {
  if (!state_->backend) throw Error(0, "a Dispatcher needs a backend");
}

Dispatcher::~Dispatcher() = default;

void Dispatcher::start() {
  state_->backend->start();
  state_->phase = State::Phase::started;
  // As system messages, the services' own would overtake each other.
  state_->check_opcode(info().notice_opcode);
  for (const Opcode opcode : info().system_opcodes) state_->check_opcode(opcode);
}

void Dispatcher::sync() { state_->sync(); }

bool Dispatcher::try_send(Pe to, Opcode opcode, Bytes payload) {
  state_->check_opcode(opcode);
  return state_->running() ? state_->exchange->try_send(to, opcode, payload)
                           : state_->backend->try_send(to, opcode, payload);
}

void Dispatcher::send(Pe to, Opcode opcode, Bytes payload) {
  state_->check_opcode(opcode);
  state_->backend->send(to, opcode, payload);
}

Envelope Dispatcher::recv(Buffer into) {
  return state_->running() ? state_->exchange->recv(into) : state_->backend->recv(into);
}

std::optional<Envelope> Dispatcher::probe() {
  return state_->running() ? state_->exchange->probe() : state_->backend->probe();
}

Event Dispatcher::wait(Duration limit) {
  return state_->running() ? state_->exchange->wait(limit) : state_->backend->wait(limit);
}

void Dispatcher::wake() noexcept { state_->backend->wake(); }

void Dispatcher::flush() {
  if (state_->running()) {
    state_->exchange->flush();
  } else {
    state_->backend->flush();
  }
}

int Dispatcher::quit(int error) {
  state_->prepare_to_quit(error == 0 && state_->this_pe() != main_pe);
  return state_->backend->quit(error);
}

int Dispatcher::quit_together() {
  state_->prepare_to_quit(true);
  return state_->backend->quit_together();
}

void Dispatcher::gather_at_quit(Gather gather) {
  state_->backend->gather_at_quit(std::move(gather));
}

const JobInfo& Dispatcher::info() const { return state_->backend->info(); }

Counters Dispatcher::counters() const { return state_->backend->counters(); }

}  // namespace mpsystem
