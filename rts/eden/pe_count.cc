#include "rts/eden/pe_count.h"

#include <optional>
#include <string>
#include <string_view>

#include "mpsystem/base/text.h"
#include "mpsystem/error.h"

namespace mpsystem::eden {

void check_pe_count(std::span<char* const> arguments, const JobInfo& job) {
  const auto not_a_count = [&](const std::string& found) {
    return Error(job.this_pe, "the first argument must be the number of PEs, but it is " + found +
                                  "; start the program with mprun --eden");
  };
  if (arguments.size() < 2) throw not_a_count("missing");

  const std::string_view text = arguments[1];
  const std::optional<Pe> count = number_in<Pe>(text);
  if (!count) throw not_a_count('"' + std::string(text) + '"');
  if (*count == 0 || *count == job.pe_count) return;
  std::string cause = "the first argument asks for " + std::to_string(*count) +
                      " PEs, but the job has " + std::to_string(job.pe_count);
  if (job.pe_count == 1) cause += "; it was started without mpirun, or by another MPI's mpirun";
  throw Error(job.this_pe, cause);
}

}  // namespace mpsystem::eden
