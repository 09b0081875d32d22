#include "tests/survival/rounds.h"

#include <cstring>

#include "mpsystem/peers.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/termination.h"

namespace mpsystem::testing {
namespace {

constexpr Opcode invitation = Postman::first_free_opcode;
constexpr Opcode dismissal = invitation + 1;
constexpr int rounds_to_finish = 3;
constexpr int messages_in_a_round = 8;

// The round's number, and then each member and its incarnation.
using Invitation = std::vector<std::uint32_t>;

class Player {
 public:
  Player(const Rounds& rounds, Dispatcher& job)
      : rounds_(rounds),
        job_(job),
        random_(Random(rounds.seed).split(job.this_pe()).split(job.info().incarnation)),
        postman_(job, random_.split(0), rounds.longest) {}

  int lead() {
    std::uint32_t number = 0;
    for (int finished = 0; finished < rounds_to_finish && !is_over_;) {
      // Or the job would mostly be over before a new life could join it.
      const bool is_patient = !random_.one_in(3);
      while (!is_over_ && (job_.probe() || (is_patient && expects_any()))) serve();
      Invitation round{++number};
      for (Pe pe = main_pe; pe <= job_.pe_count(); ++pe) {
        const Standing& standing = postman_.standing_of(pe);
        if (standing.is_up) round.insert(round.end(), {pe, standing.incarnation});
      }
      tell_workers(invitation, std::as_bytes(std::span(round)));
      if (play(round)) ++finished;
    }
    const bool together = !is_over_ && random_.one_in(2);
    if (together) tell_workers(dismissal, {});
    leave_traffic_in_flight();
    return together ? job_.quit_together() : job_.quit(0);
  }

  int follow() {
    while (!is_over_) {
      if (invitations_.empty()) {
        serve();
        continue;
      }
      play(Invitation(invitations_.front()));
      invitations_.pop_front();
    }
    leave_traffic_in_flight();
    return job_.quit(0);
  }

 private:
  bool expects_any() {
    for (Pe pe = main_pe; pe <= job_.pe_count(); ++pe) {
      if (is_expected(job_, pe)) return true;
    }
    return false;
  }

  void tell_workers(Opcode opcode, Bytes payload) {
    for (Pe worker = main_pe + 1; worker <= job_.pe_count(); ++worker) {
      job_.send(worker, opcode, payload);
    }
  }

  void serve() {
    const Borrowed message = postman_.serve();
    if (!message) return;
    const Bytes payload = message.payload();
    if (message.envelope().opcode != invitation) {
      is_over_ = true;
      return;
    }
    Invitation& round = invitations_.emplace_back(payload.size() / sizeof(std::uint32_t));
    std::memcpy(round.data(), payload.data(), payload.size());
  }

  void await_event() {
    if (rounds_.wait() == Event::message) serve();
  }

  void leave_traffic_in_flight() {
    for (int left = random_.below(4); left > 0; --left) {
      postman_.post(1 + random_.below(job_.pe_count()), 0, 0);
    }
    rounds_.step(true);
  }

  // Returns none if one of them is lost. This PE may hear of a life later than the main PE.
  std::vector<Pe> await_members(const Invitation& round) {
    for (; !is_over_; serve()) {
      std::vector<Pe> members;
      for (std::size_t place = 1; place < round.size(); place += 2) {
        const Standing& standing = postman_.standing_of(round[place]);
        if (standing.has_outlived(round[place + 1])) return {};
        if (standing.incarnation == round[place + 1]) members.push_back(round[place]);
      }
      if (members.size() == round.size() / 2) return members;
    }
    return {};
  }

  // Returns whether the round was finished.
  bool play(const Invitation& round) try {
    const std::vector<Pe> members = await_members(round);
    if (members.empty()) return false;
    const std::uint32_t number = round.front();
    const Group group(job_, members, number);
    Termination termination(group, std::array{Postman::data, Postman::urgent});
    for (int left = messages_in_a_round; left > 0; --left) {
      rounds_.step(false);
      postman_.post(members[random_.below(members.size())], number, random_.below(3U));
    }
    while (!termination.idle()) await_event();

    std::array<std::int64_t, 2> sums{postman_.balance_of(number), 1};
    for (Request request = begin_all_reduce(group, sums, op::sum); !request.test();) await_event();
    require(sums[0] == 0, "a message between survivors was lost");
    require(sums[1] == std::ssize(members), "an all-reduce gave a wrong result");
    trade_shares(group, number);
    return true;
  } catch (const Interrupted&) {
    return false;
  }

  void trade_shares(const Group& group, std::uint32_t number) {
    const std::size_t each = 1 + Random(rounds_.seed).split(number).up_to(rounds_.longest / 16);
    const std::vector<Pe> out(each * group.members().size(), job_.this_pe() + number);
    std::vector<Pe> in(out.size());
    all_to_all(group, out, in);
    for (std::size_t place = 0; place < in.size(); ++place) {
      require(in[place] == group.members()[place / each] + number, "a share is wrong");
    }
  }

  const Rounds& rounds_;
  Dispatcher& job_;
  Random random_;
  Postman postman_;
  std::deque<Invitation> invitations_;
  bool is_over_ = false;
};

}  // namespace

int Rounds::play(Dispatcher& job) const {
  job.sync();
  Player player(*this, job);
  return job.this_pe() == main_pe ? player.lead() : player.follow();
}

}  // namespace mpsystem::testing
