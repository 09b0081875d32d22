// Starting programs. Failures throw std::system_error.
#pragma once

#include <sys/types.h>
#include <array>
#include <bitset>
#include <csignal>
#include "mpsystem/os/file_descriptor.h"
#include "tools/mprun/environment.h"

namespace mpsystem::mprun {

// As argv and environ are.
class CStrings {
 public:
  explicit CStrings(Words words);
  CStrings(const CStrings&) = delete;
  CStrings& operator=(const CStrings&) = delete;

  char** data() { return pointers_.data(); }

 private:
  Words words_;
  std::vector<char*> pointers_;
};

struct Pipe {
  Pipe();

  os::FileDescriptor reader;
  os::FileDescriptor writer;
};

// As far as it may go. What `spawn` starts still gets the limit that the user set.
void raise_limit_on_files();
os::FileDescriptor open_null();
void make_nonblocking(const os::FileDescriptor& file);
// Waits as long as it takes, even if the descriptor does not block. Returns an errno, or 0.
int write_all(int file, std::string_view bytes);
// Up to 64 KiB. Empty at the end or on an error, and nothing if it would have to wait.
std::optional<std::string> read_some(const os::FileDescriptor& file);
std::string read_to_end(const os::FileDescriptor& file);

// The numbers of the pipes, besides the standard streams, that a program would inherit.
Words inherited_pipes();

// Bit N - 1 is signal N.
using SignalSet = std::bitset<64>;
SignalSet ignored_signals();

struct Spawn {
  Words command;
  Environment environment;
  std::array<int, 3> streams;
  SignalSet ignored;
  int on_parents_death = SIGKILL;
};

// The program leads a new process group, with no signal blocked.
pid_t spawn(const Spawn& how);

// Both streams of a command that is run to its end.
std::string output_of(const Words& command, const Environment& environment);

// Names the limit, where that is why a process or thread could not be made.
std::string cause_of(const std::error_code& error);
std::string cannot_start_pe(const std::error_code& error);

// For as long as this process lives, others of its user can read `text` at the file's path().
os::FileDescriptor file_holding(std::string_view text);
std::string own_program();

// As a shell gives it.
int exit_status_of(int wait_status);

// Field `number` of /proc/PID/stat, from 3 on. Empty if the process has gone.
std::string stat_field(pid_t process, int number);
bool is_alive(pid_t process);
// Whether this process has a child in that group, which then keeps the number from being used
// again.
bool has_child_in_group(pid_t group);

}  // namespace mpsystem::mprun
