#include "tools/mprun/hosts.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>
#include "mpsystem/base/text.h"
#include "tools/mprun/refusal.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {
namespace {

constexpr std::size_t max_file_size = 1 << 20;
constexpr std::string_view blanks = " \t\v\f";
constexpr std::string_view digits = "0123456789";

std::string_view take(std::string_view& text, std::size_t count) {
  const std::string_view front = text.substr(0, count);
  text.remove_prefix(front.size());
  return front;
}

std::string_view take_all_of(std::string_view& text, std::string_view letters) {
  return take(text, text.find_first_not_of(letters));
}

bool skip(std::string_view& text, std::string_view word) {
  const bool found = lower_case(text.substr(0, word.size())) == word;
  if (found) text.remove_prefix(word.size());
  return found;
}

// Into the name and the number of slots.
std::optional<std::pair<std::string_view, std::string_view>> split_line(std::string_view line) {
  const auto skip_word = [&](std::string_view word) {
    const bool found = skip(line, word);
    take_all_of(line, blanks);
    return found;
  };
  take_all_of(line, blanks);
  const std::string_view name =
      take_all_of(line, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");
  if (name.empty() || name.front() == '-' || name.front() == '.') return std::nullopt;
  take_all_of(line, blanks);
  if (line.empty()) return {{name, "1"}};
  if (!skip_word(":") && !(skip_word("slots") && skip_word("="))) return std::nullopt;
  const std::string_view count = take_all_of(line, digits);
  take_all_of(line, blanks);
  if (count.empty() || !line.empty()) return std::nullopt;
  return {{name, count}};
}

}  // namespace

std::vector<Host> parse_host_file(std::string_view text, const std::string& path) {
  const auto refuse = [&](const std::string& cause) { throw Refusal(path + ": " + cause); };
  if (text.size() > max_file_size) refuse("larger than 1 MiB");
  skip(text, "\xEF\xBB\xBF");

  std::vector<Host> hosts;
  std::map<std::string, std::size_t> places;  // by name in lower case
  for (unsigned number = 1, named = 0; !text.empty(); ++number) {
    std::string_view line = take(text, text.find_first_of("\r\n"));
    skip(text, "\r");
    skip(text, "\n");
    const std::string place = "line " + std::to_string(number) + ": ";
    if (line.find('\0') != std::string_view::npos) {
      refuse(place + "a zero byte; save the file as UTF-8, not UTF-16");
    }
    line = line.substr(0, line.find('#'));
    if (line.find_first_not_of(blanks) == std::string_view::npos) continue;
    if (++named > max_pes) refuse("more than " + std::to_string(max_pes) + " lines name a host");

    const auto words = split_line(line);
    if (!words) {
      refuse(place + "expected HOST, HOST:N or HOST slots=N, not '" +
             std::string(line.substr(0, 60)) + "'");
    }
    const auto [name, count] = *words;
    const std::optional<unsigned> slots = parse_count(count, 1, max_pes);
    if (!slots) {
      refuse(place + "slots must be from 1 to " + std::to_string(max_pes) + ", not '" +
             std::string(count.substr(0, 60)) + "'");
    }
    const auto [known, is_new] = places.emplace(lower_case(name), hosts.size());
    if (is_new) hosts.push_back({std::string(name)});
    unsigned& total = hosts[known->second].slots;
    total = std::min(total + *slots, std::numeric_limits<unsigned>::max() / 2);
  }
  if (hosts.empty()) refuse("names no host");
  return hosts;
}

std::vector<Host> read_host_file(const std::string& path) {
  std::string text(max_file_size + 1, '\0');
  std::ifstream file(path);
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) throw Refusal("cannot read the host file '" + path + "'");
  text.resize(static_cast<std::size_t>(file.gcount()));
  return parse_host_file(text, path);
}

bool is_this_host(const std::string& name) {
  const std::string given = lower_case(name);
  const std::string own = lower_case(host_name());
  const bool loopback =
      given.starts_with("127.") && given.find_first_not_of("0123456789.") == std::string::npos;
  return loopback || given == "localhost" || given == own || given.starts_with(own + ".") ||
         own.starts_with(given + ".") ||
         std::ranges::count(network_interfaces(), given, &Interface::address) > 0;
}

bool has_scheduler(const Environment& environment) {
  const Words signs = {"SLURM_JOB_ID",
                       "SLURM_NODELIST",
                       "PBS_NODEFILE",
                       "LSB_MCPU_HOSTS",
                       "PE_HOSTFILE",
                       "LOADL_HOSTFILE",
                       "COBALT_NODEFILE",
                       "HYDRA_HOST_FILE",
                       "OMPI_MCA_orte_default_hostfile",
                       "PRTE_MCA_prte_default_hostfile"};
  return std::ranges::any_of(signs, [&](auto& name) { return !environment.get(name).empty(); });
}

// "4(x2),1" is three nodes.
std::vector<unsigned> slurm_tasks(const Environment& environment) {
  const std::string text = environment.get("SLURM_TASKS_PER_NODE");
  std::vector<unsigned> tasks;
  for (std::string_view rest = text; !rest.empty();) {
    const std::optional<unsigned> each = parse_count(take_all_of(rest, digits), 1, max_pes);
    std::optional<unsigned> nodes = 1;
    if (skip(rest, "(x")) {
      nodes = parse_count(take_all_of(rest, digits), 1, max_pes);
      if (!skip(rest, ")")) nodes.reset();
    }
    if (!each || !nodes || tasks.size() > max_pes || !(rest.empty() || skip(rest, ","))) {
      throw Refusal("cannot understand SLURM_TASKS_PER_NODE=" + text + "; give -n");
    }
    tasks.insert(tasks.end(), *nodes, *each);
  }
  return tasks;
}

}  // namespace mpsystem::mprun
