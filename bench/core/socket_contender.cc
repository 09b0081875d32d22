// The floor between hosts: two processes on a core each, and one TCP connection over loopback with
// no header and no promise. It spins, unless BLOCKING is set.
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>

#include "bench/core/contender.h"
#include "mpsystem/os/tcp.h"

namespace bench {
namespace {

namespace os = mpsystem::os;

struct End {
  os::FileDescriptor socket;
  int flags = std::getenv("BLOCKING") == nullptr ? MSG_DONTWAIT : 0;
  pid_t child = 0;
};

End& own_end() {
  static End end;
  return end;
}

// An empty message takes one byte.
template <typename Call>
void transfer(Payload payload, Call call) {
  std::array<std::uint8_t, 1> token{};
  for (Payload rest = payload.empty() ? token : payload; !rest.empty();) {
    const ssize_t count = call(own_end().socket.get(), rest.data(), rest.size(), own_end().flags);
    if (count == 0 || (count < 0 && errno != EAGAIN)) os::throw_errno("the connection");
    if (count > 0) rest = rest.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace

Place start(int /*argc*/, char** /*argv*/) {
  const os::FileDescriptor listener = os::listen_by_tcp("127.0.0.1", {});
  os::FileDescriptor caller = os::begin_to_connect("127.0.0.1", os::port_of(listener), {});
  pollfd call{listener.get(), POLLIN, 0};
  os::checked(poll(&call, 1, -1), "poll");
  os::FileDescriptor called = os::accept_by_tcp(listener, {});

  End& end = own_end();
  end.child = os::checked(fork(), "fork");
  const unsigned pe = end.child != 0 ? 1 : 2;
  end.socket = std::move(pe == 1 ? caller : called);
  os::checked(fcntl(end.socket.get(), F_SETFL, 0), "fcntl");
  cpu_set_t core{};
  CPU_SET(pe - 1, &core);
  os::checked(sched_setaffinity(0, sizeof core, &core), "sched_setaffinity");
  return {pe, 2};
}

void finish() {
  if (own_end().child != 0) os::checked(waitpid(own_end().child, nullptr, 0), "waitpid");
}

void send(unsigned /*to*/, Payload payload) { transfer(payload, ::send); }
void receive(unsigned /*from*/, Payload into) { transfer(into, ::recv); }
void receive_idly(unsigned from, Payload into) { receive(from, into); }

bool probe() {
  pollfd source{own_end().socket.get(), POLLIN, 0};
  return os::checked(poll(&source, 1, 0), "poll") > 0;
}

void send_stream(unsigned to, Payload payload, long count) {
  for (; count > 0; --count) send(to, payload);
}

void receive_stream(unsigned from, Payload into, long count) {
  for (; count > 0; --count) receive(from, into);
}

}  // namespace bench
