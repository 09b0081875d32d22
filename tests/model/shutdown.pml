/* The shutdown protocol of mpsystem/engine/shutdown.cc and mpsystem/traffic/handshake.cc, as
 * docs/shutdown.md tells it. PEs are numbered from 0 here, and 0 is the main PE.
 *
 * PES        the number of PEs, 2 or 3
 * MESSAGES   how many data messages the job may send in all
 * NO_COUNTS  if defined, the last drain ends when a probe finds nothing
 * DEATHS     if defined, how many workers may die, each at any step
 * SUMMED     if defined, the last drain adds up its counts over all senders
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
#define HAS_FRAME(lane, from) \
  (from < PES && !cut[from % PES] && len(CHANNEL(lane, from % PES, me)) > 0)
chan channels[2 * PES * PES] = [MESSAGES + 1] of { mtype };

byte messages_left = MESSAGES;
bool anyone_failed;

/* The counting barrier, and the status that the main PE adds to it. */
bool joined[PES];
byte counts[PES * PES];
bool status;
#define COUNT(from, to) counts[((from) % PES) * PES + (to)]

bool dead[PES];

/* Each of these is true of a PE that does not exist. `cut` says that this PE has heard of a death. */
#define FOR_ALL(TEST) (TEST(0) && TEST(1) && (PES < 3 || TEST(2 % PES)))
#define HAS_JOINED(pe) (joined[pe] || cut[pe])
#define HAS_ANSWERED(pe) (pe == MAIN || answered[pe] || cut[pe])
#define HAS_LEFT(pe) (pe == MAIN || has_quit[pe] || cut[pe])
#define IS_DRAINED(pe) (cut[pe] || arrived[pe] == COUNT(pe, me))
#define HAS_NEWS(pe) (pe < PES && dead[pe % PES] && !cut[pe % PES])

inline post(lane, to, kind) {
  if
  :: cut[to]
  :: else -> CHANNEL(lane, me, to) ! kind; sent[to]++
  fi
}

inline take(lane, from) {
  CHANNEL(lane, from % PES, me) ? frame;
  arrived[from % PES]++;
  if
  :: frame == data && !stopped -> post(SYSTEM, from % PES, credit)
  :: frame == farewell -> has_quit[from % PES] = true
  :: frame == end -> ending = true; ended = true
  :: frame == quitting -> ending = true; answered[from % PES] = true
  :: frame == failed -> ending = true; answered[from % PES] = true; error = true
  :: else
  fi;
  frame = 0
}

/* Waits for any frame, or the news of a death, and handles it. */
inline take_any() {
  if
  :: d_step { HAS_FRAME(DATA, 0) -> take(DATA, 0) }
  :: d_step { HAS_FRAME(DATA, 1) -> take(DATA, 1) }
  :: d_step { HAS_FRAME(DATA, 2) -> take(DATA, 2) }
  :: d_step { HAS_FRAME(SYSTEM, 0) -> take(SYSTEM, 0) }
  :: d_step { HAS_FRAME(SYSTEM, 1) -> take(SYSTEM, 1) }
  :: d_step { HAS_FRAME(SYSTEM, 2) -> take(SYSTEM, 2) }
  :: d_step { HAS_NEWS(1) -> cut[1] = true }
  :: d_step { HAS_NEWS(2) -> cut[2 % PES] = true }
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
  :: me == MAIN && !error -> drain_until(FOR_ALL(HAS_LEFT) || ending) /* quit_together */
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
  drain_until((me == MAIN && FOR_ALL(HAS_ANSWERED)) || ended)
}

inline count_and_drain() {
  d_step {
    for (peer : 0 .. WORKERS) { COUNT(me, peer) = sent[peer] }
    peer = 0;
    status = status || (me == MAIN && error);
    joined[me] = true
  }
  drain_until(FOR_ALL(HAS_JOINED));
#ifdef NO_COUNTS
  drain_until(true)
#elif defined(SUMMED)
  drain_until(arrived[0] + arrived[1] + arrived[2 % PES] ==
              COUNT(0, me) + COUNT(1, me) + COUNT(2, me))
#else
  drain_until(FOR_ALL(IS_DRAINED))
#endif
}

/* Nothing more can come from the living, so this PE may free its buffers. */
inline leave() {
  d_step {
    in_flight = 0;
    for (peer : 0 .. WORKERS) {
      in_flight = in_flight +
                  (dead[peer] -> 0 : len(CHANNEL(DATA, peer, me)) + len(CHANNEL(SYSTEM, peer, me)))
    }
    assert(in_flight == 0);
    /* A worker that fails may die before its error is heard. */
    assert(status == anyone_failed || (!status && (dead[1] || dead[2 % PES])))
  }
}

active [PES] proctype pe() {
  byte me = _pid;
  byte sent[PES], arrived[PES];
  bool has_quit[PES], answered[PES], cut[PES];
  byte peer, in_flight;
  mtype frame;
  bool error, ending, ended, stopped;

  {
    work();
    wait_for_the_end();
    agree();
    count_and_drain();
    leave()
  } unless { dead[me] }
}

#ifdef DEATHS
active [DEATHS] proctype killer() {
  if
  :: dead[1] = true
  :: dead[WORKERS] = true
  :: true
  fi
}
#endif
