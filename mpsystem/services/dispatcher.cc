#include "mpsystem/services/dispatcher.h"

#include <utility>

#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {

Dispatcher::Dispatcher(std::unique_ptr<MPSystem> job)
    : job_(std::move(job)), engine_(&Engine::of(job_.get(), "Dispatcher")) {
  engine_->add_services();
}

Dispatcher::~Dispatcher() = default;

}  // namespace mpsystem
