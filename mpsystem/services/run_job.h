// The main function of a program in which every PE runs the same code to its end.
#pragma once

#include <functional>

#include "mpsystem/services/dispatcher.h"

namespace mpsystem {

// Makes, starts and syncs a job, calls `body`, quits together, and returns the status to exit with.
// An exception on any PE is printed on standard error and ends the job with status 1.
//
//   int main() { return run_job(create, [](Dispatcher& job) { barrier(job); }); }
MPSYSTEM_API int run_job(const Factory& make_backend, const std::function<void(Dispatcher&)>& body,
                         const Options& options = {});

}  // namespace mpsystem
