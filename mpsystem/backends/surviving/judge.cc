#include "mpsystem/backends/surviving/judge.h"

#include <sys/socket.h>

#include "mpsystem/base/assert.h"
#include "mpsystem/base/diagnostic.h"
#include "mpsystem/os/signal_block.h"

namespace mpsystem::surviving {
namespace {

using launcher::census::Word;

// Gives the word, and what follows it.
std::pair<Word, std::string_view> read(const Judge::Value& value) {
  MPSYSTEM_ASSERT(!value.empty());
  return {static_cast<Word>(value.front()),
          {reinterpret_cast<const char*>(value.data()) + 1, value.size() - 1}};
}

}  // namespace

Judge::Judge(tcp::Exchange& exchange, EventCount& event_count)
    : exchange_(exchange),
      event_count_(event_count),
      ranks_(static_cast<std::size_t>(exchange.seat().size) + 1),
      news_(static_cast<Pe>(exchange.seat().size)),
      is_lost_(ranks_.size()) {
  const launcher::Seat& seat = exchange.seat();
  const Value first = exchange.await_any().second;
  auto [word, rest] = read(first);
  MPSYSTEM_ASSERT(word == Word::roster);
  for (int rank = 0; rank < seat.size; ++rank) {
    ranks_[launcher::pe_of_rank(rank, seat.main_rank, seat.size)] = rank;
    const Life& life = roster_.emplace_back(launcher::census::take_life(rest));
    is_lost_[life.pe] = !life.is_up;
  }
  charter_ = rest;
  const os::SignalBlock inherited;
  thread_ = std::thread(&Judge::listen, this);
}

void Judge::stop() noexcept {
  if (!thread_.joinable()) return;
  is_stopping_ = true;
  // Both ways, so that the agent hears of it even if a forked child holds the socket too. This
  // fails only if the thread is ending anyway.
  shutdown(exchange_.agent().get(), SHUT_RDWR);
  thread_.join();
}

void Judge::listen() try {
  for (;;) {
    auto [writer, value] = exchange_.await_any();
    hear(writer, std::move(value));
    event_count_.notify_regardless();
  }
} catch (const std::exception& failure) {
  if (is_stopping_) return;
  const launcher::Seat& seat = exchange_.seat();
  abort_job(Diagnostic(launcher::pe_of_rank(seat.rank, seat.main_rank, seat.size))
            << "cannot hear mprun any more: " << failure.what());
}

void Judge::hear(int writer, Value value) {
  if (writer != launcher::census::judge) {
    const std::lock_guard lock(mutex_);
    values_[writer].push(std::move(value));
    return;
  }
  auto [word, rest] = read(value);
  if (word == Word::close) {
    is_closed_ = true;
    return;
  }
  MPSYSTEM_ASSERT(word == Word::news);
  const Life life = launcher::census::take_life(rest);
  news_.post(life);
  is_lost_.at(life.pe) = !life.is_up;
}

void Judge::publish(Pe reader, Bytes value) const { exchange_.publish(ranks_[reader], value); }

std::optional<Judge::Value> Judge::look_up(Pe writer) {
  const std::lock_guard lock(mutex_);
  Fifo<Value>& values = values_[ranks_[writer]];
  if (values.empty()) return std::nullopt;
  return values.pop();
}

}  // namespace mpsystem::surviving
