// mprun, as a PE sees it. Under any other launcher, and in a child of a PE, these do nothing.
#pragma once

#include "mpsystem/launcher/protocol.h"

namespace mpsystem::launcher {

// mprun cannot see by itself whether a PE that exits has left the others waiting.
void report(std::string_view line);

// Sends the first packet. Empty if there is no agent.
os::FileDescriptor connect(std::string_view verb, std::string_view rest = {}, int file = -1);

// Whether mprun was given --survive, and this life of the PE has not yet been in a job.
bool offers_survival();

// Removes the variables that a child would take for those of its own job.
void hide_from_children();

}  // namespace mpsystem::launcher
