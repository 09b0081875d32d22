#include "mpsystem/services/dispatcher.h"

#include <utility>

#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {

detail::Exchange& detail::Exchange::of(Dispatcher& job) {
  Engine& engine = *job.engine_;
  if (!engine.is_running()) {
    throw Error(engine.pe_if_started(), "services work only between sync and quit");
  }
  if (!job.exchange_) job.exchange_ = std::make_unique<Exchange>(engine);
  return *job.exchange_;
}

Dispatcher::Dispatcher(std::unique_ptr<MPSystem> job)
    : job_(std::move(job)), engine_(&Engine::of(job_.get(), "Dispatcher")) {
  engine_->add_services();
}

Dispatcher::~Dispatcher() = default;

}  // namespace mpsystem
