// Counts the primes below N million. The main PE hands out ranges, and hands a lost worker's range
// to another. Run it with `mprun --survive`, and kill a worker.
#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <iostream>
#include <map>
#include <string>

#include "mpsystem/peers.h"

namespace {

using mpsystem::Pe;

constexpr mpsystem::Opcode task = 1;
constexpr mpsystem::Opcode result = 2;
constexpr mpsystem::Opcode peer_event = 3;
constexpr std::int64_t range_length = 100'000;

std::int64_t count_primes(std::int64_t first) {
  std::int64_t count = 0;
  for (std::int64_t number = std::max<std::int64_t>(first, 2); number < first + range_length;
       ++number) {
    std::int64_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) ++count;
  }
  return count;
}

// Has room for a number, a Notice or a PeerEvent.
struct Message {
  std::array<std::int64_t, 2> words{};
  mpsystem::Envelope from;

  explicit Message(mpsystem::MPSystem& job)
      : from(job.recv(std::as_writable_bytes(std::span(words)))) {}
};

void send(mpsystem::MPSystem& job, Pe to, mpsystem::Opcode opcode, std::int64_t number) {
  job.send(to, opcode, std::as_bytes(std::span(&number, 1)));
}

void work(mpsystem::MPSystem& job) {
  for (;;) {
    const Message message(job);
    if (message.from.opcode == job.info().notice_opcode) return;
    if (message.from.opcode == task)
      send(job, mpsystem::main_pe, result, count_primes(message.words[0]));
  }
}

// Returns false if a worker has failed the job.
bool farm(mpsystem::MPSystem& job, std::int64_t limit, std::int64_t& total) {
  std::deque<std::int64_t> to_do;
  for (std::int64_t first = 0; first < limit; first += range_length) to_do.push_back(first);
  std::map<Pe, std::int64_t> given;

  while (!to_do.empty() || !given.empty()) {
    bool has_workers = false;
    for (Pe worker = 2; worker <= job.pe_count(); ++worker) {
      has_workers = has_workers || is_up(job, worker) || is_expected(job, worker);
      if (to_do.empty() || given.contains(worker) || !is_up(job, worker)) continue;
      send(job, worker, task, given[worker] = to_do.front());
      to_do.pop_front();
    }
    if (!has_workers && !job.probe()) {
      total += count_primes(to_do.front());
      to_do.pop_front();
      continue;
    }
    // A result comes before the news of its sender's loss, or never. So none is counted twice.
    const Message message(job);
    const auto its_range = given.extract(message.from.sender);
    if (message.from.opcode == result) {
      total += message.words[0];
    } else if (message.from.opcode != peer_event) {
      return false;
    } else if (its_range) {
      to_do.push_front(its_range.mapped());
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::int64_t limit = (argc > 1 ? std::stoi(argv[1]) : 20) * std::int64_t{1'000'000};
  const auto job = mpsystem::create({.peer_opcode = peer_event});
  job->start();
  job->sync();
  if (job->this_pe() != mpsystem::main_pe) {
    work(*job);
  } else if (std::int64_t total = 0; farm(*job, limit, total)) {
    std::cout << total << " primes below " << limit << '\n';
  }
  return job->quit(0);
} catch (const std::logic_error&) {
  std::cerr << "usage: farm [MILLIONS]\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
