#include "mpsystem/services/run_job.h"

#include <cstdlib>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {
namespace {

void print_failure(const std::exception& failure) {
  print_error(std::string(failure.what()) + '\n');
}

int run_body(Dispatcher& job, const std::function<void(Dispatcher&)>& body) {
  try {
    body(job);
  } catch (const Interrupted& interruption) {
    // Whoever ended the job has said why.
    if (detail::Exchange::of(job).departures().job_ending()) return job.quit(0);
    print_failure(interruption);
    return job.quit(EXIT_FAILURE);
  } catch (const Error& error) {
    print_failure(error);
    return job.quit(EXIT_FAILURE);
  } catch (const std::exception& failure) {
    print_failure(Error(job.this_pe(), failure.what()));
    return job.quit(EXIT_FAILURE);
  }
  return job.quit_together();
}

}  // namespace

int run_job(const Factory& make_backend, const std::function<void(Dispatcher&)>& body,
            const Options& options) {
  try {
    Dispatcher job(make_backend(options));
    job.start();
    job.sync();
    return run_body(job, body);
  } catch (const std::exception& failure) {
    print_failure(failure);
    return EXIT_FAILURE;
  }
}

}  // namespace mpsystem
