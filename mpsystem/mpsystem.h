// The interface between a parallel runtime and the library. docs/api.md lists the promises that it
// keeps on every backend.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpsystem/error.h"
#include "mpsystem/options.h"
#include "mpsystem/types.h"

namespace mpsystem {

class Engine;

// Carries one blob of bytes from each PE to the main PE as the last act of quit. A callback that
// throws turns a status of 0 into 1, on its own PE only.
struct Gather {
  std::function<std::vector<std::byte>()> produce;  // runs on every PE, after the last drain
  std::function<void(Pe, Bytes)> consume;           // runs on the main PE, for PE 1, 2, ...
};

// One PE's end of a job. Call start, sync, then anything, then quit. One thread calls at a time,
// not always the same one; wake and events.h have the exceptions. Misuse throws Error and changes
// nothing.
class MPSYSTEM_API MPSystem {
 public:
  MPSystem() = default;
  MPSystem(const MPSystem&) = delete;
  MPSystem& operator=(const MPSystem&) = delete;
  // Without a quit, this ends the job: normally on the main PE, as a failure on a worker.
  virtual ~MPSystem();

  // Joins the job. info() is valid from here on.
  virtual void start() = 0;

  // Returns when every PE has called sync or quit, or the job is ending.
  virtual void sync() = 0;

  // Accepts the whole message, or refuses it at once. The caller may reuse `payload` either way.
  [[nodiscard]] virtual bool try_send(Pe to, Opcode opcode, Bytes payload) = 0;

  // Waits for room, taking arrivals in meanwhile, so PEs that only send cannot deadlock.
  virtual void send(Pe to, Opcode opcode, Bytes payload) = 0;

  // Waits for the next message, and may use all of `into` as scratch space meanwhile. Throws
  // BufferTooSmall. Once the job is ending, it repeats the notice rather than wait.
  virtual Envelope recv(Buffer into) = 0;

  // Describes the next message without waiting. recv then returns that message, unless a system
  // message that fits the buffer has overtaken it.
  [[nodiscard]] virtual std::optional<Envelope> probe() = 0;

  // Waits for an Event, for at most `limit`, which may be `forever`.
  virtual Event wait(Duration limit) = 0;

  // Makes the current or next wait return. Any thread or signal handler may call it at any time.
  virtual void wake() noexcept = 0;

  // Waits, as send does, until all that was accepted can arrive with no further call by this PE.
  virtual void flush() = 0;

  // Leaves the job and returns the status to exit with, the same on every PE whose Gather has not
  // failed. On the main PE, or with an error, it ends the job. A worker's quit(0) first delivers
  // what it had accepted, then waits for the main PE. Calling it again only repeats the status.
  virtual int quit(int error) = 0;

  // As quit(0), but the main PE first waits until every worker has quit or one has failed.
  virtual int quit_together() = 0;

  // Every PE must add the same gathers in the same order, before quit.
  virtual void gather_at_quit(Gather gather) = 0;

  [[nodiscard]] virtual const JobInfo& info() const = 0;
  [[nodiscard]] virtual Counters counters() const = 0;

  // What loans, events and services are served by. A wrapper returns that of the job inside it.
  [[nodiscard]] virtual Engine* engine() { return nullptr; }

  [[nodiscard]] Pe this_pe() const { return info().this_pe; }
  [[nodiscard]] Pe pe_count() const { return info().pe_count; }

  // As recv, growing `storage` when the message needs it. It never shrinks: the message is its
  // first Envelope::size bytes.
  Envelope recv_growing(std::vector<std::byte>& storage);
};

// Makes this process's end of a job, not yet started.
MPSYSTEM_API std::unique_ptr<MPSystem> create(const Options& options = {});

// As create.
using Factory = std::function<std::unique_ptr<MPSystem>(const Options&)>;

}  // namespace mpsystem
