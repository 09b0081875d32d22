#include "tools/mprun/program_streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <algorithm>
#include <cstdlib>

namespace mpsystem::mprun {
namespace {

constexpr std::size_t window = 64 << 10;
constexpr std::size_t largest_pipe = 1 << 20;

// So that the PE buffers and draws as it would on mprun's. Without one to be had, a pipe will do.
void make_terminal(Pipe& ends, const Launch& launch) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  os::FileDescriptor master(posix_openpt(flags));
  if (!master || unlockpt(master.get()) != 0) return;
  os::FileDescriptor slave(ioctl(master.get(), TIOCGPTPEER, flags));
  termios modes{};
  if (!slave || tcgetattr(slave.get(), &modes) != 0) return;
  cfmakeraw(&modes);  // mprun's terminal will translate
  const winsize size{launch.rows, launch.columns, 0, 0};
  if (tcsetattr(slave.get(), TCSANOW, &modes) != 0 || ioctl(slave.get(), TIOCSWINSZ, &size) != 0)
    return;
  ends.reader = std::move(master);
  ends.writer = std::move(slave);
}

}  // namespace

ProgramStreams::ProgramStreams(EventLoop& loop, Connection& mprun, const Launch& launch,
                               os::FileDescriptor input)
    : loop_(loop), mprun_(mprun) {
  if (launch.has_input && !input) {
    Pipe pipe;
    make_nonblocking(input_ = std::move(pipe.writer));
    input = std::move(pipe.reader);
  }
  programs_ends_[0] = input ? std::move(input) : open_null();
  for (std::size_t stream = 0; stream < (launch.merges_streams ? 1 : stream_count); ++stream) {
    Pipe ends;
    if (stream == 0 ? launch.output_is_terminal : launch.error_is_terminal)
      make_terminal(ends, launch);
    make_nonblocking(outputs_.at(stream).source = std::move(ends.reader));
    programs_ends_.at(1 + stream) = std::move(ends.writer);
    watch_output(stream);
  }
}

std::array<int, 3> ProgramStreams::programs_ends() const {
  const auto& [input, output, errors] = programs_ends_;
  return {input.get(), output.get(), (errors ? errors : output).get()};
}

void ProgramStreams::watch_output(std::size_t stream) {
  Stream& output = outputs_.at(stream);
  if (!output.source || output.unacknowledged >= window) {
    output.watch.reset();
  } else if (!output.watch) {
    output.watch.emplace(loop_, output.source, EPOLLIN, [this, stream] { forward(stream); });
  }
}

// Returns how many bytes there were.
std::size_t ProgramStreams::forward(std::size_t stream) {
  Stream& output = outputs_.at(stream);
  const std::optional<std::string> bytes = output.source ? read_some(output.source) : std::nullopt;
  if (!bytes) return 0;
  if (bytes->empty()) {
    close_output(stream);
  } else {
    mprun_.send(Message(Kind::output, stream, std::string_view(*bytes)));
    output.unacknowledged += bytes->size();
    watch_output(stream);
  }
  return bytes->size();
}

void ProgramStreams::add_credit(std::size_t stream, std::size_t count) {
  outputs_.at(stream).unacknowledged -= count;
  watch_output(stream);
}

void ProgramStreams::close_output(std::size_t stream) {
  outputs_.at(stream).watch.reset();
  outputs_.at(stream).source = {};
}

bool ProgramStreams::output_is_open() const {
  return std::ranges::any_of(outputs_,
                             [](const Stream& each) { return static_cast<bool>(each.source); });
}

bool ProgramStreams::awaits_credit() const {
  return std::ranges::any_of(outputs_,
                             [](const Stream& each) { return each.source && !each.watch; });
}

void ProgramStreams::finish() {
  for (std::size_t stream = 0; stream < stream_count; ++stream) {
    for (std::size_t total = 0, count = 1; count > 0 && total <= largest_pipe; total += count) {
      count = forward(stream);
    }
    close_output(stream);
  }
}

void ProgramStreams::add_input(std::string bytes) {
  unwritten_input_ = std::move(bytes);
  if (unwritten_input_.empty()) input_ = {};
  if (input_) input_watch_.emplace(loop_, input_, EPOLLOUT, [this] { write_input(); });
}

// If the PE has closed its end, no more is asked for.
void ProgramStreams::write_input() {
  const ssize_t count = write(input_.get(), unwritten_input_.data(), unwritten_input_.size());
  if (count < 0 && errno == EAGAIN) return;
  if (count > 0) unwritten_input_.erase(0, static_cast<std::size_t>(count));
  if (unwritten_input_.empty()) mprun_.send(Message(Kind::input_taken));
  if (count < 0 || unwritten_input_.empty()) input_watch_.reset();
}

}  // namespace mpsystem::mprun
