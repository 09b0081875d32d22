#include "mpsystem/observe/trace_file.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "mpsystem/error.h"
#include "mpsystem/os/file_descriptor.h"

namespace mpsystem::observe {

Quoted::Quoted(std::string_view text)
    : json_(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

TraceFile::TraceFile(std::string path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "we")) {
  if (!file_) fail(errno);
  put(R"({"displayTimeUnit":"ns","traceEvents":[)");
}

void TraceFile::name_pe(Pe pe, const Quoted& name) {
  begin_event({pe, pe}, 'M');
  put(R"(,"name":"process_name","args":{"name":)" + name.json() + "}}");
  begin_event({pe, pe}, 'M');
  put(R"(,"name":"process_sort_index","args":{"sort_index":)" + std::to_string(pe) + "}}");
}

void TraceFile::name_track(Track track, const Quoted& name) {
  begin_event(track, 'M');
  put(R"(,"name":"thread_name","args":{"name":)" + name.json() + "}}");
}

void TraceFile::span(Track track, const Quoted& name, Time begin, Time end, std::string_view args) {
  begin_event(track, 'X');
  put_time(R"(,"ts":)", begin);
  put_time(R"(,"dur":)", end - begin);
  put(R"(,"name":)");
  put(name.json());
  put(R"(,"args":{)");
  put(args);
  put("}}");
}

void TraceFile::arrow_tail(Track track, std::uint64_t id, Time time) {
  begin_event(track, 's');
  put_time(R"(,"ts":)", time);
  put(R"(,"name":"message","cat":"mp","id":)");
  put(id);
  put("}");
}

void TraceFile::arrow_head(Track track, std::uint64_t id, Time time) {
  begin_event(track, 'f');
  put_time(R"(,"ts":)", time);
  put(R"(,"name":"message","cat":"mp","bp":"e","id":)");
  put(id);
  put("}");
}

void TraceFile::close(std::string_view other_data) {
  put("\n],\"otherData\":{");
  put(other_data);
  put("}}\n");
  write_pending();
  if (std::fclose(file_.release()) != 0 && first_error_ == 0) first_error_ = errno;
  if (first_error_ != 0) fail(first_error_);
}

void TraceFile::begin_event(Track track, char phase) {
  if (pending_.size() >= std::size_t{1} << 16) write_pending();
  put(std::exchange(separator_, ",\n"));
  put(R"({"ph":")");
  pending_ += phase;
  put(R"(","pid":)");
  put(track.pe);
  put(R"(,"tid":)");
  put(track.thread);
}

// The format's unit is the microsecond.
void TraceFile::put_time(std::string_view key, Time time) {
  const auto nanoseconds = static_cast<std::uint64_t>(time);
  put(key);
  put(nanoseconds / 1000);
  const std::size_t point = pending_.size();
  put(1000 + nanoseconds % 1000);  // the 1 keeps leading zeros, and makes room for the point
  pending_[point] = '.';
}

void TraceFile::put(std::uint64_t number) {
  std::array<char, 20> digits{};
  pending_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void TraceFile::write_pending() {
  if (first_error_ == 0 &&
      std::fwrite(pending_.data(), 1, pending_.size(), file_.get()) != pending_.size()) {
    first_error_ = errno;
  }
  pending_.clear();
}

void TraceFile::fail(int error) const {
  throw Error(main_pe, "MPSYSTEM_TRACE: cannot write " + path_ + ": " + os::describe_errno(error));
}

}  // namespace mpsystem::observe
