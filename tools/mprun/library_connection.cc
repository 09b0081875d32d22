#include "tools/mprun/library_connection.h"

#include <poll.h>
#include <sys/syscall.h>
#include <algorithm>

namespace mpsystem::mprun {
namespace {

constexpr Duration time_to_answer = 1500ms;
// A PE that is nearly through quit may yet finish it, so it is asked more than once.
constexpr Duration quit_check_interval = 250ms;
constexpr int answers_before_stuck = 3;
// For a PE that has dropped out of a job that survives to exit by itself, with a status of its own.
constexpr Duration time_to_exit = 500ms;

}  // namespace

LibraryConnection::LibraryConnection(EventLoop& loop, Connection& mprun, int rank,
                                     const Launch& launch, const os::FileDescriptor& host_memory,
                                     std::function<void(int)> on_stuck)
    : loop_(loop),
      mprun_(mprun),
      place_(std::to_string(rank) + " " + std::to_string(launch.pe_count) + " " +
             std::to_string(launch.main_rank)),
      reports_watch_(loop, reports_.reader, EPOLLIN, [this] { read_reports(); }),
      listener_(os::listen_on(socket_name_, launcher::socket_type)),
      listener_watch_(loop, listener_, EPOLLIN, [this] { accept_clients(); }),
      offers_survival_(launch.offers_survival),
      is_worker_(launch.pe != main_pe),
      phase_began_(loop.now()),
      answer_timer_(loop, [this] { answer(no_answer); }),
      on_stuck_(std::move(on_stuck)),
      quit_timeout_(launch.quit_timeout),
      exit_timer_(loop, [this] { check_exit(); }),
      quit_timer_(loop, [this] { abandon_quit(); }),
      dropout_timer_(loop, [this] { check_dropout(); }) {
  make_nonblocking(reports_.reader);
  if (launch.seat.empty()) return;
  exchange_.emplace(loop, mprun, launch.seat, host_memory, [this] { expect_exit(); });
}

void LibraryConnection::finish() {
  if (exchange_) exchange_->finish();
  enlisted_watch_.reset();
  dropout_timer_.cancel();
}

// A script may run several programs. If the first is still enlisted, it has died, and so has this
// life.
void LibraryConnection::answer_on_survival(const Client& client) {
  if (is_enlisted_ && is_worker_) return on_stuck_(0);
  if (offers_survival_ && phase_ == Phase::outside)
    launcher::send(client.socket, launcher::verb::survive);
}

// A script may outlast it, and a child that it has forked keeps its sockets open.
void LibraryConnection::watch_enlisted_process() {
  enlisted_watch_.reset();
  enlisted_process_ = os::FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, reporter_, 0)));
  if (!enlisted_process_) return errno == ESRCH ? expect_exit() : void();
  enlisted_watch_.emplace(loop_, enlisted_process_, EPOLLIN, [this] {
    expect_exit();
    enlisted_watch_.reset();
  });
}

void LibraryConnection::expect_exit() {
  if (is_worker_) dropout_timer_.start(time_to_exit);
}

// The others wait for it until it is lost.
void LibraryConnection::check_dropout() {
  catch_up();
  if (is_enlisted_) on_stuck_(0);
}

void LibraryConnection::add_variables(Environment& environment) const {
  environment[launcher::report_variable] = reports_.writer.path();
  environment[launcher::socket_variable] = socket_name_;
}

void LibraryConnection::catch_up() {
  read_reports();
  accept_clients();
  for (auto client = clients_.begin(); client != clients_.end();) serve(client++);
}

// Each line is one write, so none is ever split.
void LibraryConnection::read_reports() {
  const std::string text = read_some(reports_.reader).value_or("");
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    note_report(line);
  }
}

void LibraryConnection::note_report(std::string_view line) {
  if (line != launcher::joined && line != launcher::enlisted && line != launcher::left) return;
  phase_ = line == launcher::left ? Phase::left : Phase::joined;
  is_enlisted_ = line == launcher::enlisted;
  phase_began_ = loop_.now();
  if (is_enlisted_) watch_enlisted_process();
  if (phase_ == Phase::joined) mprun_.send(Message(Kind::joined, is_enlisted_));
}

void LibraryConnection::accept_clients() {
  while (os::FileDescriptor socket = os::accept_from(listener_)) {
    if (!os::peer_is_family(socket)) continue;
    const auto client = clients_.emplace(clients_.end());
    client->process = os::peer_of(socket).pid;
    client->socket = std::move(socket);
    // Each report has a connection of its own, and they must be taken in order.
    client->watch.emplace(loop_, client->socket, EPOLLIN, [this] { catch_up(); });
  }
}

