#include "mpsystem/services/channel.h"

#include "mpsystem/services/detail/channel_end.h"

namespace mpsystem {

Channel Channel::sender(Dispatcher& job, std::string name, Pe to, Region region) {
  return Channel(std::make_unique<detail::SendingEnd>(detail::Exchange::of(job), std::move(name),
                                                      to, std::move(region)));
}

Channel Channel::receiver(Dispatcher& job, std::string name, Pe from, Region region) {
  return Channel(std::make_unique<detail::ReceivingEnd>(detail::Exchange::of(job), std::move(name),
                                                        from, std::move(region)));
}

Channel::Channel(std::unique_ptr<detail::ChannelEnd> end) : end_(std::move(end)) {}
Channel::Channel(Channel&& other) noexcept = default;
Channel& Channel::operator=(Channel&& other) noexcept = default;
Channel::~Channel() = default;

void Channel::start() { end_->start(); }

bool Channel::test() { return end_->test(); }

void Channel::wait() {
  while (!end_->test()) end_->exchange().wait();
  end_->see_off();
}

void ChannelGroup::start() {
  for (const Channel& channel : channels_) channel.end_->require_inactive();
  for (Channel& channel : channels_) channel.start();
}

bool ChannelGroup::test() {
  bool all_over = true;
  for (Channel& channel : channels_) all_over = channel.test() && all_over;
  return all_over;
}

void ChannelGroup::wait() {
  while (!test()) channels_.front().end_->exchange().wait();
  for (const Channel& channel : channels_) channel.end_->see_off();
}

}  // namespace mpsystem
