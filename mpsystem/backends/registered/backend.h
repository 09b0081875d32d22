#pragma once

#include "mpsystem/backends/star.h"
#include "mpsystem/bootstrap.h"

namespace mpsystem::registered {

// A job of processes that meet through a user's Bootstrap, and talk through its Transport.
class RegisteredBackend final : public StarBackend {
 public:
  using Factory = std::function<std::unique_ptr<Bootstrap>()>;

  RegisteredBackend(Factory factory, Settings settings)
      : StarBackend(std::move(settings)), factory_(std::move(factory)) {}

  Membership join(Port& port, Pacing& pacing) override;
  void leave() override;

 private:
  void publish(int reader, Bytes value) override { bootstrap_->publish(reader, value); }
  std::optional<Value> look_up(int writer) override { return bootstrap_->look_up(writer); }
  void pause(Duration waited, Duration limit) override;

  Factory factory_;
  std::unique_ptr<Bootstrap> bootstrap_;
  EventCount event_count_;
};

}  // namespace mpsystem::registered