void LibraryConnection::serve(std::list<Client>::iterator client) {
  pollfd ready{client->socket.get(), POLLIN, 0};
  if (poll(&ready, 1, 0) <= 0) return;
  const launcher::Packet packet = launcher::receive(client->socket);
  if (client->purpose.empty()) client->purpose = packet.verb;
  if (packet.verb.empty()) {
    clients_.erase(client);
  } else if (packet.verb == launcher::verb::report) {
    reporter_ = client->process;
    note_report(packet.rest);
  } else if (packet.verb == launcher::verb::join) {
    mprun_.send(Message(Kind::memory_wanted));
  } else if (packet.verb == launcher::verb::survive) {
    answer_on_survival(*client);
    clients_.erase(client);
  } else if (packet.verb == launcher::verb::exchange) {
    client->watch.reset();
    if (exchange_) exchange_->adopt(std::move(client->socket));
    clients_.erase(client);
  } else if (packet.verb == launcher::verb::log && packet.file) {
    log_ = observe::Log::open(packet.file);
  } else if (packet.verb == launcher::verb::status) {
    answer(packet.rest);
    if (quit_abandoned_ && packet.rest.starts_with(launcher::in_quit) &&
        ++client->answers_in_quit == answers_before_stuck) {
      on_stuck_(0);
    }
  } else if (packet.verb == launcher::verb::failed) {
    note_failed_quit(*client, packet.rest);
  } else if (packet.verb == launcher::verb::monitor) {
    exit_timer_.cancel();  // it has gone on to another job
  }
}

void LibraryConnection::note_failed_quit(const Client& monitor, const std::string& status) {
  failed_process_ = monitor.process;
  failed_status_ = static_cast<int>(parse_count(status, 1, 255).value_or(1));
  if (quit_timeout_ != 0s) exit_timer_.start(quit_timeout_);
}

// A job that is only a part of an MPI program never reports that it has left. A script may go on
// after the program, and a debugger may hold it.
void LibraryConnection::check_exit() {
  if (phase_ != Phase::left || !is_alive(failed_process_)) return;
  stat_field(failed_process_, 3) == "t" ? exit_timer_.start(quit_timeout_)
                                        : on_stuck_(failed_status_);
}

void LibraryConnection::abandon_quit() {
  quit_abandoned_ = true;
  if (const Client* const monitor = find(launcher::verb::monitor)) {
    launcher::send(monitor->socket, launcher::verb::status);
  } else if (phase_ == Phase::joined && is_alive(reporter_) &&
             ++checks_in_start_ > answers_before_stuck) {
    on_stuck_(0);
  }
  quit_timer_.start(quit_check_interval);
}

const LibraryConnection::Client* LibraryConnection::find(std::string_view purpose) const {
  const auto found = std::ranges::find(clients_, purpose, &Client::purpose);
  return found == clients_.end() ? nullptr : &*found;
}

pid_t LibraryConnection::process() const {
  const Client* const monitor = find(launcher::verb::monitor);
  return monitor == nullptr ? 0 : monitor->process;
}

void LibraryConnection::pass_memory(const os::FileDescriptor& file) {
  const auto client = std::ranges::find(clients_, launcher::verb::join, &Client::purpose);
  if (client == clients_.end()) return;
  launcher::send(client->socket, launcher::verb::join, place_, file.get());
  clients_.erase(client);
}

void LibraryConnection::extend_deadline(Duration by) {
  exit_timer_.postpone(by);
  for (const Client& client : clients_) {
    if (client.purpose != launcher::verb::monitor) continue;
    launcher::send(client.socket, launcher::verb::extend, std::to_string(by.count()));
  }
}

void LibraryConnection::ask_status(std::function<void(const std::string&)> on_answer) {
  catch_up();
  on_answer_ = std::move(on_answer);
  if (const Client* const monitor = find(launcher::verb::monitor)) {
    launcher::send(monitor->socket, launcher::verb::status);
    return answer_timer_.start(time_to_answer);
  }
  const std::string lasting = " for " + launcher::in_seconds(loop_.now() - phase_began_);
  if (phase_ == Phase::outside) return answer("computing" + lasting + ", outside any job");
  answer(phase_ == Phase::joined ? "in start" + lasting : "computing" + lasting + ", since quit");
}

void LibraryConnection::answer(const std::string& text) {
  answer_timer_.cancel();
  if (on_answer_) std::exchange(on_answer_, nullptr)(text);
}

}  // namespace mpsystem::mprun
