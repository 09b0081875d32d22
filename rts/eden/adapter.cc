#include "rts/eden/adapter.h"

#include <pthread.h>

#include <chrono>
#include <cstdlib>
#include <string>

#include "mpsystem/base/causes.h"
#include "mpsystem/base/diagnostic.h"
#include "rts/eden/malloc_tuning.h"
#include "rts/eden/pe_count.h"

namespace mpsystem::eden {
namespace {

constexpr int failure_status = 254;  // what GHC's runtime exits with after an internal error

// A refused thread packs its data all over again, which costs more than a short wait.
constexpr Duration longest_wait = std::chrono::milliseconds(1);

}  // namespace

const JobInfo& Adapter::start(std::span<char* const> arguments) noexcept {
  if (state_ != State::not_started) reject("MP_start was called twice");
  guarded([&] {
    auto system = create({.notice_opcode = pp_finish, .opcode_names = opcode_names()});
    system->start();
    system_ = system.release()->engine();
    state_ = State::running;
    check_pe_count(arguments, system_->info());
    keep_pack_buffers();
    // Registered after the engine's exit handler, so it runs before that one.
    const auto in_child = [] { adapter.state_ = State::forked; };
    if (std::atexit(let_go) != 0 || pthread_atfork(nullptr, nullptr, in_child) != 0) {
      reject("cannot register the handlers for exit and fork");
    }
  });
  return system_->info();
}

void Adapter::sync() noexcept {
  guarded([&] {
    if (has_job("MP_sync")) system_->sync();
  });
}

bool Adapter::quit(int error) noexcept {
  if (state_ != State::running) return false;
  guarded([&] { system_->quit(error); });
  let_go();
  return true;
}

bool Adapter::wait_to_send(Pe to, Opcode opcode, Bytes payload) {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  for (Duration left = longest_wait; left > Duration::zero();
       left = deadline - std::chrono::steady_clock::now()) {
    const Event event = system_->wait(left);
    if (offer(WhenFull::refuse_to_begin, to, opcode, payload)) return true;
    if (event == Event::message) break;  // the receiver may be waiting for us to read
  }
  guard_.send_refused();
  return false;
}

void Adapter::reject_without_job(const char* call) noexcept {
  if (state_ == State::forked) guarded([&] { refuse_child(system_->this_pe(), call); });
  reject(std::string(call) + (state_ == State::not_started
                                  ? " was called before MP_start"
                                  : " was called after the job had ended"));
}

void Adapter::reject(std::string_view cause) noexcept {
  fail(Error(system_ == nullptr ? 0 : system_->this_pe(), cause));
}

void Adapter::fail(const std::exception& error) noexcept {
  (Diagnostic() << error.what()).print();
  try {
    if (state_ == State::running) system_->quit(failure_status);
  } catch (const std::exception& second) {
    (Diagnostic() << second.what()).print();
  }
  let_go();
  std::exit(failure_status);
}

// The job is no longer this code's to touch: it has quit, or the process is exiting, and then the
// backend ends the job.
void Adapter::let_go() noexcept { adapter.state_ = State::over; }

}  // namespace mpsystem::eden
