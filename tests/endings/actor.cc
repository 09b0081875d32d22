// A PE that ends as it is told to. Each argument is a part: "PE STAGE DEED [NUMBER]", as in
// "2 synced quit 7"; PE 0 is every PE. A PE that is still there after its parts receives until the
// job ends, and then quits.
#include <fcntl.h>
#include <mpi.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <span>
#include <sstream>
#include <thread>

#include "mpsystem/events.h"
#include "mpsystem/services/collectives.h"

namespace mpsystem {
namespace {

MPSystem* job = nullptr;  // for the signal handler
int handler_error = 0;

void say(const std::string& line) {
  std::puts(line.c_str());
  if (std::fflush(stdout) != 0) std::abort();
}

void quit_and_exit(int /*signal*/) { _exit(job->quit(handler_error)); }

void handle(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_ERR) std::abort();
}

void suffer(int signal) {
  if (std::raise(signal) != 0) std::abort();
}

void receive_until_the_end() {
  std::vector<std::byte> storage;
  for (;;) {
    const Envelope message = job->recv_growing(storage);
    if (message.opcode != job->info().notice_opcode) continue;
    Notice notice;
    std::memcpy(&notice, storage.data(), sizeof notice);
    if (message.sender == main_pe || notice.error != 0) return;
  }
}

void quit_twice(int error) {
  const int status = job->quit(error);
  if (job->quit(error + 1) != status) std::abort();
  std::exit(status);
}

void quit_in_handler(int error) {
  handler_error = error;
  handle(SIGUSR2, quit_and_exit);
  suffer(SIGUSR2);
}

// The signal is aimed at this thread, as MPI has others.
void quit_in_handler_during_recv(int error) {
  handler_error = error;
  handle(SIGUSR2, quit_and_exit);
  std::thread([target = pthread_self()] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    pthread_kill(target, SIGUSR2);
  }).detach();
  receive_until_the_end();
}

void quit_in_child(int error) {
  for (const bool with_handlers : {true, false}) {
    const pid_t child = with_handlers ? fork() : _Fork();
    if (child == 0) {
      job->quit(error);
      with_handlers ? std::exit(0) : _exit(0);
    }
    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0) std::abort();
  }
}

// Every PE sends to every other, and checks what it gets.
void exchange(int size) {
  const auto payload_of = [size](Pe pe) {
    return std::vector<std::byte>(static_cast<std::size_t>(size), static_cast<std::byte>(pe));
  };
  for (Pe to = 1; to <= job->pe_count(); ++to) job->send(to, 1, payload_of(job->this_pe()));
  for (Pe heard = 0; heard < job->pe_count();) {
    std::vector<std::byte> storage;
    const Envelope message = job->recv_growing(storage);
    if (message.opcode != 1) continue;
    if (storage != payload_of(message.sender)) std::abort();
    ++heard;
  }
}

// Until the job ends.
void send_huge_messages(int to) {
  const std::vector<std::byte> payload(std::size_t{64} << 20);
  while (!job->probe()) job->send(static_cast<Pe>(to), 1, payload);
}

void raise_soon(int signal) {
  std::thread([signal] {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    suffer(signal);
  }).detach();
}

void quit_after_messages(int count) {
  std::vector<std::byte> storage;
  for (; count > 0; --count) job->recv_growing(storage);
  std::exit(job->quit(0));
}

// For a concurrent job.
void exit_while_threads_call(int status) {
  std::thread([] {
    for (;;) static_cast<void>(job->counters());
  }).detach();
  std::thread([] {
    try {
      receive_until_the_end();
    } catch (const Error&) {
      return;
    }
  }).detach();
  static_cast<void>(descriptor(*job));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  std::exit(status);
}

void say_hosts(int /*unused*/) {
  std::string line = job->info().shared_memory ? "shared memory; hosts" : "hosts";
  for (const std::uint32_t host : job->info().hosts) line += " " + std::to_string(host);
  say(line);
}

void cut_link() {
  const pid_t child = fork();
  if (child == 0) _exit(execlp("ip", "ip", "link", "set", "wire", "down", nullptr));
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) std::abort();
}

