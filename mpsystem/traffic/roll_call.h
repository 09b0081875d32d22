#pragma once

#include <set>

#include "mpsystem/traffic/collective_log.h"
#include "mpsystem/traffic/outbox.h"

namespace mpsystem {

// The questions that PEs ask each other for their services' sake. A PE answers from whatever call
// it is in, quit included.
//
// Nobody is told unasked that a PE has quit or has made another call, as that would take a message
// for each pair of PEs. Instead, a collective that has waited a while for one PE asks that PE.
//
// And a collective may return on the main PE before the workers have finished it. So before the
// main PE ends a job that has not failed, it asks each worker to say when it has got as far.
class RollCall {
 public:
  struct Question {
    enum class Kind : std::uint64_t {
      watch,        // report when you quit
      inquire,      // and also report your call of this collective, and any failure of its group
      await,        // from the main PE: reply once you are past this collective
      awaited_past  // that reply
    };

    Kind kind = Kind::watch;
    GroupId group = whole_job;
    std::uint64_t number = 0;
  };

  RollCall(Pe self, const Links& links, Outbox& outbox, Pacing& pacing);

  CollectiveLog& log() { return log_; }

  // As the log's.
  void begin(GroupRecord& group, Signature signature) {
    log_.begin(group, signature);
    if (!unanswered_.empty()) answer_what_is_due();
  }
  void end(GroupRecord& group, const CollectiveCall& call, bool finished) {
    log_.end(group, call, finished);
    if (!unanswered_.empty()) answer_what_is_due();
  }
  // The collective can do nothing until `peer` has done its part.
  void note_wait(const CollectiveCall& call, Pe peer);
  // For a PE that may never sleep, and so never hear the alarm.
  void check_alarm();
  // Of several failures, the group keeps that of the earliest collective.
  void fail(GroupRecord& group, const Report& failure);
  // Has `peer` report when it quits.
  void watch(Pe peer);

  // It uses no transport, so it may be called during a look.
  void hear(Pe sender, const Question& question);

  // A life of `peer` has ended or begun, so no group that had an earlier one can go on.
  void note_change(Pe peer);

  // This PE is in quit, and the job goes on.
  void leave();
  // On the main PE, which is about to end the job: what it must ask, and whom.
  std::vector<std::pair<Pe, Question>> open(Pe pe_count);
  [[nodiscard]] bool has_answered(Pe worker) const {
    const auto due = answers_due_.lower_bound({worker, whole_job});
    return due == answers_due_.end() || due->first != worker || links_.has_quit(worker);
  }
  // This PE may send nothing more.
  void close();

 private:
  struct Asked {
    Pe asker = 0;
    Question question;
  };

  void on_alarm();
  bool answer(const Asked& asked);
  void answer_what_is_due();
  void ask(Pe peer, const Question& question);
  void report(Pe to, const Report& report);
  void report_to_each(const PeSet& pes, const Report& report);
  void see_off();

  Pe self_;
  const Links& links_;
  Outbox& outbox_;
  Pacing& pacing_;
  CollectiveLog log_;
  std::vector<Asked> unanswered_;
  PeSet watchers_;
  PeSet watched_;
  std::set<std::pair<Pe, GroupId>> answers_due_;  // from `open` on
  bool has_left_ = false;
  bool is_closed_ = false;
};

}  // namespace mpsystem
