// Runs PEs as threads, and captures what they print.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "mpsystem/mpsystem.h"

namespace mpsystem::testing {

using Variables = std::map<std::string, std::string>;

// Runs `body` on unstarted PEs. Returns what they printed, with each run of spaces as one.
std::string run_unstarted(Pe pe_count, const Variables& variables, const Options& options,
                          const std::function<void(std::unique_ptr<MPSystem>)>& body);

// The same, between sync and quit_together.
std::string run_observed(Pe pe_count, const Variables& variables,
                         const std::function<void(MPSystem&)>& body, const Options& options = {});

inline doctest::Contains has(const std::string& text) { return doctest::Contains(text.c_str()); }
inline doctest::String shown(const std::string& text) { return text.c_str(); }

}  // namespace mpsystem::testing
