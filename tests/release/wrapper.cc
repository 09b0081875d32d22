// A user's program with a wrapper of its own, as it was written for the release.
#include <cstdio>

#include "mpsystem/services/collectives.h"

namespace {

using namespace mpsystem;

class Wrapper final : public MPSystem {
 public:
  explicit Wrapper(MPSystem& inner) : inner_(inner) {}

  void start() override { inner_.start(); }
  void sync() override { inner_.sync(); }
  bool try_send(Pe to, Opcode opcode, Bytes data) override {
    return inner_.try_send(to, opcode, data);
  }
  void send(Pe to, Opcode opcode, Bytes data) override { inner_.send(to, opcode, data); }
  Envelope recv(Buffer into) override { return inner_.recv(into); }
  std::optional<Envelope> probe() override { return inner_.probe(); }
  Event wait(Duration limit) override { return inner_.wait(limit); }
  void wake() noexcept override { inner_.wake(); }
  void flush() override { inner_.flush(); }
  int quit(int error) override { return inner_.quit(error); }
  int quit_together() override { return inner_.quit_together(); }
  void gather_at_quit(Gather gather) override { inner_.gather_at_quit(std::move(gather)); }
  [[nodiscard]] const JobInfo& info() const override { return inner_.info(); }
  [[nodiscard]] Counters counters() const override { return inner_.counters(); }

 private:
  MPSystem& inner_;
};

}  // namespace

int main() {
  Dispatcher services(create());
  Wrapper job(services);
  job.start();
  job.sync();

  // The token waits while the collective runs.
  Pe token = job.this_pe();
  const auto bytes = std::as_writable_bytes(std::span(&token, 1));
  job.send(token % job.pe_count() + 1, 1, bytes);
  Pe sum = token;
  all_reduce(services, sum, op::sum);
  job.recv(bytes);
  barrier(services);  // or a notice might come before the token
  if (job.this_pe() == main_pe) std::printf("sum %u, token %u\n", sum, token);
  return job.quit_together();
}
