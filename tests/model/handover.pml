/* The hand-over between a PE's caller and its helper thread, as in mpsystem/wait/handover.h.
 *
 * The caller's stores pass through a store buffer, which it does not fence. The helper's membarrier
 * empties that buffer; -DNO_BARRIER leaves it out. Checked: the two never have the turn together,
 * and no work is left with the helper parked (which would be an invalid end state). At any time the
 * agent may ask for a status, and the helper then takes the turn even from a caller that is asleep. */
#define CALLS 3
#define INSIDE 0
#define WORK 1
#define ASLEEP 2

bool memory[3];
bool asked, claimed, summoned, parked = true;
byte with_turn;
chan buffer = [4] of { byte, bool };

active proctype cache() {
  byte place;
  bool value;
end:
  do
  :: atomic { buffer ? place, value -> memory[place] = value }
  od
}

inline fence() { empty(buffer) }

inline fence_caller() {
#ifndef NO_BARRIER
  fence()
#else
  skip
#endif
}

inline use_turn() {
  with_turn++;
  assert(with_turn == 1);
  with_turn--
}

active proctype caller() {
  byte calls;
  do
  :: calls < CALLS ->
    calls++;
    buffer ! INSIDE, true;
    if
    :: claimed -> fence(); !claimed
    :: else
    fi;
    use_turn();
    if
    :: buffer ! ASLEEP, true;
      buffer ! ASLEEP, false;
#ifndef NO_WAIT_ON_WAKING
      fence();
      !claimed;
#endif
      use_turn()
    :: skip
    fi;
    if
    :: buffer ! WORK, true
    :: skip
    fi;
    buffer ! INSIDE, false;
    /* It sees its own stores. */
    if
    :: memory[WORK] || buffer ?? [WORK, true] ->
      if
      :: parked ->
        fence();
        atomic { if :: parked -> parked = false; summoned = true :: else fi }
      :: else
      fi
    :: else
    fi
  :: break
  od;
  fence();
  !memory[WORK]
}

inline find_if_needed() {
  needed = !memory[INSIDE];
  needed = needed && memory[WORK]
}

active proctype agent() { asked = true }

inline answer() {
  asked = false;
  claimed = true;
  fence_caller();
  if
  :: !memory[INSIDE] -> use_turn()
  :: else ->
    if
    :: memory[ASLEEP] -> use_turn()
    :: else
    fi
  fi;
  claimed = false
}

active proctype helper() {
  bool needed;
end:
  do
  :: asked -> answer()
  :: atomic { summoned -> summoned = false }; break
  od;
  do
  :: asked -> answer()
  :: claimed = true;
    fence_caller();
    if
    :: !memory[INSIDE] ->
      use_turn();
      if
      :: memory[WORK] = false
      :: skip
      fi
    :: else
    fi;
    claimed = false
  :: parked = true;
    fence_caller();
    find_if_needed();
    if
    :: needed -> parked = false
    :: else -> goto end
    fi
  od
}
