#include "mpsystem/peers.h"

#include "rts/c/job.h"

using namespace mpsystem::c;
using mpsystem::PeerEvent;

static_assert(MPSYSTEM_PEER_LOST == static_cast<int>(PeerEvent::State::lost));
static_assert(MPSYSTEM_PEER_BACK == static_cast<int>(PeerEvent::State::back));
static_assert(sizeof(mpsystem_peer_event) == sizeof(PeerEvent));

int mpsystem_set_peer_opcode(mpsystem_job* job, uint32_t opcode) {
  return guarded(job, [&] { unstarted(job).peer_opcode = opcode; });
}

int mpsystem_survives(mpsystem_job* job) {
  return guarded(job, [&] { return started(job).info().peer_opcode.has_value(); });
}

int mpsystem_incarnation(mpsystem_job* job) {
  return guarded(job, [&] { return started(job).info().incarnation; });
}

int mpsystem_is_up(mpsystem_job* job, uint32_t pe) {
  return guarded(job, [&] { return is_up(started(job), pe); });
}

int mpsystem_is_expected(mpsystem_job* job, uint32_t pe) {
  return guarded(job, [&] { return is_expected(started(job), pe); });
}
