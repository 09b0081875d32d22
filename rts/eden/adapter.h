// What both of Eden's ABIs do, over an MPSystem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string_view>

#include "mpsystem/mpsystem.h"

namespace mpsystem::eden {

class SendQueues;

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
      return send_directly(to, opcode, payload) || send_with_patience(to, opcode, payload);
    });
  }

  void send(Pe to, Opcode opcode, Bytes payload) noexcept {
    guarded([&] {
      if (!send_directly(to, opcode, payload)) send_without_fail(to, opcode, payload);
    });
  }

  Envelope recv(Buffer into) noexcept {
    return guarded([&] {
      if (!direct_) [[unlikely]] {
        prepare_recv();
      }
      const Envelope message = system_->recv(into);
      ++run_.messages;
      run_.bytes += message.size;
      return message;
    });
  }

  bool probe() noexcept {
    return guarded([&] {
      if ((direct_ || resume("MP_probe")) && !run_.too_long() && system_->probe()) return true;
      run_ = {};
      return false;
    });
  }

  // Prints the cause, ends the job and exits.
  [[noreturn]] void reject(std::string_view cause) noexcept;

 private:
  enum class State : std::uint8_t { not_started, running, over };

  // What was received since probe last said no. Eden's scheduler runs no thread until it hears a
  // no, so fast senders could keep it receiving until memory runs out.
  struct Run {
    std::size_t messages = 0;
    std::size_t bytes = 0;

    [[nodiscard]] bool too_long() const {
      return messages >= 256 || bytes >= std::size_t{16} << 20;
    }
  };

  template <typename Call>
  auto guarded(const Call& call) noexcept -> decltype(call()) {
    try {
      return call();
    } catch (const std::exception& error) {
      fail(error);
    }
  }

  bool send_directly(Pe to, Opcode opcode, Bytes payload) {
    return direct_ && opcode <= max_opcode && system_->try_send(to, opcode, payload);
  }

  bool send_with_patience(Pe to, Opcode opcode, Bytes payload);
  void send_without_fail(Pe to, Opcode opcode, Bytes payload);
  bool offer(Pe to, Opcode opcode, Bytes payload);
  void prepare_recv();
  bool resume(std::string_view call);
  [[noreturn]] void fail(const std::exception& error) noexcept;
  static void let_go() noexcept;

  bool direct_ = false;  // running, with nothing queued
  State state_ = State::not_started;
  Run run_;

  // Never freed: the backend's exit handler needs the MPSystem, and so may the runtime's own.
  MPSystem* system_ = nullptr;
  SendQueues* queues_ = nullptr;
};

// The ABIs have one job per process.
inline constinit Adapter adapter;

}  // namespace mpsystem::eden
