#include "tools/mprun/exchange_relay.h"

#include <poll.h>
#include "tools/mprun/process.h"

namespace mpsystem::mprun {
namespace {

bool has_event(const os::FileDescriptor& socket, short event) {
  pollfd ready{socket.get(), event, 0};
  return poll(&ready, 1, 0) > 0;
}

}  // namespace

ExchangeRelay::ExchangeRelay(EventLoop& loop, Connection& mprun, std::string seat,
                             const os::FileDescriptor& host_memory,
                             std::function<void()> on_hang_up)
    : loop_(loop),
      mprun_(mprun),
      seat_(std::move(seat)),
      host_memory_(host_memory),
      on_hang_up_(std::move(on_hang_up)),
      host_timeout_(launcher::Seat::parse(seat_).host_timeout) {}

void ExchangeRelay::adopt(os::FileDescriptor socket) {
  raise_limit_on_files();
  const std::size_t number = jobs_begun_++;
  Job& job = jobs_[number];
  job.socket = std::move(socket);
  job.watch.emplace(loop_, job.socket, EPOLLIN, [this, number] { serve(number); });
  launcher::send(job.socket, launcher::verb::exchange, seat_, host_memory_.get());
  flush(job);
}

void ExchangeRelay::finish() {
  for (std::size_t number = 0; number < jobs_begun_; ++number) {
    while (jobs_.contains(number) && has_event(jobs_.at(number).socket, POLLIN)) serve(number);
  }
  jobs_.clear();
}

void ExchangeRelay::deliver(std::size_t job, int writer, const std::string& piece) {
  if (job < jobs_begun_ && !jobs_.contains(job)) return;
  jobs_[job].unsent.push_back(
      launcher::text_of(launcher::verb::value, launcher::numbered(writer, piece)));
  flush(jobs_[job]);
}

void ExchangeRelay::flush(Job& job) {
  if (!job.socket) return;
  for (; !job.unsent.empty(); job.unsent.pop_front()) {
    if (os::send_with(job.socket, job.unsent.front(), -1, MSG_DONTWAIT) < 0 && errno == EAGAIN)
      break;
  }
  job.watch->await(job.unsent.empty() ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

void ExchangeRelay::serve(std::size_t number) {
  Job& job = jobs_.at(number);
  flush(job);
  if (!has_event(job.socket, POLLIN)) return;
  launcher::Packet packet = launcher::receive(job.socket);
  const auto [other, rest] = launcher::split_number(packet.rest);
  if (packet.verb.empty()) {
    jobs_.erase(number);
    on_hang_up_();
  } else if (packet.verb == launcher::verb::value) {
    mprun_.send(Message(Kind::value, number, other, std::string(rest)));
  } else if (packet.verb == launcher::verb::broken) {
    const auto [incarnation, cause] = launcher::split_number(rest);
    mprun_.send(Message(Kind::broken_link, other, incarnation, std::string(cause)));
  } else if (packet.verb == launcher::verb::link && packet.file) {
    add_link(job, {other, launcher::split_number(rest).first, std::move(packet.file)});
  }
}

void ExchangeRelay::add_link(Job& job, PeersLink link) {
  std::erase_if(job.links, [&](const PeersLink& old) {
    return old.peer == link.peer && old.incarnation != link.incarnation;
  });
  job.links.push_back(std::move(link));
  if (ticker_) return;
  ticker_.emplace(loop_, host_timeout_ / os::Silence::checks_per_timeout,
                  [this] { check_for_silence(); });
}

// One that has been closed is the PE's to judge, as only that knows whether the job is ending.
void ExchangeRelay::check_for_silence() {
  for (auto& [number, job] : jobs_) {
    for (PeersLink& link : job.links) {
      if (!link.socket || !link.silence.check(link.socket)) continue;
      if (!has_event(link.socket, POLLRDHUP))
        mprun_.send(Message(
            Kind::broken_link, link.peer, link.incarnation,
            "nothing has come over it for " + seconds_text(host_timeout_) + " (--host-timeout)"));
      link.socket = {};
    }
  }
}

}  // namespace mpsystem::mprun
