#pragma once

#include "mpsystem/launcher/census.h"
#include "tools/mprun/tcp_job.h"

namespace mpsystem::mprun {

// The lives of a job that survives. It tells every PE that is in the job of each loss and return,
// in one order. The job begins once each PE's first life has enlisted or been lost.
class Census {
 public:
  enum class Stage : std::uint8_t {
    due,       // its first agent has not come
    starting,  // a life has been launched
    up,        // and has enlisted
    down,
  };

  Census(const Plan& plan, Agents& agents, const TcpJob& tcp);

  [[nodiscard]] Stage stage_of(Pe pe) const { return pes_[pe - 1].stage; }
  [[nodiscard]] std::uint32_t incarnation_of(Pe pe) const { return pes_[pe - 1].incarnation; }
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  void note_launch(Pe pe);
  // `card` is what follows Word::enlist.
  void enlist(Pe pe, std::string_view card);
  void note_loss(Pe pe, int status, bool is_expected);
  void close();

 private:
  struct Entry {
    Stage stage = Stage::due;
    std::uint32_t incarnation = 0;
    Life declared{};  // a life that is starting is not yet in it
  };

  void declare(Pe pe, bool is_up);
  void tell(Pe pe, const std::string& value);
  void tell_all(const std::string& value);
  [[nodiscard]] std::string roster() const;

  Agents& agents_;
  const TcpJob& tcp_;
  std::vector<Entry> pes_;
  Pe undeclared_;  // first lives
  std::string charter_;
  bool has_begun_ = false;
  bool is_closed_ = false;
};

}  // namespace mpsystem::mprun
