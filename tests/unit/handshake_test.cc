#include "mpsystem/traffic/handshake.h"

#include <doctest/doctest.h>

#include <deque>

#include "mpsystem/error.h"

namespace mpsystem {
namespace {

// Three PEs whose cues wait until deliver is called.
struct Trio {
  struct Post {
    Pe sender;
    Cue cue;
  };

  Trio() {
    for (Pe self = 1; self <= 3; ++self) {
      pes.emplace_back(self, 3, [this, self](const Cue& cue) { posts.push_back({self, cue}); });
    }
  }

  Handshake& pe(Pe number) { return pes[number - 1]; }

  // Returns the PEs whose runtimes are owed a notice.
  std::vector<Pe> deliver() {
    std::vector<Pe> notified;
    for (; !posts.empty(); posts.pop_front()) {
      const auto [sender, cue] = posts.front();
      if (pe(cue.peer).on_cue({cue.kind, sender, cue.error})) {
        notified.push_back(cue.peer);
      }
    }
    return notified;
  }

  std::deque<Handshake> pes;
  std::deque<Post> posts;
};

TEST_CASE_FIXTURE(Trio, "sync releases nobody until the last PE arrives") {
  pe(1).arrive();
  pe(2).arrive();
  deliver();
  CHECK_FALSE((pe(1).synced() || pe(2).synced()));
  pe(3).arrive();
  CHECK(deliver().empty());
  CHECK((pe(1).synced() && pe(2).synced() && pe(3).synced()));
}

TEST_CASE_FIXTURE(Trio, "the main PE agrees to end only when every worker has answered") {
  pe(1).announce_quit(0);
  CHECK(deliver() == std::vector<Pe>{2, 3});
  pe(2).announce_quit(0);
  CHECK(deliver().empty());
  CHECK(pe(2).agreed());
  CHECK_FALSE(pe(1).agreed());
  CHECK_FALSE(pe(1).awaits_answer_from(2));
  CHECK(pe(1).awaits_answer_from(3));
  pe(3).announce_quit(0);
  deliver();
  CHECK(pe(1).agreed());
}

TEST_CASE_FIXTURE(Trio, "the first error to reach the main PE sticks, and goes to every worker") {
  pe(3).announce_quit(5);
  CHECK(deliver() == std::vector<Pe>{1});
  CHECK_FALSE(pe(3).agreed());
  pe(1).announce_quit(9);
  deliver();
  CHECK(pe(1).first_error() == 5);
  CHECK(pe(2).first_error() == 5);
}

TEST_CASE_FIXTURE(Trio, "a cue from the wrong PE is a damaged frame") {
  CHECK_THROWS_WITH_AS(pe(2).on_cue({Cue::Kind::end, 3}),
                       "mpsystem: PE 2: damaged frame from PE 3: stray cue", Error);
}

}  // namespace
}  // namespace mpsystem
