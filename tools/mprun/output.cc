#include "tools/mprun/output.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <algorithm>

namespace mpsystem::mprun {
namespace {

constexpr std::size_t max_backlog = 256 << 10;
constexpr Duration extension_interval = 100ms;

bool streams_are_one_file() {
  struct stat output{};
  struct stat error{};
  return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
         output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

}  // namespace

Output::Stream::Stream(Output& output, EventLoop& loop, std::size_t its_index, bool tags)
    : index(its_index),
      writer(loop, index == 0 ? STDOUT_FILENO : STDERR_FILENO,
             [this, &output] { output.update(*this); }),
      merger([this](std::string_view text) { writer.write(text); }, tags,
             output.agents_.pe_count() > 1),
      prompt_timer(loop, [this, &output] {
        merger.stop_waiting();
        output.update(*this);
      }) {}

Output::Output(EventLoop& loop, Agents& agents, bool tags, std::function<void(int)> on_error)
    : loop_(loop),
      agents_(agents),
      on_error_(std::move(on_error)),
      merged_(streams_are_one_file()),
      holding_timer_(loop, [this] { extend_deadlines(); }) {
  streams_.emplace_back(*this, loop, 0, tags);
  if (!merged_) streams_.emplace_back(*this, loop, 1, tags);
}

void Output::describe_streams(Launch& launch) const {
  launch.merges_streams = merged_;
  launch.output_is_terminal = isatty(STDOUT_FILENO) != 0;
  launch.error_is_terminal = isatty(STDERR_FILENO) != 0;
  winsize size{};
  if (ioctl(launch.output_is_terminal ? STDOUT_FILENO : STDERR_FILENO, TIOCGWINSZ, &size) == 0) {
    launch.rows = size.ws_row;
    launch.columns = size.ws_col;
  }
}

void Output::add(Pe pe, std::size_t stream, std::string_view text) {
  Stream& to = stream_at(stream);
  to.merger.add(pe, text);
  if (pe != 0) to.credit_owed[pe] += text.size();
  update(to);
}

void Output::close(Pe pe) {
  for (Stream& stream : streams_) {
    stream.merger.close(pe);
    stream.credit_owed.erase(pe);
    update(stream);
  }
}

void Output::print_error(std::string_view lines) {
  stream_at(1).merger.interject(lines);
  update(stream_at(1));
}

bool Output::flushed() const {
  return std::ranges::all_of(streams_, [](const Stream& each) {
    // In this order, so that an error is seen to before the end.
    return each.writer.backlog() == 0 && (each.failed || each.writer.error() == 0);
  });
}

bool Output::reader_has_gone() const {
  return std::ranges::any_of(streams_,
                             [](const Stream& each) { return each.writer.error() == EPIPE; });
}

void Output::update(Stream& stream) {
  const int error = stream.writer.error();
  if (stream.writer.backlog() <= max_backlog) {
    for (const auto& [pe, count] : std::exchange(stream.credit_owed, {})) {
      // The PE then gets SIGPIPE, as it would have by itself.
      agents_.send(pe, error == EPIPE ? Message(Kind::close_output, stream.index)
                                      : Message(Kind::credit, stream.index, count));
    }
  }
  account_for_holding();

  // The rest of a line cannot come while its PE is without credit.
  const std::optional<std::uint64_t> prompt =
      stream.credit_owed.empty() ? stream.merger.awaited_prompt() : std::nullopt;
  if (std::exchange(stream.awaited_prompt, prompt) != prompt) stream.prompt_timer.cancel();
  if (prompt) stream.prompt_timer.start(LineMerger::prompt_limit);
  if (error != 0 && !std::exchange(stream.failed, true) && error != EPIPE) on_error_(error);
}

void Output::account_for_holding() {
  const Duration now = loop_.now();
  held_ += now - holding_since_.value_or(now);
  holding_since_.reset();
  if (std::ranges::all_of(streams_, [](const Stream& each) { return each.credit_owed.empty(); }))
    return;
  holding_since_ = now;
  holding_timer_.start(extension_interval);
}

// Any PE may be waiting in quit for one that is held up.
void Output::extend_deadlines() {
  account_for_holding();
  agents_.broadcast(Message(Kind::extend, std::exchange(held_, {})));
}

}  // namespace mpsystem::mprun
