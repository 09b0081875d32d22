#include "mpsystem/backends/mpi/check.h"

#include <string>

#include "mpsystem/base/diagnostic.h"
#include "mpsystem/error.h"

namespace mpsystem::mpi {
namespace {

std::string describe_failure(const char* call, int code) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  if (MPI_Error_string(code, text.data(), &length) != MPI_SUCCESS) length = 0;
  text.resize(static_cast<std::size_t>(length));
  return std::string(call) + " failed with code " + std::to_string(code) + ": " + text;
}

}  // namespace

void throw_failure(Pe pe, const char* call, int code) {
  throw Error(pe, describe_failure(call, code));
}

void check_or_abort(Pe pe, const char* call, int code) noexcept {
  if (code != MPI_SUCCESS) abort_job(Diagnostic(pe) << describe_failure(call, code));
}

}  // namespace mpsystem::mpi
