#include "rts/eden/adapter.h"

#include <pthread.h>

#include <chrono>
#include <cstdlib>
#include <string>

#include "mpsystem/core/report.h"
#include "rts/eden/opcodes.h"
#include "rts/eden/pe_count.h"
#include "rts/eden/send_queues.h"

namespace mpsystem::eden {
namespace {

constexpr int failure_status = 254;  // what GHC's runtime exits with after an internal error

// A refused thread packs its data all over again, which costs more than a short wait.
constexpr Duration patience = std::chrono::milliseconds(1);

}  // namespace

const JobInfo& Adapter::start(std::span<char* const> arguments) noexcept {
  if (state_ != State::not_started) reject("MP_start was called twice");
  guarded([&] {
    auto system = create({.notice_opcode = pp_finish, .opcode_names = opcode_names()});
    system->start();
    system_ = system.release();
    state_ = State::running;
    queues_ = std::make_unique<SendQueues>(*system_).release();
    check_pe_count(arguments, system_->info());
    // Registered after the backend's exit handler, so it runs before that one.
    if (std::atexit(let_go) != 0 || pthread_atfork(nullptr, nullptr, let_go) != 0) {
      reject("cannot register the handlers for exit and fork");
    }
  });
  return system_->info();
}

void Adapter::sync() noexcept {
  guarded([&] {
    if (resume("MP_sync")) system_->sync();
  });
}

bool Adapter::quit(int error) noexcept {
  if (state_ != State::running) return false;
  guarded([&] {
    // Only a worker's normal quit delivers what it had accepted. Any other ends the job.
    if (error == 0 && system_->this_pe() != main_pe) queues_->deliver_all();
    system_->quit(error);
  });
  let_go();
  return true;
}

bool Adapter::send_with_patience(Pe to, Opcode opcode, Bytes payload) {
  if (offer(to, opcode, payload)) return true;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (Duration left = patience; left > Duration::zero();
       left = deadline - std::chrono::steady_clock::now()) {
    const Event event = system_->wait(left);
    if (offer(to, opcode, payload)) return true;
    if (event == Event::message) break;  // the receiver may be waiting for us to read
  }
  return false;
}

void Adapter::send_without_fail(Pe to, Opcode opcode, Bytes payload) {
  if (offer(to, opcode, payload)) return;
  queues_->deliver(to);
  system_->send(to, opcode, payload);
}

// Says whether the message was dealt with. It never waits.
bool Adapter::offer(Pe to, Opcode opcode, Bytes payload) {
  if (!resume("MP_send")) return true;  // dropped, like any message in a job that has ended
  if (opcode > max_opcode) {
    reject("opcode " + std::to_string(opcode) + " is above " + std::to_string(max_opcode));
  }
  if (!queues_->holds(to) && system_->try_send(to, opcode, payload)) return true;
  if (opcode != pp_terminate) return false;
  // Eden ignores a refusal of this one, and sends it during garbage collection.
  direct_ = false;
  queues_->push(to, opcode, payload);
  return true;
}

// The backend's recv would sleep through room for the queues, and their receivers may be waiting.
void Adapter::prepare_recv() {
  while (resume("MP_recv")) {
    if (direct_ || system_->wait(forever) == Event::message) return;
  }
  reject("MP_recv was called after the job had ended");
}

// Begins a call that cannot go straight to the backend. Says whether there still is a job.
bool Adapter::resume(std::string_view call) {
  if (state_ == State::not_started) reject(std::string(call) + " was called before MP_start");
  if (state_ == State::over) return false;
  direct_ = queues_->advance();
  return true;
}

void Adapter::reject(std::string_view cause) noexcept {
  fail(Error(system_ == nullptr ? 0 : system_->this_pe(), cause));
}

void Adapter::fail(const std::exception& error) noexcept {
  (Line() << error.what()).print();
  try {
    if (state_ == State::running) system_->quit(failure_status);
  } catch (const std::exception& second) {
    (Line() << second.what()).print();
  }
  let_go();
  std::exit(failure_status);
}

// The job is no longer this code's to touch: it has quit, or the process is a forked child, or it
// is exiting, and then the backend ends the job in a way that would discard queued messages anyway.
void Adapter::let_go() noexcept {
  adapter.direct_ = false;
  adapter.state_ = State::over;
}

}  // namespace mpsystem::eden
