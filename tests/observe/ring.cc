// Passes a token ten times round the PEs, then ends as its first argument says: quit, error,
// main_exit, worker_exit, crash or deadlock. A second argument is a number of messages that PE 1
// first sends PE 2.
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "mpsystem/mpsystem.h"

int main(int argc, char** argv) try {
  using mpsystem::main_pe;
  const std::string_view ending = argc > 1 ? argv[1] : "quit";
  const auto pe = mpsystem::create({.opcode_names = {{1, "TOKEN"}}});
  pe->start();
  pe->sync();

  std::array<std::byte, 16> buffer{};
  for (int burst = argc > 2 ? std::stoi(argv[2]) : 0; burst > 0; --burst) {
    if (pe->this_pe() == main_pe) pe->send(2, 3, buffer);
    if (pe->this_pe() == 2) pe->recv(buffer);
  }
  const mpsystem::Pe next = pe->this_pe() % pe->pe_count() + 1;
  for (std::size_t lap = 1; lap <= 10; ++lap) {
    if (pe->this_pe() != main_pe && pe->recv(buffer).opcode != 1) return pe->quit(0);
    pe->send(next, 1, std::span(buffer).first(lap));
    if (pe->this_pe() == main_pe && pe->recv(buffer).opcode != 1) return pe->quit(0);
  }

  // One more hop, so that PE 2 ends the job only when the last lap is over.
  if (pe->this_pe() == main_pe) pe->send(2, 2, {});
  if (pe->this_pe() == main_pe && ending == "main_exit") std::exit(0);
  pe->recv(buffer);
  if (pe->this_pe() == 2 && ending == "worker_exit") std::exit(0);
  if (pe->this_pe() == 2 && ending == "crash") return std::raise(SIGKILL);
  if (pe->this_pe() == 2 && ending == "deadlock") {
    if (std::puts("stuck") < 0 || std::fflush(stdout) != 0) return 1;
    pe->recv(buffer);
  }
  return pe->quit(pe->this_pe() == 2 && ending == "error" ? 9 : 0);
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 1;
}
