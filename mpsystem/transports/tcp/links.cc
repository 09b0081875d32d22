#include "mpsystem/transports/tcp/links.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "mpsystem/os/tcp.h"

namespace mpsystem::tcp {
namespace {

// Beyond what is on the wire, a system message finds about this much ahead of it in the socket.
constexpr int most_unsent_in_kernel = 128 << 10;

}  // namespace

Links::Links(os::FileDescriptor listener, Directory directory, const Overseer& overseer,
             const os::Epoll& epoll, Port& port)
    : port_(port),
      epoll_(epoll),
      overseer_(overseer),
      self_(directory.self),
      windows_(windows_for(static_cast<Pe>(directory.pes.size()))),
      by_pe_(directory.pes.size() + 1),
      switchboard_(std::move(listener), std::move(directory), overseer) {
  epoll.add(switchboard_.bell().get(), EPOLLIN, switchboard_id);
}

Links::~Links() {
  epoll_.remove(switchboard_.bell().get());
  for (const auto& link : by_pe_) {
    if (link && link->is_watched) epoll_.remove(link->stream->socket().get());
  }
}

Link& Links::begin(Pe peer) {
  switchboard_.dial(peer);  // which ignores a peer that has called
  by_pe_[peer] = std::make_unique<Link>(port_, self_, peer, windows_);
  return *by_pe_[peer];
}

void Links::collect() {
  for (Switchboard::Made& made : switchboard_.collect()) {
    Link& link = to(made.peer);
    link.stream = std::move(made.stream);
    link.out.connect(*link.stream);
    os::set_option(link.stream->socket(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, most_unsent_in_kernel);
    watch(link, true);
  }
}

void Links::watch(Link& link, bool watched) const {
  if (link.is_watched == watched || (watched && link.is_lost)) return;
  const int socket = link.stream->socket().get();
  watched ? epoll_.add(socket, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, link.peer)
          : epoll_.remove(socket);
  link.is_watched = watched;
}

void Links::lose(Link& link) {
  link.is_lost = true;
  watch(link, false);
  if (!expects_closing_) overseer_.note_failure(link.peer, link.stream->failure());
}

void Links::survey(Survey& into) const {
  for (const auto& link : by_pe_) {
    if (!link) continue;
    link->in.survey(into);
    if (const std::size_t bytes = link->out.unsent_bytes()) into.unsent[link->peer] += bytes;
  }
}

}  // namespace mpsystem::tcp
