// How the PEs of your own backend find each other. docs/backends.md is the manual.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mpsystem/error.h"
#include "mpsystem/options.h"
#include "mpsystem/transport.h"

namespace mpsystem {

// A slow but sure way between a job's processes, for start and quit. Start makes it. Quit destroys
// it, after which all that it has published must still be found.
class Bootstrap {
 public:
  Bootstrap() = default;
  Bootstrap(const Bootstrap&) = delete;
  Bootstrap& operator=(const Bootstrap&) = delete;
  virtual ~Bootstrap() = default;

  // This process's place among those of the job, from 0, and their number.
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  // Leaves a copy of `value` for another rank, and does not wait for that to look it up.
  virtual void publish(int reader, Bytes value) = 0;
  // Takes the oldest value that another rank has left for this one, if there is any yet.
  virtual std::optional<std::vector<std::byte>> look_up(int writer) = 0;

  // Every PE calls this once, and it may wait for the others. PE n has the rank `ranks[n - 1]`.
  virtual std::unique_ptr<Transport> connect(Pe self, std::span<const int> ranks, Port& port) = 0;
};

// Adds a backend that Options::backend and MPSYSTEM_BACKEND can name.
using BootstrapFactory = std::function<std::unique_ptr<Bootstrap>(const Options&)>;
MPSYSTEM_API void register_backend(const std::string& name, BootstrapFactory factory);

}  // namespace mpsystem
