/* The shutdown protocol of mpsystem/engine/shutdown.cc and handshake.cc, as docs/shutdown.md tells
 * it. PEs are numbered from 0 here, and 0 is the main PE.
 *
 * PES        the number of PEs, 2 or 3
 * MESSAGES   how many data messages the job may send in all
 * NO_COUNTS  if defined, the last drain ends when a probe finds nothing
 */
#define MAIN 0
#define WORKERS (PES - 1)

/* `failed` is the cue `quitting` with an error. `farewell` travels as data. */
mtype = { data, farewell, credit, end, quitting, failed };

/* Each ordered pair of PEs has two channels, which keep their own order and no other. A frame may
 * be on its way for any length of time, so a probe can find nothing although one was sent. */
#define DATA 0
#define SYSTEM 1
#define CHANNEL(lane, from, to) channels[((lane) * PES + (from)) * PES + (to)]
#define HAS_FRAME(lane, from) (from < PES && len(CHANNEL(lane, from % PES, me)) > 0)
chan channels[2 * PES * PES] = [MESSAGES + 1] of { mtype };

byte messages_left = MESSAGES;
bool anyone_failed;

/* The counting barrier, and the status that the main PE adds to it. */
byte joined;
byte addressed_to[PES];
bool status;

inline post(lane, to, kind) {
  CHANNEL(lane, me, to) ! kind;
  sent[to]++
}

inline take(lane, from) {
  CHANNEL(lane, from % PES, me) ? frame;
  arrived++;
  if
  :: frame == data && !stopped -> post(SYSTEM, from % PES, credit)
  :: frame == farewell -> farewells++
  :: frame == end -> ending = true; ended = true
  :: frame == quitting -> ending = true; answers++
  :: frame == failed -> ending = true; answers++; error = true
  :: else
  fi;
  frame = 0
}

/* Waits for any frame, and handles it. */
inline take_any() {
  if
  :: d_step { HAS_FRAME(DATA, 0) -> take(DATA, 0) }
  :: d_step { HAS_FRAME(DATA, 1) -> take(DATA, 1) }
  :: d_step { HAS_FRAME(DATA, 2) -> take(DATA, 2) }
  :: d_step { HAS_FRAME(SYSTEM, 0) -> take(SYSTEM, 0) }
  :: d_step { HAS_FRAME(SYSTEM, 1) -> take(SYSTEM, 1) }
  :: d_step { HAS_FRAME(SYSTEM, 2) -> take(SYSTEM, 2) }
  fi
}

inline drain_until(condition) {
  do
  :: condition -> break
  :: take_any()
  od
}

/* The program: it sends and receives at will, and may quit at any time, with or without an error. */
inline work() {
  do
  :: atomic {
       messages_left > 0 -> messages_left--;
       select (peer : 1 .. WORKERS);
       post(DATA, (me + peer) % PES, data);
       peer = 0
     }
  :: take_any()
  :: atomic { error = true; anyone_failed = true }; break
  :: break
  od
}

inline wait_for_the_end() {
  if
  :: me != MAIN && !error ->
     if
     :: d_step { !ending -> post(DATA, MAIN, farewell) }
     :: else
     fi;
     drain_until(ended)
  :: me == MAIN && !error -> drain_until(farewells == WORKERS || ending) /* quit_together */
  :: me == MAIN || error
  fi
}

inline agree() {
  d_step {
    stopped = true;
    if
    :: me == MAIN ->
       for (peer : 1 .. WORKERS) { post(SYSTEM, peer, end) }
       peer = 0
    :: me != MAIN && error -> post(SYSTEM, MAIN, failed)
    :: else -> post(SYSTEM, MAIN, quitting)
    fi
  }
  drain_until((me == MAIN && answers == WORKERS) || ended)
}

inline count_and_drain() {
  d_step {
    for (peer : 0 .. WORKERS) { addressed_to[peer] = addressed_to[peer] + sent[peer] }
    status = status || (me == MAIN && error);
    joined++
  }
  drain_until(joined == PES);
#ifdef NO_COUNTS
  drain_until(true)
#else
  drain_until(arrived == addressed_to[me])
#endif
}

/* Nothing more can come, so this PE may free its buffers. */
inline leave() {
  d_step {
    in_flight = 0;
    for (peer : 0 .. WORKERS) {
      in_flight = in_flight + len(CHANNEL(DATA, peer, me)) + len(CHANNEL(SYSTEM, peer, me))
    }
    assert(in_flight == 0);
    assert(status == anyone_failed)
  }
}

active [PES] proctype pe() {
  byte me = _pid;
  byte sent[PES];
  byte arrived, farewells, answers, peer, in_flight;
  mtype frame;
  bool error, ending, ended, stopped;

  work();
  wait_for_the_end();
  agree();
  count_and_drain();
  leave()
}
