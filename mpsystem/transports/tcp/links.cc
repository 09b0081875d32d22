#include "mpsystem/transports/tcp/links.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "mpsystem/base/causes.h"
#include "mpsystem/os/tcp.h"

namespace mpsystem::tcp {
namespace {

// More would only leave the cache before it is sent.
constexpr int most_unsent_in_kernel = 128 << 10;

}  // namespace

Links::Links(os::FileDescriptor listener, Directory directory, const Overseer& overseer,
             const os::Epoll& epoll, Port& port)
    : port_(port),
      epoll_(epoll),
      overseer_(overseer),
      self_(directory.self),
      windows_(windows_for(static_cast<Pe>(directory.pes.size()))),
      all_(Line::end_of_indexes(directory.pes.size())),
      standings_(standings_in(directory)),
      switchboard_(std::move(listener), std::move(directory), overseer) {
  epoll.add(switchboard_.bell().get(), EPOLLIN, switchboard_id);
}

std::vector<Standing> Links::standings_in(const Directory& directory) {
  std::vector<Standing> standings;
  standings.reserve(directory.pes.size());
  for (const Directory::Entry& entry : directory.pes) standings.push_back(entry.standing);
  return standings;
}

Links::~Links() {
  epoll_.remove(switchboard_.bell().get());
  for (const auto& link : all_) {
    if (link && link->is_watched) epoll_.remove(link->stream->socket().get());
  }
}

// A worker's quit needs both links to the main PE, and may find no descriptor free. So the one that
// sync needs is made only after the other.
Link& Links::begin(Line line) {
  if (line != Line{main_pe, Lane::system} || to({main_pe, Lane::data}).stream) {
    switchboard_.dial(line);  // which ignores one that the peer has made
  }
  return add(line);
}

Link& Links::add(Line line) {
  auto link = with_memory(self_, Inflow::scratch_size, [&] {
    return std::make_unique<Link>(port_, self_, line, windows_[line.lane]);
  });
  if (const Link* const system = find({line.peer, Lane::system})) {
    link->in.note_system_arrivals(system->in.arrivals());
  }
  return *(all_[line.index()] = std::move(link));
}

void Links::collect() {
  switchboard_.collect([this](Switchboard::Made& made) {
    if (standings_[made.line.peer - 1].has_outlived(made.incarnation)) {
      if (made.stream) made.stream->hang_up();
      return;
    }
    if (find(made.line) == nullptr) add(made.line);
    Link& link = *find(made.line);
    if (made.stream) link.stream = std::move(made.stream);  // or this is a second try

    link.out.connect(*link.stream);
    os::set_option(link.stream->socket(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, most_unsent_in_kernel);
    watch(link, true);
  });
  const Link* const data = find({main_pe, Lane::data});
  const Link* const system = find({main_pe, Lane::system});
  if (data != nullptr && data->stream && system != nullptr && !system->stream) {
    switchboard_.dial(system->line);  // as begin has left it
  }
}

void Links::watch(Link& link, bool watched) const {
  if (link.is_watched == watched || (watched && link.is_lost)) return;
  const int socket = link.stream->socket().get();
  watched ? epoll_.add(socket, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, link.line.index())
          : epoll_.remove(socket);
  link.is_watched = watched;
}

void Links::note_change(const Life& life) {
  standings_[life.pe - 1] = life;
  for (const Lane lane : all_lanes) {
    const std::unique_ptr<Link> link = std::move(all_[Line{life.pe, lane}.index()]);
    if (!link || !link->stream) continue;
    watch(*link, false);
    link->stream->hang_up();
  }
  switchboard_.note_change(life);
}

void Links::lose(Link& link) const {
  link.is_lost = true;
  watch(link, false);
  const std::string& failure = link.stream->failure();
  if (expects_closing_ && failure == Stream::closed && link.out.is_flushed()) return;
  overseer_.note_failure(link.line.peer, standings_[link.line.peer - 1].incarnation, failure);
}

void Links::survey(Survey& into) const {
  for (const auto& link : all_) {
    if (!link) continue;
    link->in.survey(into);
    if (const std::size_t bytes = link->out.unsent_bytes()) into.unsent[link->line.peer] += bytes;
  }
}

}  // namespace mpsystem::tcp
