#include "tools/mprun/options.h"

#include <unistd.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include "mpsystem/base/text.h"
#include "tools/mprun/hosts.h"
#include "tools/mprun/refusal.h"

namespace mpsystem::mprun {
namespace {

// help2man makes the man page from this.
constexpr const char* help = R"(Usage: mprun [OPTIONS] PROGRAM [ARGUMENTS...]

Runs several copies of PROGRAM as one job, and exits with the job's status.
Each copy is a process, called a PE. Press Ctrl-\ (SIGQUIT) to see what each
PE is doing; the job goes on.

Options:
  -n N               the number of PEs (default: the host file's slots, the Slurm
                     allocation's tasks, or the cores)
  --hostfile FILE    the hosts to use, one a line: [USER@]HOST, HOST:2 or HOST slots=2
  --backend NAME     hybrid (the default) or mpi; or, without MPI, local or tcp
  --launcher HOW     for tcp, what reaches each host: ssh, srun, fork or a command
                     (default: srun in a Slurm allocation, and otherwise ssh)
  --plaintext        for tcp, authenticate the links between PEs but do not encrypt them
  --survive          let the job go on when a worker dies, if the program allows it;
                     this needs the local or tcp backend, and chooses between them
  --restarts N       as --survive, and start lost workers again, N times in all
  --eden             start an Eden program: take -N4, -qp4 and -MPI@FILE from
                     +RTS ... -RTS, and use ./mpihosts if it is there
  --stats            print each PE's work and traffic at the end
  --trace FILE       write a trace that Perfetto opens
  --tag-output       start each line with its PE
  --timeout SECONDS  after so long, say what each PE is doing and end the job with status 124
  --grace SECONDS    how long a PE has between SIGTERM and SIGKILL (default: 30)
  --host-timeout SECONDS
                     count a host as lost once it has been silent for so long (default: 20)
  --wrap PE=COMMAND  run one PE, or all, under a tool, as in --wrap 2='valgrind -q'
  --mpirun OPTIONS   pass options on to mpirun, as in --mpirun '-bind-to core'
  --dry-run          print how the job would be started, and start nothing
  --version          print the version
  -h, --help         print this text

Environment:
  MPSYSTEM_MPI       whose mpirun to use: mpich, openmpi or the absolute prefix of an MPI
)";

// Last first. CLI11 has no long names with one dash, and would take the word after `--trace=`,
// so that gets a zero byte for its value.
Words for_parser(const Words& arguments) {
  Words words;
  for (const std::string& word : arguments) {
    if (word == "-np") {
      words.emplace_back("--np");
    } else if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.push_back(word + '\0');
    } else {
      words.push_back(word);
    }
  }
  std::ranges::reverse(words);
  return words;
}

Pe parse_pe_count(const std::string& text) {
  if (const auto count = parse_count(text, 1, max_pes)) return *count;
  throw Refusal("the number of PEs must be from 1 to " + std::to_string(max_pes) + ", not '" +
                text + "'");
}

Duration parse_seconds(const std::string& option, std::string_view text) {
  const double seconds = number_in<double>(text).value_or(-1);
  const bool in_range = seconds >= 0 && seconds <= 1e9;  // which NaN is not
  if (!in_range) {
    throw Refusal(option + " needs a number of seconds, or 0 for none, not '" + std::string(text) +
                  "'");
  }
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
}

// The kernel probes a quiet host at most once a second.
Duration parse_host_timeout(const std::string& text) {
  const Duration timeout = parse_seconds("--host-timeout", text);
  if (timeout == Duration::zero() || timeout >= std::chrono::seconds(2)) return timeout;
  throw Refusal("--host-timeout needs at least 2 seconds, or 0 for none, not '" + text + "'");
}

unsigned parse_restarts(const std::string& text) {
  if (const auto count = parse_count(text, 0, 1'000'000'000)) return *count;
  throw Refusal("--restarts needs a number from 0 to 1000000000, not '" + text + "'");
}

void add_tool(Options& options, const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::string which = lower_case(text.substr(0, equals));
  const std::optional<Pe> pe = which == "all" ? all_pes : parse_count(which, 1, max_pes);
  Words tool;
  if (equals != std::string::npos) tool = split_words(text.substr(equals + 1), "--wrap");
  if (!pe || tool.empty()) {
    throw Refusal("--wrap needs PE=COMMAND, where PE is a number from 1 or all, not '" + text +
                  "'");
  }
  options.tools[*pe] = tool;
}

// Removes the flags that Eden's runtime would reject. They override mprun's own options, being
// later on the line. As in GHC's runtime, nothing after --RTS or -- is a flag.
void take_eden_flags(Options& options) {
  Words kept;
  bool inside = false;
  bool past = false;
  for (const std::string& word : options.program) {
    const bool is_flag = inside && !past;
    if (is_flag && word == "-N") {
      options.pe_count.reset();
    } else if (is_flag && (word.starts_with("-N") || word.starts_with("-qp"))) {
      options.pe_count = parse_pe_count(word.substr(word[1] == 'N' ? 2 : 3));
    } else if (is_flag && word.starts_with("-MPI@")) {
      options.host_file = word.substr(5);
      if (options.host_file.empty()) throw Refusal("-MPI@ needs a host file");
    } else {
      kept.push_back(word);
      past = past || word == "--RTS" || word == "--";
      inside = word == "+RTS" || (inside && word != "-RTS");
    }
  }
  options.program = kept;
  if (options.host_file.empty() && access("mpihosts", F_OK) == 0) options.host_file = "./mpihosts";
}

}  // namespace

std::string version_line() { return "mprun (mpsystem) " MPRUN_VERSION; }

Options parse_options(const Words& arguments) {
  Options options;
  CLI::App app;
  app.prefix_command();
  app.set_help_flag("-h,--help");
  app.set_version_flag("--version", "");
  const auto valued = [&](const std::string& names, auto use) {
    const auto checked = [=](const std::string& value) {
      if (value.empty() || value.front() == '\0')
        throw Refusal(names.substr(0, names.find(',')) + " needs a value");
      use(value);
    };
    app.add_option(names)->each(checked)->take_all();
  };
  using Text = const std::string&;
  valued("-n,--np", [&](Text value) { options.pe_count = parse_pe_count(value); });
  valued("--hostfile", [&](Text value) { options.host_file = value; });
  valued("--backend", [&](Text value) { options.settings["MPSYSTEM_BACKEND"] = value; });
  valued("--trace", [&](Text value) { options.settings["MPSYSTEM_TRACE"] = value; });
  valued("--timeout", [&](Text value) { options.timeout = parse_seconds("--timeout", value); });
  valued("--grace", [&](Text value) { options.grace = parse_seconds("--grace", value); });
  valued("--host-timeout", [&](Text value) { options.host_timeout = parse_host_timeout(value); });
  valued("--wrap", [&](Text value) { add_tool(options, value); });
  valued("--mpirun", [&](Text value) {
    std::ranges::move(split_words(value, "--mpirun"), std::back_inserter(options.for_mpirun));
  });
  valued("--launcher", [&](Text value) {
    options.launcher = split_words(value, "--launcher");
    if (options.launcher.empty()) throw Refusal("--launcher needs a value");
  });
  valued("--restarts", [&](Text value) {
    options.restarts = parse_restarts(value);
    options.survive = true;
  });
  app.add_flag_callback("--survive", [&] { options.survive = true; });
  app.add_flag("--plaintext", options.plaintext);
  app.add_flag_callback("--stats", [&] { options.settings["MPSYSTEM_STATS"] = "1"; });
  app.add_flag("--eden", options.eden);
  app.add_flag("--tag-output", options.tag_output);
  app.add_flag("--dry-run", options.dry_run);

  try {
    app.parse(for_parser(arguments));
  } catch (const CLI::CallForHelp&) {
    options.answer = help;
  } catch (const CLI::CallForVersion&) {
    options.answer = version_line() + "\n";
  } catch (const CLI::ArgumentMismatch&) {
    throw Refusal(arguments.back() + " needs a value");
  } catch (const CLI::ParseError& error) {
    throw Refusal(error.what());
  }
  if (!options.answer.empty()) return options;

  Words rest = app.remaining();
  if (!rest.empty() && rest.front() == "--") {
    rest.erase(rest.begin());
  } else if (!rest.empty() && rest.front().starts_with('-')) {
    throw Refusal("unknown option '" + rest.front() +
                  "'; see --help (options for mpirun go in --mpirun '...')");
  }
  if (rest.empty()) throw Refusal("no program given; see --help");
  options.program.assign(arguments.end() - std::ssize(rest), arguments.end());
  if (options.eden) take_eden_flags(options);
  return options;
}

}  // namespace mpsystem::mprun
