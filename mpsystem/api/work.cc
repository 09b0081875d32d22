#include "mpsystem/work.h"

#include "mpsystem/engine/engine.h"
#include "mpsystem/work/ledger.h"

namespace mpsystem {
namespace {

work::Ledger& ledger_of(MPSystem& job) {
  Engine* const engine = job.engine();
  return engine != nullptr ? engine->ledger() : work::Ledger::of_process();
}

}  // namespace

void begin_work(MPSystem& job) noexcept { ledger_of(job).begin_work(); }
void end_work(MPSystem& job) noexcept { ledger_of(job).end_work(); }
void detect_work(MPSystem& job) noexcept { ledger_of(job).detect_work(); }

SpanId begin_span(MPSystem& job, std::string_view name) noexcept {
  return SpanId{ledger_of(job).begin_span(name)};
}

void end_span(MPSystem& job, SpanId span) noexcept {
  ledger_of(job).end_span(static_cast<std::uint64_t>(span));
}

}  // namespace mpsystem
