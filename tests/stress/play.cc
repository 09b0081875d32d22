// One PE's part in a scenario.
#include <algorithm>
#include <map>
#include <string>
#include <thread>

#include "tests/harness/courier.h"
#include "tests/harness/random.h"
#include "tests/stress/scenario.h"

namespace mpsystem::testing {
namespace {

// A worker's last message before a quit(0) of its own. It shows that none was lost at the end.
constexpr Opcode last_opcode = 2;

class Player {
 public:
  Player(const Scenario& scenario, MPSystem& pe, const std::function<void()>& pause)
      : scenario_(scenario),
        role_(scenario.roles.at(pe.this_pe() - 1)),
        pe_(pe),
        pause_(pause),
        random_(role_.seed) {
    if (role_.mixes_ways) courier_.mix_ways(random_.next());
  }

  int play() {
    if (!role_.syncs) return pe_.quit(role_.error);
    pe_.sync();
    for (unsigned step = 0; step < role_.steps && !courier_.told_to_quit(); ++step) take_step();
    if (const Pe to = any_peer();
        role_.filler != 0 && to != pe_.this_pe() && !courier_.told_to_quit()) {
      send_until_refused(to, role_.filler, 5 * mebibyte / role_.filler);
    }
    if (role_.exit == Exit::when_told || role_.exit == Exit::collect) linger();
    if (pe_.this_pe() != main_pe && sends_last_message(role_)) {
      courier_.send(main_pe, any_size(), last_opcode);
    }
    return role_.exit == Exit::together ? pe_.quit_together() : pe_.quit(role_.error);
  }

 private:
  [[nodiscard]] bool sends_last_message(const Role& role) const {
    return role.exit == Exit::quit && role.error == 0 && role.syncs && !scenario_.roles[0].deaf;
  }

  std::size_t any_size() {
    const std::size_t largest = scenario_.largest_message;
    return random_.one_in(8) ? largest : random_.up_to(largest);
  }

  Pe any_peer() {
    if (random_.one_in(4)) return main_pe;
    if (random_.one_in(2)) return pe_.this_pe() % pe_.pe_count() + 1;
    return 1 + random_.below(pe_.pe_count());
  }

  void offer(Pe to, std::size_t size, Opcode opcode) {
    if (role_.blocks && random_.one_in(2)) {
      courier_.send(to, size, opcode);
    } else if (!courier_.try_send(to, size, opcode) && random_.one_in(4)) {
      pe_.wait(role_.blocks ? forever : Duration::zero());
    }
  }

  void send_until_refused(Pe to, std::size_t size, std::size_t most) {
    while (most > 0 && courier_.try_send(to, size)) --most;
  }

  void take_step() {
    const Pe to = any_peer();
    const unsigned choice = random_.below(32U);
    if (choice == 0) {
      pause_();
    } else if (choice == 1 && role_.blocks) {
      pe_.flush();
    } else if (choice == 2) {
      const std::size_t size = any_size();
      send_until_refused(to, size,
                         std::min<std::size_t>(80, 4 * scenario_.largest_message / (size + 1)));
    } else if (choice < 6) {
      offer(to, random_.up_to(max_system_message_size), system_opcode);
    } else if (choice < 20) {
      offer(to, any_size(), data_opcode);
    } else {
      read_if_ready();
    }
  }

  bool read_if_ready() {
    const auto next = pe_.probe();
    const bool wanted = next && (!role_.deaf || next->opcode >= system_opcode);
    if (wanted) read();
    return wanted;
  }

  void read() {
    const Envelope message = courier_.recv();
    if (message.opcode == last_opcode) sent_last_message_[message.sender] = true;
    if (message.opcode != notice_opcode || courier_.told_to_quit()) return;
    ++workers_gone_;
    if (sends_last_message(scenario_.roles.at(message.sender - 1)) &&
        !sent_last_message_[message.sender]) {
      throw Error(pe_.this_pe(), "PE " + std::to_string(message.sender) + "'s last data was lost");
    }
  }

  void linger() {
    while (!courier_.told_to_quit()) {
      if (role_.exit == Exit::collect && workers_gone_ == pe_.pe_count() - 1) return;
      if (!role_.deaf) {
        read();
      } else if (!read_if_ready()) {
        pause_();
      }
    }
  }

  const Scenario& scenario_;
  const Role& role_;
  MPSystem& pe_;
  const std::function<void()>& pause_;
  Random random_;
  Courier courier_{pe_};
  std::map<Pe, bool> sent_last_message_;
  Pe workers_gone_ = 0;
};

}  // namespace

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

int play(const Scenario& scenario, MPSystem& pe, const std::function<void()>& pause) {
  pe.start();
  return play_started(scenario, pe, pause);
}

int play_started(const Scenario& scenario, MPSystem& pe, const std::function<void()>& pause) {
  return Player(scenario, pe, pause).play();
}

}  // namespace mpsystem::testing
