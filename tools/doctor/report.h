// What the doctor finds out about a job, and the two ways to print it.
#pragma once

#include <string>
#include <vector>

#include "mpsystem/services/links.h"

namespace mpsystem::doctor {

struct Place {
  std::string host_name;
  std::vector<unsigned> cores;  // those that the PE may run on, in rising order
};

struct Report {
  JobInfo job;
  std::vector<Place> places;  // places[pe - 1]
  std::vector<Link> links;
};

// One for each host whose PEs outnumber the cores that they may use between them.
std::vector<std::string> warnings(const Report& report);

std::string as_table(const Report& report);
std::string as_json(const Report& report);

}  // namespace mpsystem::doctor
