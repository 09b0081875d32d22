#include "mpsystem/core/foreign_endpoint.h"

#include <tuple>
#include <utility>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/core/shutdown.h"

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
    if (state_ != State::created) std::ignore = backend_.release();  // it might end the job
  } else {
    abandon(std::uncaught_exceptions() > 0 ? 1 : 0, true);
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
  adopt();
  Call call(*this, "start", State::created);
  call.leads_to(State::finished);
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
  begin_traffic(std::move(transports), settings_ ? *settings_ : Settings::read({}));
  // It runs before the backend's, which must not find the helper in a call. PEs that are threads do
  // not quit at exit.
  exit_hook_.emplace([this](int status) { abandon(status, info_.backend != "threads"); });
  call.leads_to(State::started);
}

void ForeignEndpoint::sync() {
  {
    Call call(*this, "sync", State::started);
    const Pulse::Rest rest(&parts_->context.pulse);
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
  parts_->watchdog->dismiss();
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
  if (forked()) return exit_status(error);
  const auto quit_backend = [&] {
    return together && error == 0 ? backend_->quit_together() : backend_->quit(error);
  };
  if (state_ == State::created || state_ == State::finished) return quit_backend();
  begin_quit(error);
  // The workers are waiting for the settings.
  if (together && info_.this_pe == main_pe && state_ == State::started && settings_) sync();

  const bool synced = state_ != State::started;
  Call call(*this, "quit", synced ? State::running : State::started);
  call.leads_to(State::finished);
  parts_->helper->stop();
  if (synced && error == 0) error = finish_own_part(together || info_.this_pe != main_pe);
  parts_->watchdog->dismiss();  // the backend has its own deadline
  return quit_backend();
}

// What the backend's quit knows nothing of. Returns the error to quit with.
int ForeignEndpoint::finish_own_part(bool job_goes_on) try {
  if (info_.this_pe != main_pe) parts_->traffic->excuse_from_roll_call();
  parts_->traffic->begin_discarding();
  if (job_goes_on) {
    flush_in_quit(parts_->context, *parts_->traffic);
  } else {
    call_roll(parts_->context, *parts_->traffic, *parts_->watchdog);
  }
  return 0;
} catch (const Error& failure) {
  (Diagnostic() << failure.what()).print();
  return 1;
}

// The program is leaving without a quit, which the backend will now find.
void ForeignEndpoint::abandon(int error, bool ends_job) {
  if (!parts_->helper || state_ == State::in_call) return;
  begin_quit(error);
  parts_->helper->stop();
  if (ends_job && state_ == State::running && error == 0 && info_.this_pe == main_pe) {
    Call call(*this, "quit");
    call.leads_to(State::finished);
    finish_own_part(false);
  }
  parts_->watchdog->dismiss();
}

void ForeignEndpoint::gather_at_quit(Gather gather) {
  Gather checked = guarded(std::move(gather));
  exclusively([&] { backend_->gather_at_quit(std::move(checked)); });
}

}  // namespace mpsystem