// Every PE adds the gather, and PE `cutter` acts in it, after the last drain.
void cut_link_in_quit(int cutter) {
  job->gather_at_quit({.produce =
                           [cutter] {
                             if (job->this_pe() == static_cast<Pe>(cutter)) cut_link();
                             return std::vector<std::byte>(1);
                           },
                       .consume = [](Pe, Bytes) {}});
}

// No thread can be given such a stack. MPI starts its own first, so start fails after joining.
void refuse_threads(int /*unused*/) {
  int level = 0;
  pthread_attr_t huge;
  const char* const backend = std::getenv("MPSYSTEM_BACKEND");
  const bool uses_mpi =
      backend == nullptr || (std::string(backend) != "local" && std::string(backend) != "tcp");
  if ((uses_mpi &&
       MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level) != MPI_SUCCESS) ||
      pthread_attr_init(&huge) != 0 ||
      pthread_attr_setstacksize(&huge, std::size_t{1} << 60) != 0 ||
      pthread_setattr_default_np(&huge) != 0) {
    std::abort();
  }
}

void abort_mpi(int error) {
  if (std::fputs("last words\n", stderr) < 0) std::abort();
  MPI_Abort(MPI_COMM_WORLD, error);
}

void print_lines(int count) {
  const std::string start = "PE " + std::to_string(job->this_pe()) + " says ";
  for (int line = 0; line < count; ++line) std::puts((start + std::to_string(line) + ".").c_str());
}

void buffer_output(int /*unused*/) {
  static std::array<char, 4096> buffer;
  if (std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size()) != 0) std::abort();
}

// A program that is told to checkpoint.
void note_signal(int signal) {
  handle(signal, [](int number) {
    if (write(STDOUT_FILENO, number == SIGUSR1 ? "USR1\n" : "USR2\n", 5) != 5) std::abort();
  });
}

