#include "tools/mprun/mpirun_options.h"

#include <deque>
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

// The options go by, and those that are not dropped are kept in `rest`.
class Walk {
 public:
  Walk(const Words& words, Words& rest) : words_(words.begin(), words.end()), rest_(rest) {}

  // The next word as an option's name, without dashes or =VALUE. Empty if it is no option.
  std::optional<std::string> next() {
    if (words_.empty()) return std::nullopt;
    start_ = rest_.size();
    const std::string word = take();
    const std::size_t name = word.find_first_not_of('-');
    const std::size_t equals = word.find('=');
    attached_.reset();
    if (name == 0 || name == std::string::npos) return "";
    if (equals != std::string::npos) attached_ = word.substr(equals + 1);
    return word.substr(name, equals - name);
  }

  std::string value() {
    if (attached_) return *std::exchange(attached_, std::nullopt);
    if (words_.empty()) throw Refusal("--mpirun: " + rest_[start_] + " needs a value");
    return take();
  }

  // The option, with the values that have been read.
  void drop() { rest_.resize(start_); }

 private:
  std::string take() {
    rest_.push_back(std::move(words_.front()));
    words_.pop_front();
    return rest_.back();
  }

  std::deque<std::string> words_;
  Words& rest_;
  std::size_t start_ = 0;
  std::optional<std::string> attached_;
};

// A range of one port is left to mpirun, which cannot do without it.
os::PortRange parse_ports(const std::string& text, char separator) {
  const Words ends = split_at(text, separator);
  if (ends.size() != 2) return {};
  const os::PortRange range{parse_count(ends[0], 0, 65535).value_or(0),
                            parse_count(ends[1], 0, 65535).value_or(0)};
  return range.first < range.last ? range : os::PortRange{};
}

// In MPICH's order of preference.
os::PortRange mpich_ports(const Environment& environment) {
  return parse_ports(
      environment.first_of({"MPIR_CVAR_CH3_PORT_RANGE", "MPIR_PARAM_CH3_PORT_RANGE",
                            "MPICH_CH3_PORT_RANGE", "MPIR_CVAR_PORTRANGE", "MPIR_CVAR_PORT_RANGE",
                            "MPIR_PARAM_PORTRANGE", "MPIR_PARAM_PORT_RANGE", "MPICH_PORTRANGE",
                            "MPICH_PORT_RANGE", "MPIEXEC_PORTRANGE", "MPIEXEC_PORT_RANGE"}),
      ':');
}

void choose_launcher(MpirunOptions& options, const Plan& plan, std::string kind,
                     const std::string& program) {
  if (kind.empty() && (plan.hides_slurm || !has_scheduler(plan.environment))) kind = "ssh";
  if (kind.empty() && plan.environment.contains("SLURM_NODELIST")) kind = "slurm";
  if (kind == "ssh" || kind == "rsh") options.remote_shell = program.empty() ? kind : program;
  if (kind == "slurm") options.srun = program.empty() ? "srun" : program;
  if (options.remote_shell.empty() && options.srun.empty() && !program.empty())
    options.rest.insert(options.rest.end(), {"-launcher-exec", program});
}

MpirunOptions read_for_mpich(const Plan& plan) {
  const Environment& environment = plan.environment;
  MpirunOptions options;
  std::string interface = environment.get("HYDRA_IFACE");
  std::string launcher = environment.first_of({"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP"});
  std::string program = environment.first_of({"HYDRA_LAUNCHER_EXEC", "HYDRA_BOOTSTRAP_EXEC"});
  if (environment.contains("HYDRA_ENV") && environment.get("HYDRA_ENV") != "all")
    options.inherited = Words{};
  // An -env option outranks a -genv option, wherever it stands.
  Environment local_variables;
  bool has_local_choice = false;
  Walk walk(plan.options.for_mpirun, options.rest);
  while (const std::optional<std::string> name = walk.next()) {
    const bool is_local = !name->starts_with('g');
    if (matches_any(*name, {"genv", "env"})) {
      std::string setting = walk.value();
      if (setting.find('=') == std::string::npos) setting += "=" + walk.value();
      (is_local ? local_variables : options.variables).set_all(Environment::of({setting}));
      walk.drop();
    } else if (matches_any(*name, {"genv*", "env*"}) && (is_local || !has_local_choice)) {
      has_local_choice = is_local;
      options.inherited = name->ends_with("list") ? split_at(walk.value(), ',') : Words{};
      if (name->ends_with("all")) options.inherited.reset();
    } else if (*name == "wdir") {
      options.directory = walk.value();
      walk.drop();
    } else if (matches_any(*name, {"launcher-exec", "bootstrap-exec"})) {
      program = walk.value();
      walk.drop();
    } else if (matches_any(*name, {"launcher", "bootstrap"})) {
      launcher = walk.value();
    } else if (*name == "iface") {
      interface = walk.value();
    }
  }
  options.variables.set_all(local_variables);
  options.interfaces = split_at(interface, ',');
  options.ports = mpich_ports(environment);
  choose_launcher(options, plan, launcher, program);
  return options;
}

// NAME=VALUE, NAME or PREFIX*. Returns whether it sets anything.
bool export_variable(Environment& into, const std::string& request, const Environment& from) {
  Environment found = Environment::of({request});
  for (const auto& variable : from) {
    if (matches_any(variable.first, {request})) found.insert(variable);
  }
  into.set_all(found);
  return !found.empty();
}

MpirunOptions read_for_open_mpi(const Plan& plan) {
  MpirunOptions options;
  Environment parameters = plan.environment;
  const auto parameter = [&](const std::string& name) {
    return parameters.first_of({"OMPI_MCA_" + name, "PRTE_MCA_" + name});
  };
  Walk walk(plan.options.for_mpirun, options.rest);
  while (const std::optional<std::string> name = walk.next()) {
    if (*name == "x") {
      // mpirun warns of one that is not set.
      if (export_variable(options.variables, walk.value(), plan.environment)) walk.drop();
    } else if (matches_any(*name, {"wdir", "wd"})) {
      options.directory = walk.value();
      walk.drop();
    } else if (name->ends_with("mca")) {
      const std::string variable = "OMPI_MCA_" + walk.value();
      parameters[variable] = walk.value();
      if (variable == variable_list_name) walk.drop();
    }
  }
  const std::string list = parameters.get(variable_list_name);
  options.has_variable_list = !list.empty();
  const char separator = (parameter("mca_base_env_list_delimiter") + ";").front();
  for (const std::string& request : split_at(list, separator))
    export_variable(options.variables, request, plan.environment);
  options.interfaces = split_at(parameter("oob_tcp_if_include"), ',');
  options.ports = parse_ports(parameter("oob_tcp_dynamic_ipv4_ports"), '-');
  if (options.ports.last == 0) options.ports = mpich_ports(plan.environment);
  return options;
}

}  // namespace

MpirunOptions read_mpirun_options(bool is_open_mpi, const Plan& plan) {
  return is_open_mpi ? read_for_open_mpi(plan) : read_for_mpich(plan);
}

}  // namespace mpsystem::mprun
