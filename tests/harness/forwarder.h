#pragma once

#include "mpsystem/mpsystem.h"

namespace mpsystem::testing {

// A wrapper as a user would write one: it knows the public interface alone.
class Forwarder : public MPSystem {
 public:
  explicit Forwarder(MPSystem& inner) : inner_(inner) {}

  void start() override { inner_.start(); }
  void sync() override { inner_.sync(); }
  bool try_send(Pe to, Opcode opcode, Bytes payload) override {
    return inner_.try_send(to, opcode, payload);
  }
  void send(Pe to, Opcode opcode, Bytes payload) override { inner_.send(to, opcode, payload); }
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
  [[nodiscard]] Engine* engine() override { return inner_.engine(); }

 private:
  MPSystem& inner_;
};

}  // namespace mpsystem::testing
