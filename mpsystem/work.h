// Tells statistics, traces and status lines what a PE is doing. docs/runtimes.md is the manual.
//
// Any thread may call these at any time, whether or not the job is concurrent, but no signal
// handler. In a forked child they do nothing.
#pragma once

#include <cstdint>
#include <string_view>

#include "mpsystem/mpsystem.h"

namespace mpsystem {

// The PE works while more of the first have been called than of the second. Until either or
// detect_work is called, it works whenever it is not waiting in the library.
MPSYSTEM_API void begin_work(MPSystem& job) noexcept;
MPSYSTEM_API void end_work(MPSystem& job) noexcept;

// For a runtime that cannot tell: the PE also works while its process computes.
MPSYSTEM_API void detect_work(MPSystem& job) noexcept;

enum class SpanId : std::uint64_t {};

// The name is copied, up to 112 bytes. Spans may overlap in any way, and end on any thread. Ending
// one that is not open does nothing.
[[nodiscard]] MPSYSTEM_API SpanId begin_span(MPSystem& job, std::string_view name) noexcept;
MPSYSTEM_API void end_span(MPSystem& job, SpanId span) noexcept;

class ScopedSpan {
 public:
  ScopedSpan(MPSystem& job, std::string_view name) : job_(job), span_(begin_span(job, name)) {}
  ScopedSpan(const ScopedSpan&) = delete;
  ScopedSpan& operator=(const ScopedSpan&) = delete;
  ~ScopedSpan() { end_span(job_, span_); }

 private:
  MPSystem& job_;
  SpanId span_;
};

}  // namespace mpsystem
