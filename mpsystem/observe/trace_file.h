// The syntax of the Chrome trace-event format, as far as we use it. A PE is a process, and each
// of its tracks a thread.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "mpsystem/observe/records.h"

namespace mpsystem::observe {

// Text as a JSON string.
class Quoted {
 public:
  explicit Quoted(std::string_view text);
  [[nodiscard]] const std::string& json() const { return json_; }

 private:
  std::string json_;
};

struct Track {
  Pe pe = 0;
  std::uint64_t thread = 0;  // unique in the job
};

// Times count from the start of the trace. `args` are the members of a JSON object.
class TraceFile {
 public:
  // Throws Error if it cannot be written.
  explicit TraceFile(std::string path);

  void name_pe(Pe pe, const Quoted& name);
  void name_track(Track track, const Quoted& name);
  void span(Track track, const Quoted& name, Time begin, Time end, std::string_view args = {});

  // The two ends of an arrow. Each attaches to the span round its time.
  void arrow_tail(Track track, std::uint64_t id, Time time);
  void arrow_head(Track track, std::uint64_t id, Time time);

  // Throws Error if any write has failed.
  void close(std::string_view other_data);

 private:
  struct Closer {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  void begin_event(Track track, char phase);
  void put_time(std::string_view key, Time time);
  void put(std::string_view text) { pending_ += text; }
  void put(std::uint64_t number);
  void write_pending();
  [[noreturn]] void fail(int error) const;

  std::string path_;
  std::unique_ptr<std::FILE, Closer> file_;
  std::string pending_;
  std::string_view separator_ = "\n";
  int first_error_ = 0;
};

}  // namespace mpsystem::observe
