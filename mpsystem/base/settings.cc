#include "mpsystem/base/settings.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <string_view>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/base/text.h"

namespace mpsystem {
namespace {

using Text = std::string_view;

Text trimmed(Text text) {
  constexpr Text blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

template <typename Number>
bool parse_number(Text text, Number low, Number high, Number& into) {
  const std::optional<Number> value = number_in<Number>(text);
  if (!value || !(*value >= low && *value <= high)) return false;
  into = *value;
  return true;
}

// 65536, 64k, 64 KB and 64KiB are all the same.
bool parse_size(Text text, std::size_t low, std::size_t high, std::size_t& into) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string suffix = lower_case(trimmed(text.substr(digits)));
  int shift = 0;
  if (!suffix.empty() && suffix != "b") {
    const std::size_t power = Text("kmgt").find(suffix.front());
    const Text rest = Text(suffix).substr(1);
    if (power == Text::npos || !(rest.empty() || rest == "b" || rest == "ib")) return false;
    shift = 10 * static_cast<int>(power + 1);
  }
  std::size_t count = 0;
  if (!parse_number<std::size_t>(text.substr(0, digits), 0, high >> shift, count)) return false;
  if (count << shift < low) return false;
  into = count << shift;
  return true;
}

bool parse_switch(Text text, bool& into) {
  const std::string word = lower_case(text);
  into = word == "1" || word == "on" || word == "yes" || word == "true";
  return into || word == "0" || word == "off" || word == "no" || word == "false";
}

struct Variable {
  Text name;
  Text expects;
  bool (*parse)(Text value, Settings& into);
};

constexpr std::size_t gibibyte = std::size_t{1} << 30;
constexpr int int_max = std::numeric_limits<int>::max();

constexpr std::array known_variables = {
    Variable{"MPSYSTEM_BACKEND", "",
             [](Text value, Settings& into) {
               into.backend = value;
               return true;
             }},
    Variable{"MPSYSTEM_QUIT_TIMEOUT", "a number of seconds up to 1000000, or 0 for none",
             [](Text value, Settings& into) {
               double seconds = 0;
               if (!parse_number(value, 0.0, 1e6, seconds)) return false;
               into.quit_timeout =
                   std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
               return true;
             }},
    Variable{"MPSYSTEM_MAIN_RANK", "an MPI rank, from 0",
             [](Text value, Settings& into) {
               into.has_main_rank = true;
               return parse_number(value, 0, int_max, into.main_rank);
             }},
    Variable{"MPSYSTEM_PES", "a number of PEs, from 1",
             [](Text value, Settings& into) {
               return parse_number<Pe>(value, 1, int_max, into.expected_pes.emplace());
             }},
    Variable{"MPSYSTEM_RING_SIZE", "a power of two from 4K to 1G",
             [](Text value, Settings& into) {
               std::size_t size = 0;
               if (!parse_size(value, 4096, gibibyte, size)) return false;
               into.ring_size = size;
               return std::has_single_bit(size);
             }},
    Variable{"MPSYSTEM_DIRECT_SIZE", "a size up to 1G, or 0 for never",
             [](Text value, Settings& into) {
               return parse_size(value, 0, gibibyte, into.direct_size.emplace());
             }},
    Variable{"MPSYSTEM_BACKLOG_LIMIT", "a size, or 0 for none",
             [](Text value, Settings& into) {
               return parse_size(value, 0, SIZE_MAX, into.backlog_limit.emplace());
             }},
    Variable{"MPSYSTEM_PROGRESS", "1 or 0",
             [](Text value, Settings& into) { return parse_switch(value, into.progress); }},
    Variable{"MPSYSTEM_STATS", "1 or 0",
             [](Text value, Settings& into) { return parse_switch(value, into.stats); }},
    Variable{"MPSYSTEM_TRACE", "",
             [](Text value, Settings& into) {
               into.trace = value;
               return true;
             }},
    Variable{"MPSYSTEM_TRACE_MEMORY", "a size from 4K to 1G",
             [](Text value, Settings& into) {
               return parse_size(value, 4096, gibibyte, into.trace_memory);
             }},
    Variable{"MPSYSTEM_EDEN_MALLOC", "1 or 0",
             [](Text value, Settings& into) { return parse_switch(value, into.eden_malloc); }},
    // The Haskell library reads it.
    Variable{"MPSYSTEM_TRUST_JOURNAL", "1 or 0",
             [](Text value, Settings& /*into*/) {
               bool unused = false;
               return parse_switch(value, unused);
             }},
    // cabal sets it for whatever uses the Haskell package.
    Variable{"mpsystem_datadir", "", [](Text /*value*/, Settings& /*into*/) { return true; }},
    // For the build and mprun.
    Variable{"MPSYSTEM_MPI", "", [](Text /*value*/, Settings& /*into*/) { return true; }},
};

// Says what the innermost launcher started, if that is more than this process. A PE's children do
// not inherit the variable by which each launcher is known.
std::string siblings_in(const char* const* variables) {
  const auto value_of = [variables](const std::string& name) {
    for (const char* const* entry = variables; entry != nullptr && *entry != nullptr; ++entry) {
      if (Text(*entry).starts_with(name + "=")) return Text(*entry).substr(name.size() + 1);
    }
    return Text();
  };
  const auto is_several = [](Text count) { return number_in<int>(count).value_or(1) > 1; };
  Text by_mpirun;
  if (!value_of("PMI_FD").empty() || !value_of("PMI_PORT").empty())
    by_mpirun = value_of("PMI_SIZE");
  if (by_mpirun.empty() && !value_of("PMIX_RANK").empty())
    by_mpirun = value_of("OMPI_COMM_WORLD_SIZE");
  const Text by_srun = value_of("SLURM_STEP_NUM_TASKS");
  if (is_several(by_srun) && (by_mpirun.empty() || by_mpirun == by_srun)) {
    return "srun started " + std::string(by_srun) +
           " tasks, but each is a job of one PE. Start the program with mprun, or give srun the "
           "--mpi option that suits the MPI: --mpi=pmi2 for MPICH";
  }
  if (!is_several(by_mpirun)) return {};
  return "mpirun started " + std::string(by_mpirun) +
         " processes, but each is a job of one PE. Start the program with mprun, which knows its "
         "MPI and its backend";
}

}  // namespace

std::optional<BuiltIn> built_in_named(std::string_view name) {
  constexpr std::array<Text, 4> names{"hybrid", "mpi", "local", "tcp"};
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<BuiltIn>(found - names.begin());
}

Settings Settings::read(const Options& options) { return read(options, environ); }

Settings Settings::read(const Options& options, const char* const* variables) {
  Settings settings;
  settings.siblings = siblings_in(variables);
  for (; variables != nullptr && *variables != nullptr; ++variables) {
    const Text entry = *variables;
    const Text name = entry.substr(0, entry.find('='));
    if (name == entry || !lower_case(name).starts_with("mpsystem_")) continue;
    const Text value = trimmed(entry.substr(name.size() + 1));
    const auto* const known = std::ranges::find(known_variables, name, &Variable::name);
    if (known == known_variables.end()) {
      settings.unknown_names.emplace_back(name);
    } else if (!value.empty() && !known->parse(value, settings) && settings.problem.empty()) {
      settings.problem = "bad setting " + std::string(name) + "=" + std::string(value) +
                         ": expected " + std::string(known->expects);
    }
  }
  if (!options.backend.empty()) settings.backend = options.backend;
  settings.main_rank = options.main_rank.value_or(settings.main_rank);
  settings.has_main_rank = settings.has_main_rank || options.main_rank.has_value();
  return settings;
}

std::string Settings::problem_in(Pe pe_count, const std::optional<std::string>& size_hint) const {
  if (!problem.empty()) return problem;
  const std::string size = std::to_string(pe_count);
  if (size_hint && expected_pes.value_or(pe_count) != pe_count) {
    return "the job should have " + std::to_string(*expected_pes) + " PEs (MPSYSTEM_PES) but has " +
           size + ". " + *size_hint;
  }
  if (size_hint && !expected_pes && pe_count == 1 && !siblings.empty()) {
    return siblings + ". If separate jobs are meant, set MPSYSTEM_PES=1";
  }
  if (main_rank < 0 || static_cast<Pe>(main_rank) >= pe_count) {
    return "bad main rank " + std::to_string(main_rank) +
           " (MPSYSTEM_MAIN_RANK or Options::main_rank): the job has " + size + " ranks, from 0";
  }
  return {};
}

std::string Settings::shared() const {
  return "MPSYSTEM_BACKEND=" + backend + "\nMPSYSTEM_MAIN_RANK=" + std::to_string(main_rank) +
         "\nMPSYSTEM_RING_SIZE=" + (ring_size ? std::to_string(*ring_size) : "(unset)") +
         "\nMPSYSTEM_STATS=" + (stats ? "1" : "0") +
         "\nMPSYSTEM_TRACE=" + (trace.empty() ? "(unset)" : "(set)") + "\n";
}

std::string Settings::difference_from(const std::string& other) const {
  const std::string own = shared();
  if (own == other) return {};
  const auto differs =
      static_cast<std::size_t>(std::ranges::mismatch(own, other).in1 - own.begin());
  const std::size_t begin = differs == 0 ? 0 : own.rfind('\n', differs - 1) + 1;
  const auto line = [begin](const std::string& text) {
    return text.substr(begin, text.find('\n', begin) - begin);
  };
  return "PEs disagree: this one has " + line(own) + " and another " + line(other);
}

void Settings::warn_of_unknown_names(Pe pe) const {
  static std::atomic<bool> warned = false;
  if (unknown_names.empty() || warned.exchange(true)) return;
  for (const std::string& name : unknown_names) {
    (Diagnostic(pe) << "warning: ignoring the unknown setting " << name).print();
  }
}

}  // namespace mpsystem
