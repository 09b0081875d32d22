// A call of any collective with random data, and the result that it must have.
#pragma once

#include <algorithm>
#include <deque>
#include <numeric>
#include <string>

#include "mpsystem/loans.h"
#include "mpsystem/services/collectives.h"
#include "tests/harness/random.h"

namespace mpsystem::testing {

using Word = std::uint32_t;

// A word is the function x -> high half * x + low half. This is associative, and does not commute.
inline Word compose(Word first, Word second) {
  const Word factor = (second >> 16U) | 1U;
  return (((first >> 16U) | 1U) * factor << 16U) |
         (((first & 0xffffU) * factor + second) & 0xffffU);
}

// At least one PE, in any order.
inline std::vector<Pe> random_members(Random& random, Pe pe_count) {
  std::vector<Pe> pes(pe_count);
  std::iota(pes.begin(), pes.end(), main_pe);
  for (Pe left = pe_count; left > 1; --left) std::swap(pes[left - 1], pes[random.below(left)]);
  pes.resize(random.one_in(2) ? pe_count : 1 + random.below(pe_count));
  return pes;
}

class RandomCollective {
 public:
  static constexpr std::uint64_t kinds = 12;

  // The members give the same `random`, and the same `choice` of a kind. A share has at most
  // `longest` words.
  RandomCollective(Random random, std::uint64_t choice, const Group& group, std::size_t longest)
      : kind(static_cast<Kind>(1 + choice % kinds)),
        root(random.below(group.members().size())),
        root_pe_(group.members()[root]),
        members_(group.members().size()),
        own_(group.index()),
        longest_(random.one_in(3) ? longest : random.up_to(longest)),
        random_(random) {
    if (kind == Kind::broadcast) {
      into = share(own_, 0);
      expected = share(root, 0);
    } else if (kind == Kind::reduce || kind == Kind::all_reduce) {
      expect_reduction();
    } else if (kind != Kind::barrier) {
      expect_shares();
    }
  }

  Request begin(const Group& group) {
    switch (kind) {
      case Kind::broadcast:
        return begin_broadcast(group, into, root_pe_);
      case Kind::reduce:
        return begin_reduce(group, into, compose, root_pe_);
      case Kind::all_reduce:
        return begin_all_reduce(group, into, compose);
      case Kind::gather:
        return begin_gather(group, from, into, root_pe_);
      case Kind::all_gather:
        return begin_all_gather(group, from, into);
      case Kind::scatter:
        return begin_scatter(group, from, into, root_pe_);
      case Kind::all_to_all:
        return begin_all_to_all(group, from, into);
      case Kind::uneven_gather:
        return begin_uneven_gather(group, from, into, in_counts, root_pe_);
      case Kind::uneven_all_gather:
        return begin_uneven_all_gather(group, from, into, in_counts);
      case Kind::uneven_scatter:
        return begin_uneven_scatter(group, from, out_counts, into, root_pe_);
      case Kind::uneven_all_to_all:
        return begin_uneven_all_to_all(group, from, out_counts, into, in_counts);
      default:
        return begin_barrier(group);
    }
  }

  [[nodiscard]] std::string describe() const {
    return "kind " + std::to_string(static_cast<int>(kind)) + " among " + std::to_string(members_) +
           ", root PE " + std::to_string(root_pe_) + ", up to " + std::to_string(longest_) +
           " words";
  }

  using Kind = detail::CollectiveKind;

  Kind kind;
  std::size_t root;  // as an index
  std::vector<Word> from;
  std::vector<Word> into;
  std::vector<Word> expected;
  std::vector<std::size_t> out_counts;
  std::vector<std::size_t> in_counts;

 private:
  [[nodiscard]] std::vector<Word> share(std::size_t sender, std::size_t receiver) const {
    Random random = random_.split(sender * members_ + receiver);
    const bool is_whole = kind < Kind::uneven_gather || random.one_in(2);
    std::vector<Word> words(is_whole ? longest_ : random.up_to(longest_));
    for (Word& word : words) word = static_cast<Word>(random.next());
    return words;
  }

  void expect_reduction() {
    expected = into = from = share(own_, 0);
    if (kind == Kind::reduce && own_ != root) return;
    expected = share(0, 0);
    for (std::size_t member = 1; member < members_; ++member) {
      std::ranges::transform(expected, share(member, 0), expected.begin(), compose);
    }
  }

  void expect_shares() {
    const auto is = [this](Kind even, Kind uneven) { return kind == even || kind == uneven; };
    const bool to_root = is(Kind::gather, Kind::uneven_gather);
    const bool from_root = is(Kind::scatter, Kind::uneven_scatter);
    const bool is_same_for_all = to_root || is(Kind::all_gather, Kind::uneven_all_gather);
    const auto append = [](auto& words, auto& counts, const std::vector<Word>& more) {
      words.insert(words.end(), more.begin(), more.end());
      counts.push_back(more.size());
    };
    if (is_same_for_all) from = share(own_, 0);
    for (std::size_t other = 0; other < members_; ++other) {
      if (!is_same_for_all && (!from_root || own_ == root))
        append(from, out_counts, share(own_, other));
      if ((!to_root || own_ == root) && (!from_root || other == root)) {
        append(expected, in_counts, share(other, is_same_for_all ? 0 : own_));
      }
    }
    into.resize(expected.size());
  }

  Pe root_pe_;
  std::size_t members_;
  std::size_t own_;
  std::size_t longest_;
  Random random_;
};

struct BegunCollective {
  RandomCollective data;
  Request request{};
};

// Begins `calls` random collectives in each of a few random groups, and only then tests them. Each
// PE has its own order of groups and of tests. Returns a description of the first wrong result.
inline std::string run_overlapping_collectives(Dispatcher& job, Random random, std::uint64_t calls,
                                               std::size_t longest) {
  using Call = BegunCollective;
  constexpr std::uint32_t groups = 3;
  std::deque<Call> under_way;
  for (std::uint32_t turn = 0; turn < groups; ++turn) {
    const std::uint32_t tag = (turn + job.this_pe()) % groups;
    Random common = random.split(tag);
    const std::vector<Pe> members = random_members(common, job.pe_count());
    if (std::ranges::count(members, job.this_pe()) == 0) continue;
    const Group group(job, members, tag);
    for (std::uint64_t call = 0; call < calls; ++call) {
      Call& added =
          under_way.emplace_back(Call{{common.split(call), common.next(), group, longest}});
      added.request = added.data.begin(group);
    }
  }
  std::vector<Call*> untested(under_way.size());
  std::ranges::transform(under_way, untested.begin(), [](Call& call) { return &call; });
  Random own = random.split(groups + job.this_pe());
  while (!untested.empty()) {
    if (own.one_in(8)) untested[own.below(untested.size())]->request.wait();
    std::erase_if(untested, [](Call* call) { return call->request.test(); });
    if (!untested.empty() && job.wait(forever) == Event::message) std::ignore = borrow(job);
  }
  for (const Call& call : under_way) {
    if (call.data.into != call.data.expected) return call.data.describe();
  }
  return {};
}

}  // namespace mpsystem::testing
