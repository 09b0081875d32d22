// Stands in for somebody who has learnt what any user can: a socket's name, or mprun's contact.
// Usage: stranger USER_ID ROLE NAME_OR_CONTACT. It says whether the other end told it anything.
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>

#include "mpsystem/launcher/protocol.h"
#include "tools/mprun/rendezvous.h"

namespace mpsystem::mprun {
namespace {

void say(const char* line) {
  if (std::puts(line) < 0 || std::fflush(stdout) != 0) std::abort();
}

void await(const os::FileDescriptor& file) {
  pollfd ready{file.get(), POLLIN, 0};
  os::checked(poll(&ready, 1, -1), "poll");
}

// It says "called" once its hello has gone, and ends when the other end speaks or hangs up.
void pose_as_agent(Link link) {
  block_signals({SIGPIPE});
  EventLoop loop;
  bool told = false;
  Connection mprun(loop, std::move(link), {[&](Kind, Message&) { told = true; }, [](int) {}});
  mprun.send(Message(Kind::hello, Hello{0, "stranger"}));
  loop.run_until([&] { return mprun.flushed(); });
  say("called");
  loop.run_until([&] { return told || !mprun.is_open(); });
  say(told ? "was told" : "heard nothing");
}

void call_mprun(const std::string& contact) {
  os::FileDescriptor socket = os::connect_to(Contact::parse(contact).name, SOCK_STREAM);
  if (!socket) std::abort();
  pose_as_agent({std::move(socket)});
}

void call_mprun_by_tls(const std::string& text) {
  const Contact contact = Contact::parse(text);
  Link link{os::begin_to_connect(contact.addresses.at(0), contact.port, {})};
  Tls& tls = link.tls.emplace(Identity(), link.socket, Tls::Role::client);
  while (tls.shake_hands() < 0 && errno == EAGAIN) usleep(1000);
  if (tls.peer() != contact.fingerprint) std::abort();
  pose_as_agent(std::move(link));
}

void listen_at(const std::string& name, int type) {
  const os::FileDescriptor listener = os::listen_on(name, type);
  say("listening");
  await(listener);
  char first = 0;
  say(read(os::accept_from(listener).get(), &first, 1) > 0 ? "was told" : "heard nothing");
}

void call_agent(const std::string& name) {
  const os::FileDescriptor socket = os::connect_to(name, launcher::socket_type);
  if (!socket) std::abort();
  launcher::send(socket, launcher::verb::join);
  say(launcher::receive(socket).verb.empty() ? "heard nothing" : "was told");
}

}  // namespace
}  // namespace mpsystem::mprun

int main(int argc, char** argv) try {
  using namespace mpsystem::mprun;
  using Text = const std::string&;
  const Words words(argv + 1, argv + argc);
  const std::map<std::string, std::function<void(Text)>> roles = {
      {"nothing", [](Text) {}},
      {"call_mprun", call_mprun},
      {"call_mprun_by_tls", call_mprun_by_tls},
      {"call_agent", call_agent},
      {"listen_as_mprun", [](Text name) { listen_at(name, SOCK_STREAM); }},
      {"listen_as_agent", [](Text name) { listen_at(name, mpsystem::launcher::socket_type); }},
  };
  mpsystem::os::checked(setuid(static_cast<uid_t>(std::stoul(words.at(0)))), "setuid");
  roles.at(words.at(1))(words.at(2));
  return 0;
} catch (const std::exception& failure) {
  static_cast<void>(std::fprintf(stderr, "%s\n", failure.what()));  // the status says enough
  return 1;
}
