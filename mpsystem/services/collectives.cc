#include "mpsystem/services/collectives.h"

#include "mpsystem/services/detail/agenda.h"

namespace mpsystem {

Request detail::begin_collective(Scope scope, const Operands& operands) {
  Exchange& exchange = Exchange::of(scope);
  return Request(Agenda::of(exchange).begin(exchange.roster_of(scope), operands));
}

void detail::Release::operator()(Collective* collective) const noexcept {
  collective->agenda().release(*collective);
}

// In these two, any exception but that for misuse spends the request.

bool Request::test() {
  if (!collective_) return true;
  collective_->agenda().require_testable(*collective_);
  auto collective = std::move(collective_);
  if (collective->agenda().test(*collective)) return true;
  collective->agenda().wake_runtime();
  collective_ = std::move(collective);
  return false;
}

void Request::wait() {
  if (!collective_) return;
  collective_->agenda().require_testable(*collective_);
  const auto collective = std::move(collective_);
  collective->agenda().wait(*collective);
}

}  // namespace mpsystem