// A second SIGTERM would show.
void save_on_sigterm(int seconds) {
  static std::atomic<bool> told = false;
  handle(SIGTERM, [](int) {
    if (write(STDOUT_FILENO, "TERM\n", 5) != 5) std::abort();
    told = true;
  });
  std::thread([seconds] {
    while (!told) usleep(10'000);
    std::this_thread::sleep_for(std::chrono::seconds(seconds));
    say("saved");
    _exit(0);
  }).detach();
}

void hang_at_exit(int /*unused*/) {
  if (std::atexit([] { std::this_thread::sleep_for(std::chrono::hours(1)); }) != 0) std::abort();
}

void exchange_for_ever(int /*unused*/) {
  const std::vector<std::byte> payload(10'000);
  for (std::vector<std::byte> storage;; job->recv_growing(storage))
    job->send((job->this_pe() % job->pe_count()) + 1, 1, payload);
}

void become_user(int user) {
  if (setuid(static_cast<uid_t>(user)) != 0) std::abort();
}

// Three messages, of which the last is too large to leave.
void send_some(int to) {
  for (const std::size_t size : {10UL, 5'000UL, 100UL << 20}) {
    if (!job->try_send(static_cast<Pe>(to), 1, std::vector<std::byte>(size))) std::abort();
  }
}

void await_file(int /*unused*/) {
  while (access(std::getenv("FLAG"), F_OK) != 0) usleep(10'000);
}

void hold_files(int count) {
  for (; count > 0; --count) {
    if (open("/dev/null", O_RDONLY) < 0) std::abort();
  }
}

// With SERVICES set.
void broadcast_in_group(int root) {
  const Group group(static_cast<Dispatcher&>(*job), std::vector<Pe>{1, 2}, 7);
  int value = 0;
  broadcast(group, value, static_cast<Pe>(root));
}

void run_next_job(int /*unused*/) {
  const Pe before = job->this_pe();
  if (job->quit_together() != 0) std::abort();
  const std::unique_ptr<MPSystem> next = create();
  next->start();
  next->sync();
  if (next->this_pe() == main_pe) say("its main PE was PE " + std::to_string(before));
  std::exit(next->quit_together());
}

void perform(const std::string& deed, int number) {
  const std::map<std::string, std::function<void(int)>> deeds = {
      {"quit", [](int error) { std::exit(job->quit(error)); }},
      {"quit_together", [](int) { std::exit(job->quit_together()); }},
      {"quit_twice", quit_twice},
      {"quit_in_handler", quit_in_handler},
      {"quit_in_handler_during_recv", quit_in_handler_during_recv},
      {"quit_in_child", quit_in_child},
      {"exit", [](int status) { std::exit(status); }},
      {"_exit", [](int status) { _exit(status); }},
      {"throw", [](int) { throw std::runtime_error("thrown on purpose"); }},
      {"exit_while_threads_call", exit_while_threads_call},
      {"raise", suffer},
      {"raise_soon", raise_soon},
      {"send_huge_messages", send_huge_messages},
      {"quit_after_messages", quit_after_messages},
      {"ignore", [](int signal) { handle(signal, SIG_IGN); }},
      {"sleep", [](int) { std::this_thread::sleep_for(std::chrono::hours(1)); }},
      {"refuse_threads", refuse_threads},
      {"say_ready", [](int) { say("ready"); }},
      {"say_pid", [](int) { say("pid " + std::to_string(getpid())); }},
      {"stop_being_dumpable", [](int) { prctl(PR_SET_DUMPABLE, 0); }},
      {"kill_parent", [](int) { kill(getppid(), SIGKILL); }},
      {"abort_mpi", abort_mpi},
      {"print_lines", print_lines},
      {"buffer_output", buffer_output},
      {"note_signal", note_signal},
      {"save_on_sigterm", save_on_sigterm},
      {"hang_at_exit", hang_at_exit},
      {"exchange_for_ever", exchange_for_ever},
      {"become_user", become_user},
      {"send_some", send_some},
      {"await_file", await_file},
      {"hold_files", hold_files},
      {"broadcast_in_group", broadcast_in_group},
      {"run_next_job", run_next_job},
      {"say_hosts", say_hosts},
      {"exchange", exchange},
      {"cut_link", [](int) { cut_link(); }},
      {"cut_link_in_quit", cut_link_in_quit},
  };
  deeds.at(deed)(number);
}

// Before start, only the launcher knows which PE this is.
Pe pe_by_launcher() {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (rank == nullptr) rank = std::getenv("PMI_RANK");
  return rank == nullptr ? main_pe : static_cast<Pe>(std::stoul(rank)) + 1;
}

// Returns the status if a part says to return from main.
std::optional<int> play(std::span<char*> parts, Pe this_pe, const std::string& now) {
  for (const char* part : parts) {
    Pe pe = 0;
    std::string stage;
    std::string deed;
    int number = 0;
    std::istringstream(part) >> pe >> stage >> deed >> number;
    if ((pe != 0 && pe != this_pe) || stage != now) continue;
    if (deed == "return") return number;
    perform(deed, number);
  }
  return std::nullopt;
}

int act(std::span<char*> parts) {
  const rlimit no_core{};
  if (setrlimit(RLIMIT_CORE, &no_core) != 0) std::abort();
  std::unique_ptr<MPSystem> system = create();
  if (std::getenv("CONCURRENT") != nullptr) system = concurrent(std::move(system));
  if (std::getenv("SERVICES") != nullptr) system = std::make_unique<Dispatcher>(std::move(system));
  job = system.get();
  if (const auto status = play(parts, pe_by_launcher(), "created")) return *status;
  job->start();
  const Pe pe = job->this_pe();
  if (const auto status = play(parts, pe, "started")) return *status;
  job->sync();
  if (const auto status = play(parts, pe, "synced")) return *status;
  receive_until_the_end();
  if (const auto status = play(parts, pe, "told")) return *status;
  const int status = job->quit(0);
  return play(parts, pe, "done").value_or(status);
}

}  // namespace
}  // namespace mpsystem

// With LONE_RANKS, it plays an MPI that finds no two ranks on one host.
int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
  if (std::getenv("LONE_RANKS") != nullptr) return MPI_Comm_dup(MPI_COMM_SELF, newcomm);
  return PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
}

int main(int argc, char** argv) {
  try {
    return mpsystem::act(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  } catch (const mpsystem::Error& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));  // the status says enough
    return 1;
  }
}
