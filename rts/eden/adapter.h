// What both of Eden's ABIs do, over an MPSystem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string_view>

#include "mpsystem/engine/engine.h"
#include "rts/eden/opcodes.h"
#include "rts/eden/starvation.h"

namespace mpsystem::eden {

// No method throws: misuse or a failure ends the job. The common paths are inline, so that an MP_
// function goes straight to the backend.
class Adapter {
 public:
  // `arguments` is the whole command line. Its second word is the number of PEs.
  const JobInfo& start(std::span<char* const> arguments) noexcept;

  void sync() noexcept;

  // Says whether this call was the one that left the job.
  bool quit(int error) noexcept;

  bool try_send(Pe to, Opcode opcode, Bytes payload) noexcept {
    return guarded([&] {
      return offer(WhenFull::refuse_to_begin, to, opcode, payload) ||
             wait_to_send(to, opcode, payload);
    });
  }

  void send(Pe to, Opcode opcode, Bytes payload) noexcept {
    guarded([&] { offer(WhenFull::wait, to, opcode, payload); });
  }

  Envelope recv(Buffer into) noexcept {
    return guarded([&] {
      if (!has_job("MP_recv")) reject_without_job("MP_recv");
      const Envelope message = system_->recv(into);
      guard_.received(message.size);
      return message;
    });
  }

  bool probe() noexcept {
    return guarded([&] {
      if (!has_job("MP_probe")) return false;
      const std::optional<Envelope> next = system_->probe();
      return next ? guard_.shows(next->opcode == pp_finish) : guard_.say_no();
    });
  }

  // Prints the cause, ends the job and exits.
  [[noreturn]] void reject(std::string_view cause) noexcept;

 private:
  enum class State : std::uint8_t { not_started, running, over, forked };

  template <typename Call>
  auto guarded(const Call& call) noexcept -> decltype(call()) {
    try {
      return call();
    } catch (const std::exception& error) {
      fail(error);
    }
  }

  bool has_job(const char* call) {
    if (state_ == State::running) [[likely]] {
      return true;
    }
    if (state_ == State::not_started) reject_without_job(call);
    return false;
  }

  bool offer(WhenFull when_full, Pe to, Opcode opcode, Bytes payload) {
    if (!has_job("MP_send")) return true;  // dropped, like any message in a job that has ended
    // Eden ignores a refusal of this one, and sends it during garbage collection.
    if (opcode == pp_terminate) when_full = WhenFull::queue;
    // The same for a short message, and a shorter path.
    if (when_full == WhenFull::refuse_to_begin && payload.size() <= max_system_message_size) {
      return system_->try_send(to, opcode, payload);
    }
    return system_->send_as(Layer::runtime, to, opcode, payload, when_full);
  }

  bool wait_to_send(Pe to, Opcode opcode, Bytes payload);
  [[noreturn]] void reject_without_job(const char* call) noexcept;
  [[noreturn]] void fail(const std::exception& error) noexcept;
  static void let_go() noexcept;

  State state_ = State::not_started;
  StarvationGuard guard_;
  // Never freed: the backend's exit handler needs it, and so may the runtime's own.
  Engine* system_ = nullptr;
};

// The ABIs have one job per process.
inline constinit Adapter adapter;

}  // namespace mpsystem::eden
