// Tries to embed a job before, during and after an MPI without threads. Prints what each try gave.
#include <cstdio>

#include "mpsystem/embed.h"

namespace {

void try_to_embed(const mpsystem::Options& options) {
  try {
    const auto job = mpsystem::create_embedded(MPI_COMM_WORLD, options);
    job->start();
    job->sync();
    std::printf("status %d\n", job->quit_together());
  } catch (const mpsystem::Error& error) {
    std::printf("%s\n", error.what());
  }
}

}  // namespace

int main() {
  int level = 0;
  try_to_embed({});
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  try_to_embed({});
  try_to_embed({.main_thread_only = true});
  MPI_Finalize();
  try_to_embed({});
}
