// Every PE of the C API is a process, so these need no job.
#include "mpsystem/work/ledger.h"
#include "rts/c/mpsystem_c.h"

using mpsystem::work::Ledger;

void mpsystem_begin_work() { Ledger::of_process().begin_work(); }
void mpsystem_end_work() { Ledger::of_process().end_work(); }
void mpsystem_detect_work() { Ledger::of_process().detect_work(); }

uint64_t mpsystem_begin_span(const char* name) {
  return Ledger::of_process().begin_span(name != nullptr ? name : "");
}

void mpsystem_end_span(uint64_t span) { Ledger::of_process().end_span(span); }
