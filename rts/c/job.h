// What the files of the C API share. Each group of functions is an object file of its own, so a
// program links only those that it calls.
#pragma once

#include <array>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>

#include "mpsystem/mpsystem.h"
#include "mpsystem/os/process.h"
#include "rts/c/mpsystem_c.h"

namespace mpsystem::c {

// What a group of functions keeps for a job, from its first call on.
struct Attachment {
  virtual ~Attachment() = default;
};

}  // namespace mpsystem::c

struct mpsystem_job {
  using System = std::unique_ptr<mpsystem::MPSystem>;
  using Text = std::array<char, 1024>;  // fixed, so that reporting a failure cannot itself fail

  mpsystem::Options options;
  // What mpsystem_start makes, from the inside out. Pointers, so that the unused are not linked.
  mpsystem::Factory create = mpsystem::create;
  System (*make_concurrent)(System) = nullptr;
  System (*add_services)(System) = nullptr;

  System system;  // null until started
  std::optional<mpsystem::os::Process> starter;
  mpsystem::Pe pe = 0;
  Text error{};

  // Another thread may then have left what follows locked, or half changed.
  [[nodiscard]] bool is_parents() const { return starter && starter->saw_fork(); }

  // These end before `system` does.
  std::mutex held_mutex;
  std::unique_ptr<mpsystem::c::Attachment> held;  // loans and borrowed messages
  std::unique_ptr<mpsystem::c::Attachment> services;
};

namespace mpsystem::c {

// The last failure of a concurrent job's call on this thread.
// Its type would make it visible.
[[gnu::visibility("hidden")]] inline thread_local mpsystem_job::Text threads_error{};

inline void record(mpsystem_job& job, std::string_view text) {
  mpsystem_job::Text& error = job.make_concurrent != nullptr ? threads_error : job.error;
  error[text.copy(error.data(), error.size() - 1)] = '\0';
}

// The one place where exceptions become results. A body that returns nothing gives 0.
template <typename Body>
int guarded(mpsystem_job* job, Body body) noexcept {
  if (job == nullptr) return MPSYSTEM_ERROR;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return 0;
    } else {
      return static_cast<int>(body());
    }
  } catch (const std::exception& error) {
    record(*job, error.what());
  } catch (...) {
    record(*job, Error(job->pe, "the backend threw an unknown exception").what());
  }
  return MPSYSTEM_ERROR;
}

inline Options& unstarted(mpsystem_job* job) {
  if (job->system) throw Error(job->pe, "mpsystem_start has already been called");
  return job->options;
}

inline MPSystem& started(mpsystem_job* job) {
  if (!job->system) throw Error(0, "mpsystem_start has not been called");
  return *job->system;
}

template <typename T>
T* non_null(const mpsystem_job* job, T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(job->pe, std::string(name) + " is a null pointer");
  return pointer;
}

inline Bytes payload_of(const mpsystem_job* job, const void* payload, size_t size) {
  if (size == 0) return {};
  return {static_cast<const std::byte*>(non_null(job, payload, "the payload")), size};
}

inline Duration limit_of(int64_t nanoseconds) {
  return nanoseconds < 0 ? forever : Duration(nanoseconds);
}

inline mpsystem_envelope to_c(const Envelope& envelope) {
  return {.sender = envelope.sender, .opcode = envelope.opcode, .size = envelope.size};
}

}  // namespace mpsystem::c
