// The four-counter method. In a wave, each PE adds its counts at a moment when it is idle, up a
// binary tree, and the first member's verdict comes down. If one wave's receives equal the next
// one's sends, then between the two nothing was in flight and nobody had received since it was
// idle.
#include "mpsystem/services/termination.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "mpsystem/services/detail/exchange.h"

namespace mpsystem {

class Termination::Detector {
 public:
  Detector(detail::Exchange& exchange, Scope scope, std::span<const Opcode> opcodes)
      : exchange_(exchange),
        record_(exchange.roster_of(scope).record()),
        group_(record_.id),
        mailbox_(exchange.mailboxes().termination(group_)),
        self_(exchange.this_pe()) {
    if (!opcodes.empty() && std::ranges::max(opcodes) > max_opcode) {
      fail(opcodes::too_high(std::ranges::max(opcodes)));
    }
    for (Opcode opcode = 0; opcode <= max_opcode; ++opcode) {
      const bool named = opcodes.empty() || std::ranges::count(opcodes, opcode) > 0;
      const JobInfo& job = exchange.engine().info();
      if (named && opcode != job.notice_opcode && opcode != job.peer_opcode)
        opcodes_.push_back(opcode);
    }
    const detail::Tree members = exchange.roster_of(scope).members();
    if (group_ != whole_job) peers_.assign(members.pes.begin(), members.pes.end());
    if (members.own != 0) parent_ = members.pes[(members.own - 1) / 2];
    for (const detail::Rank child : {2 * members.own + 1, 2 * members.own + 2}) {
      if (child < members.pes.size()) children_.push_back(members.pes[child]);
    }
    awaited_ = children_;
    if (mailbox_.claimed) {
      fail(std::string(group_ == whole_job ? "this job" : "this group") +
           " has a Termination already");
    }
    if (parent_ != 0) exchange.watch(parent_);
    for (const Pe child : children_) exchange.watch(child);
    exchange_.wake_for(mailbox_);
    mailbox_.claimed = true;
  }
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;
  ~Detector() {
    exchange_.stop_waking_for(mailbox_);
    exchange_.mailboxes().release_termination(group_);
  }

  bool idle() {
    exchange_.require_members(record_, name);
    try {
      if (abandoned_) throw_abandoned();
      if (advance()) return true;
      exchange_.look_for_notice();
      exchange_.departures().require_job(name);
      for (const Pe pe : awaited_) exchange_.departures().require_pe(pe, name);
    } catch (const Interrupted&) {
      abandon();
      throw;
    }
    exchange_.require_members(record_, name);  // it may just have taken the report of that
    mailbox_.is_stirred = false;
    exchange_.wake_if_more(mailbox_);
    // Another thread may take the last message, and no wave will come to say so.
    if (parent_ == 0 && children_.empty()) exchange_.note_work(true);
    return false;
  }

 private:
  static constexpr const char* name = "termination detection";

  struct Message {
    enum class Says : std::uint64_t { counts, go_on, over, abandoned };

    MessageCounts counts;
    Says says;
    GroupId group;  // last, for Mailboxes
  };

  bool advance() {
    // Twice, since a PE that is alone needs two waves and has nobody to wake it.
    for (int waves = 0; waves < 2;) {
      if (!awaited_.empty()) {
        const detail::Arrival message = exchange_.take(mailbox_);
        if (!message) break;
        if (hear(message)) return true;
        continue;
      }
      MessageCounts sum = exchange_.engine().count_messages(opcodes_, peers_);
      sum += sum_;
      if (parent_ != 0) {
        send(parent_, Message::Says::counts, sum);
        awaited_.push_back(parent_);
        continue;
      }
      ++waves;
      if (conclude(std::exchange(received_before_, sum.received) == sum.sent)) return true;
    }
    return false;
  }

  // It passes that on along the tree, whatever the program then does.
  void abandon() {
    if (std::exchange(abandoned_, true)) return;
    for (const Pe child : children_) send(child, Message::Says::abandoned);
    if (parent_ != 0) send(parent_, Message::Says::abandoned);
  }

  [[noreturn]] void throw_abandoned() const {
    throw Interrupted(self_, std::string(name) + " cannot finish: a PE has quit");
  }

  // Returns whether the phase is over.
  bool hear(const detail::Arrival& message) {
    const auto [counts, says, group] = message.read_end<Message>(self_);
    if (says == Message::Says::abandoned) throw_abandoned();
    const Pe sender = message.envelope.sender;
    if (std::erase(awaited_, sender) == 0 ||
        (sender == parent_) == (says == Message::Says::counts)) {
      fail("a message from PE " + std::to_string(sender) + " is out of step");
    }
    if (sender == parent_) return conclude(says == Message::Says::over);
    sum_ += counts;
    return false;
  }

  bool conclude(bool over) {
    for (const Pe child : children_) send(child, over ? Message::Says::over : Message::Says::go_on);
    awaited_ = children_;
    sum_ = {};
    if (over) received_before_.reset();
    return over;
  }

  void send(Pe to, Message::Says says, MessageCounts counts = {}) {
    const Message message{counts, says, group_};
    exchange_.send(WhenFull::queue, to, opcodes::termination,
                   std::as_bytes(std::span(&message, 1)));
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw Error(self_, std::string(name) + ": " + cause);
  }

  detail::Exchange& exchange_;
  const GroupRecord& record_;
  GroupId group_;
  detail::Mailbox& mailbox_;
  Pe self_;
  std::vector<Opcode> opcodes_;
  std::vector<Pe> peers_;  // whose messages count, unless all do
  Pe parent_ = 0;
  std::vector<Pe> children_;
  std::vector<Pe> awaited_;  // the children that have not reported, or else the parent
  MessageCounts sum_;        // of those that have
  std::optional<std::uint64_t> received_before_;  // at the top, in this phase's last wave
  bool abandoned_ = false;
};

Termination::Termination(Scope scope, std::span<const Opcode> opcodes)
    : detector_(std::make_unique<Detector>(detail::Exchange::of(scope), scope, opcodes)) {}

Termination::~Termination() = default;

bool Termination::idle() { return detector_->idle(); }

}  // namespace mpsystem
