#include "mpsystem/core/foreign_endpoint.h"

#include <tuple>
#include <utility>

namespace mpsystem {
namespace {

constinit std::atomic<int> foreign_endpoints = 0;
constinit std::atomic<bool> helpers_barred = false;

}  // namespace

std::unique_ptr<Extended> extend(std::unique_ptr<MPSystem> backend) {
  if (dynamic_cast<Extended*>(backend.get()) != nullptr) {
    return std::unique_ptr<Extended>(static_cast<Extended*>(backend.release()));
  }
  return std::make_unique<ForeignEndpoint>(std::move(backend), std::nullopt);
}

ForeignEndpoint::ForeignEndpoint(std::unique_ptr<MPSystem> backend,
                                 std::optional<Settings> settings)
    : settings_(std::move(settings)), backend_(std::move(backend)) {
  if (!backend_) throw Error(0, "the backend is a null pointer");
}

ForeignEndpoint::~ForeignEndpoint() {
  if (forked()) {
    std::ignore = parts_.release();
  } else if (parts_->helper) {
    parts_->helper->stop();
  }
}

ForeignEndpoint::Counted::Counted() { ++foreign_endpoints; }
ForeignEndpoint::Counted::~Counted() { --foreign_endpoints; }

int ForeignEndpoint::alive() { return foreign_endpoints; }

void ForeignEndpoint::bar_helpers() { helpers_barred = true; }

int ForeignEndpoint::descriptor() {
  if (helpers_barred)
    bars_helper_ = "MPI's thread level may be too low for the backend in this wrapper";
  return Endpoint::descriptor();
}

void ForeignEndpoint::start() {
  Call call(*this, "start", State::created);
  call.leads_to(State::finished);
  process_ = {};
  parts_->context.handover.prepare();
  backend_->start();
  info_ = backend_->info();
  set_system_opcodes(info_.notice_opcode, info_.system_opcodes);
  if (settings_) {
    if (const std::string problem = settings_->problem_in(
            info_.pe_count, "Was it started by the launcher that its backend needs?");
        !problem.empty()) {
      fail(problem);
    }
    if (info_.this_pe == main_pe) settings_->warn_of_unknown_names(main_pe);
  }

  Context& context = parts_->context;
  auto transport = std::make_unique<ForeignTransport>(*backend_, context);
  transport_ = transport.get();
  // The backend does the spinning and the sleeping. Only a descriptor brings a helper thread to it.
  context.pacing = {.event_count = &event_count_,
                    .must_poll = true,
                    .sleep = [this](Duration limit) { transport_->wait(limit); }};
  std::vector<std::unique_ptr<Transport>> transports;
  transports.push_back(std::move(transport));
  begin_traffic(std::move(transports));
  // It runs before the backend's, which must not find the helper in a call.
  exit_hook_.emplace([this](int /*status*/) {
    if (!forked() && state_ != State::in_call) parts_->helper->stop();
  });
  call.leads_to(State::started);
}

void ForeignEndpoint::sync() {
  {
    Call call(*this, "sync", State::started);
    backend_->sync();
    call.leads_to(State::running);
  }
  if (settings_) compare_settings();
}

// No message can pass before sync, so this comes later than on a built-in backend.
void ForeignEndpoint::compare_settings() {
  parts_->traffic->route(Layer::settings, Layer::settings);
  const std::string problem = carries_settings() ? difference_from_main() : "";
  // Another would be for an endpoint further out.
  parts_->traffic->route(Layer::settings, Layer::runtime);
  if (problem.empty()) return;
  state_ = State::finished;
  fail(problem);
}

// A backend may refuse opcodes that are not the runtime's. Each PE finds that out by itself.
bool ForeignEndpoint::carries_settings() {
  try {
    send_as(Layer::settings, info_.this_pe, opcodes::settings, {}, WhenFull::wait);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

std::string ForeignEndpoint::difference_from_main() {
  std::string mains = settings_->shared();
  if (info_.this_pe == main_pe) {
    for (Pe worker = main_pe + 1; worker <= info_.pe_count; ++worker) {
      send_as(Layer::settings, worker, opcodes::settings, std::as_bytes(std::span(mains)),
              WhenFull::wait);
    }
    flush();
  }
  for (int due = info_.this_pe == main_pe ? 1 : 2; due > 0; --due) {
    const std::optional<Envelope> message = await_as(Layer::settings, main_pe);
    if (!message) return {};  // the job is ending
    if (message->size > 0) mains.resize(message->size);
    recv_as(Layer::settings, std::as_writable_bytes(std::span(mains)));
  }
  return settings_->difference_from(mains);
}

void ForeignEndpoint::fail(const std::string& cause) {
  backend_->quit(1);
  throw Error(info_.this_pe, cause);
}

Event ForeignEndpoint::wait_as(Layer layer, Duration limit) {
  if (layer == Layer::runtime) {
    const Call call(*this, "wait");
    transport_->wait(Duration::zero());  // collects a wake or room even if a message is waiting
  }
  return Endpoint::wait_as(layer, limit);
}

// The backend's own flush has no limit.
Flush ForeignEndpoint::flush_within(Duration limit, bool wakeable) {
  const Flush result = Endpoint::flush_within(limit, wakeable);
  const Call call(*this, "flush");
  if (result == Flush::done) backend_->flush();
  return result;
}

int ForeignEndpoint::leave(int error, bool together) {
  const auto quit_backend = [&] {
    return together ? backend_->quit_together() : backend_->quit(error);
  };
  if (forked() || state_ == State::created || state_ == State::finished) return quit_backend();
  const bool job_goes_on = error == 0 && (together || info_.this_pe != main_pe);
  // The workers are waiting for the settings.
  if (together && info_.this_pe == main_pe && state_ == State::started && settings_) sync();

  const bool synced = state_ != State::started;
  Call call(*this, "quit", synced ? State::running : State::started);
  call.leads_to(State::finished);
  parts_->helper->stop();
  if (synced && job_goes_on) parts_->traffic->flush();
  return quit_backend();
}

void ForeignEndpoint::gather_at_quit(Gather gather) {
  Gather checked = guarded(std::move(gather));
  exclusively([&] { backend_->gather_at_quit(std::move(checked)); });
}

}  // namespace mpsystem
