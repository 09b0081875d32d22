#include "tools/doctor/report.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <utility>

namespace mpsystem::doctor {
namespace {

std::string path_name(Path path, const JobInfo& job) {
  if (path == Path::shared_memory) return "shared memory";
  return (job.backend == "tcp" ? "TCP" : "MPI") +
         std::string(path == Path::within_host ? " within a host" : " between hosts");
}

// As taskset writes them: 0-3,8.
std::string core_list(const std::vector<unsigned>& cores) {
  std::string text;
  for (std::size_t at = 0; at < cores.size(); ++at) {
    const std::size_t first = at;
    while (at + 1 < cores.size() && cores[at + 1] == cores[at] + 1) ++at;
    text += (first == 0 ? "" : ",") + std::to_string(cores[first]);
    if (at > first) text += "-" + std::to_string(cores[at]);
  }
  return text;
}

void write_places(std::ostream& out, const Report& report) {
  int width = 4;
  for (const Place& place : report.places) {
    width = std::max(width, static_cast<int>(place.host_name.size()));
  }
  const auto row = [&](const auto& pe, const auto& host, const auto& name, const auto& cores) {
    out << std::right << std::setw(4) << pe << std::setw(6) << host << "  " << std::left
        << std::setw(width) << name << "  " << cores << '\n';
  };
  row("PE", "Host", "Name", "Cores");
  for (std::size_t at = 0; at < report.places.size(); ++at) {
    const Place& place = report.places[at];
    row(at + 1, report.job.hosts[at], place.host_name, core_list(place.cores));
  }
}

void write_links(std::ostream& out, const Report& report) {
  const auto row = [&](auto from, auto to, auto latency, auto bandwidth, const std::string& path) {
    out << std::right << std::setw(4) << from << std::setw(6) << to << std::setw(14) << latency
        << std::setw(18) << bandwidth << "  " << path << '\n';
  };
  out << std::fixed << std::setprecision(2);
  row("From", "To", "Latency (us)", "Bandwidth (GB/s)", "Path");
  for (const Link& link : report.links) {
    row(link.from, link.to, link.latency_seconds * 1e6, link.bytes_per_second / 1e9,
        path_name(link.path, report.job));
  }
}

}  // namespace

std::vector<std::string> warnings(const Report& report) {
  struct Host {
    std::string name;
    std::size_t pes = 0;
    std::set<unsigned> cores;
  };
  std::map<std::uint32_t, Host> hosts;
  for (std::size_t at = 0; at < report.places.size(); ++at) {
    Host& host = hosts[report.job.hosts[at]];
    host.name = report.places[at].host_name;
    ++host.pes;
    host.cores.insert(report.places[at].cores.begin(), report.places[at].cores.end());
  }
  std::vector<std::string> found;
  for (const auto& [number, host] : hosts) {
    if (host.pes <= host.cores.size()) continue;
    found.push_back("host " + std::to_string(number) + " (" + host.name + ") has " +
                    std::to_string(host.pes) + " PEs on " + std::to_string(host.cores.size()) +
                    (host.cores.size() == 1 ? " core" : " cores") + ", so they take turns");
  }
  return found;
}

std::string as_table(const Report& report) {
  std::ostringstream out;
  out << "MPI:      " << (report.job.mpi_version.empty() ? "not used" : report.job.mpi_version)
      << "\nBackend:  " << report.job.backend << "\n\n";
  write_places(out, report);
  if (!report.links.empty()) write_links(out << '\n', report);
  const char* gap = "\n";
  for (const std::string& warning : warnings(report)) {
    out << std::exchange(gap, "") << "Warning: " << warning << '\n';
  }
  return out.str();
}

std::string as_json(const Report& report) {
  using Json = nlohmann::ordered_json;
  Json pes = Json::array();
  for (std::size_t at = 0; at < report.places.size(); ++at) {
    pes.push_back({{"pe", at + 1},
                   {"host", report.job.hosts[at]},
                   {"host_name", report.places[at].host_name},
                   {"cores", report.places[at].cores}});
  }
  Json links = Json::array();
  for (const Link& link : report.links) {
    links.push_back({{"from", link.from},
                     {"to", link.to},
                     {"path", path_name(link.path, report.job)},
                     {"latency_seconds", link.latency_seconds},
                     {"bytes_per_second", link.bytes_per_second}});
  }
  const Json whole = {{"mpi_version", report.job.mpi_version},
                      {"backend", report.job.backend},
                      {"pes", pes},
                      {"links", links},
                      {"warnings", warnings(report)}};
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace mpsystem::doctor
