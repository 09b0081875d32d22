#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mpsystem/transport.h"
#include "mpsystem/wait/activity.h"
#include "mpsystem/work/ledger.h"

namespace mpsystem {

// What a PE is doing, as mprun shows it. docs/debugging.md describes the line.
struct Status {
  std::optional<bool> working;  // unset if only its waits can tell
  std::vector<work::OpenSpan> spans;
  BlockedCall call{};
  Duration since{};  // when that call began, or else the last one ended
  Duration quit_began = forever;
  std::optional<Survey> survey{};  // unset if it is busy in a call
  std::string collectives{};       // as CollectiveLog::describe

  [[nodiscard]] std::string text() const;
};

// For Status::working. It may watch the process for a quarter of a second.
std::optional<bool> is_working(work::State state);

}  // namespace mpsystem
