// Passes a token once round all the PEs. Each adds its number.
#include <array>
#include <iostream>

#include "mpsystem/mpsystem.h"

int main() try {
  constexpr mpsystem::Opcode token = 1;
  const auto job = mpsystem::create();
  job->start();
  job->sync();
  const mpsystem::Pe self = job->this_pe();
  const mpsystem::Pe next = self % job->pe_count() + 1;

  std::array<long, 2> sum{};  // with room for a Notice
  const auto bytes = std::as_writable_bytes(std::span(sum));
  if (self == mpsystem::main_pe) job->send(next, token, bytes);
  if (job->recv(bytes).opcode != token) return job->quit(0);  // another PE has failed
  sum[0] += self;
  if (self == mpsystem::main_pe) {
    std::cout << job->pe_count() << " PEs, whose numbers add up to " << sum[0] << '\n';
  } else {
    job->send(next, token, bytes);
    job->recv(bytes);  // the main PE's notice that the job is over
  }
  return job->quit(0);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
