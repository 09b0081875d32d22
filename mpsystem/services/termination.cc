// The four-counter method. In a wave, each PE adds its counts at a moment when it is idle, up a
// binary tree, and the main PE's verdict comes down. If one wave's receives equal the next one's
// sends, then between the two nothing was in flight and nobody had received since it was idle.
#include "mpsystem/services/termination.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "mpsystem/services/detail/exchange.h"
#include "mpsystem/services/values.h"

namespace mpsystem {

class Termination::Detector {
 public:
  Detector(detail::Exchange& exchange, std::span<const Opcode> opcodes)
      : exchange_(exchange),
        mailbox_(exchange.mailboxes().termination()),
        self_(exchange.this_pe()) {
    if (!opcodes.empty() && std::ranges::max(opcodes) > max_opcode) {
      fail(opcodes::too_high(std::ranges::max(opcodes)));
    }
    for (Opcode opcode = 0; opcode <= max_opcode; ++opcode) {
      const bool named = opcodes.empty() || std::ranges::count(opcodes, opcode) > 0;
      if (named && opcode != exchange.engine().info().notice_opcode) opcodes_.push_back(opcode);
    }
    for (const Pe child : {2 * self_, 2 * self_ + 1}) {
      if (child <= exchange.pe_count()) children_.push_back(child);
    }
    awaited_ = children_;
    if (mailbox_.claimed) fail("this job has a Termination already");
    exchange_.wake_for(mailbox_);
    mailbox_.claimed = true;
  }
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;
  ~Detector() { mailbox_.claimed = mailbox_.wakes = false; }

  bool idle() {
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
    exchange_.wake_if_more(mailbox_);
    // Another thread may take the last message, and no wave will come to say so.
    if (exchange_.pe_count() == 1) exchange_.note_work(true);
    return false;
  }

 private:
  static constexpr const char* name = "termination detection";

  bool advance() {
    // Twice, since a PE that is alone needs two waves and has nobody to wake it.
    for (int waves = 0; waves < 2;) {
      if (!awaited_.empty()) {
        const detail::Arrival message = exchange_.take(mailbox_);
        if (!message) break;
        if (hear(message)) return true;
        continue;
      }
      const MessageCounts own = exchange_.engine().count_messages(opcodes_);
      const MessageCounts sum{sum_.sent + own.sent, sum_.received + own.received};
      if (self_ != main_pe) {
        send(parent(), sum);
        awaited_.push_back(parent());
        continue;
      }
      ++waves;
      if (conclude(std::exchange(received_before_, sum.received) == sum.sent)) return true;
    }
    return false;
  }

  // An empty message passes that on along the tree, whatever the program then does.
  void abandon() {
    if (std::exchange(abandoned_, true)) return;
    for (const Pe child : children_)
      exchange_.send(WhenFull::queue, child, opcodes::termination, {});
    if (self_ != main_pe) exchange_.send(WhenFull::queue, parent(), opcodes::termination, {});
  }

  [[noreturn]] void throw_abandoned() const {
    throw Interrupted(self_, std::string(name) + " cannot finish: a PE has quit");
  }

  // Returns whether the phase is over.
  bool hear(const detail::Arrival& message) {
    if (message.payload.empty()) throw_abandoned();
    const Pe sender = message.envelope.sender;
    const std::size_t size = sender == parent() ? sizeof(bool) : sizeof(MessageCounts);
    if (std::erase(awaited_, sender) == 0 || message.payload.size() != size) {
      fail("a message from PE " + std::to_string(sender) + " is out of step");
    }
    if (sender == parent()) return conclude(message.payload.front() != std::byte{});
    const auto counts = detail::load<MessageCounts>(message.payload.data());
    sum_ = {sum_.sent + counts.sent, sum_.received + counts.received};
    return false;
  }

  bool conclude(bool over) {
    for (const Pe child : children_) send(child, over);
    awaited_ = children_;
    sum_ = {};
    if (over) received_before_.reset();
    return over;
  }

  template <typename T>
  void send(Pe to, const T& value) {
    exchange_.send(WhenFull::queue, to, opcodes::termination, std::as_bytes(std::span(&value, 1)));
  }

  [[nodiscard]] Pe parent() const { return self_ / 2; }

  [[noreturn]] void fail(const std::string& cause) const {
    throw Error(self_, std::string(name) + ": " + cause);
  }

  detail::Exchange& exchange_;
  detail::Mailbox& mailbox_;
  Pe self_;
  std::vector<Opcode> opcodes_;
  std::vector<Pe> children_;
  std::vector<Pe> awaited_;  // the children that have not reported, or else the parent
  bool abandoned_ = false;
  MessageCounts sum_;                             // of those that have
  std::optional<std::uint64_t> received_before_;  // on the main PE, in this phase's last wave
};

Termination::Termination(Dispatcher& job, std::span<const Opcode> opcodes)
    : detector_(std::make_unique<Detector>(detail::Exchange::of(job), opcodes)) {}

Termination::~Termination() = default;

bool Termination::idle() { return detector_->idle(); }

}  // namespace mpsystem
