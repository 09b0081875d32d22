// A backend from outside the library, for docs/backends.md. It hands every call to `mpi`; a real
// one would drive its own network.
#include "mpsystem/mpsystem.h"

namespace {

using namespace mpsystem;

class Relay final : public MPSystem {
 public:
  explicit Relay(Options options) {
    options.backend = "mpi";
    next_ = create(options);
  }

  void start() override { next_->start(); }
  void sync() override { next_->sync(); }
  bool try_send(Pe to, Opcode opcode, Bytes payload) override {
    return next_->try_send(to, opcode, payload);
  }
  void send(Pe to, Opcode opcode, Bytes payload) override { next_->send(to, opcode, payload); }
  Envelope recv(Buffer into) override { return next_->recv(into); }
  std::optional<Envelope> probe() override { return next_->probe(); }
  Event wait(Duration limit) override { return next_->wait(limit); }
  void wake() noexcept override { next_->wake(); }
  void flush() override { next_->flush(); }
  int quit(int error) override { return next_->quit(error); }
  int quit_together() override { return next_->quit_together(); }
  void gather_at_quit(Gather gather) override { next_->gather_at_quit(std::move(gather)); }
  [[nodiscard]] const JobInfo& info() const override { return next_->info(); }
  [[nodiscard]] Counters counters() const override { return next_->counters(); }

 private:
  std::unique_ptr<MPSystem> next_;
};

[[maybe_unused]] const bool registered = [] {
  register_backend("relay",
                   [](const Options& options) { return std::make_unique<Relay>(options); });
  return true;
}();

}  // namespace
