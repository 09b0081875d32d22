// No service waits for ever on a PE that has gone.
#include "mpsystem/services/active_messages.h"
#include "mpsystem/services/channel.h"
#include "mpsystem/services/collectives.h"
#include "mpsystem/services/links.h"
#include "tests/services/service_job.h"

namespace mpsystem::testing {
namespace {

void check_all_are_interrupted(Dispatcher& job, Pe gone, const std::string& cause) {
  int value = 0;
  CHECK_FAILS(all_reduce(job, value, op::sum), Interrupted, "all_reduce cannot finish: " + cause);
  CHECK_FAILS(barrier(job), Interrupted, "barrier cannot finish: " + cause);
  CHECK_FAILS(broadcast(job, value, gone), Interrupted, cause);
  CHECK_FAILS(measure_links(job), Interrupted, cause);
  CHECK_FAILS(ActiveMessages(job).quiesce(), Interrupted, cause);
  Channel channel = Channel::receiver(job, "lost", gone, Region::contiguous(value));
  channel.start();
  CHECK_FAILS(channel.wait(), Interrupted, "channel \"lost\" cannot finish: " + cause);
}

Notice receive_notice(MPSystem& job) {
  Notice notice;
  CHECK(job.recv(std::as_writable_bytes(std::span(&notice, 1))).opcode == job.info().notice_opcode);
  return notice;
}

// The survivors pass a message round, so none of them was released by another's quitting.
void outlive_each_other(Dispatcher& job) {
  const Pe survivors = job.pe_count() - 1;
  char token = 0;
  Channel out =
      Channel::sender(job, "alive", (job.this_pe() % survivors) + 1, Region::contiguous(token));
  Channel in = Channel::receiver(job, "alive", job.this_pe() == 1 ? survivors : job.this_pe() - 1,
                                 Region::contiguous(token));
  for (Pe lap = 0; lap < survivors; ++lap) {
    out.start();
    in.start();
    out.wait();
    in.wait();
  }
}

TEST_CASE("a worker that quits gently interrupts every PE that needs it") {
  if (job_size() == 1) return;
  with_services({.refusal_odds = 2}, [](Dispatcher& job, Spy& /*spy*/) {
    const Pe last = job.pe_count();
    if (job.this_pe() == last) {
      job.send(main_pe, data_opcode, {});
      CHECK(job.quit(0) == 0);
      return;
    }
    check_all_are_interrupted(job, last, "PE " + std::to_string(last) + " has quit");
    if (job.this_pe() == main_pe) {
      CHECK(job.recv({}).opcode == data_opcode);
      CHECK(receive_notice(job).error == 0);
    }
    outlive_each_other(job);
  });
}

TEST_CASE("so does one that quits before sync") {
  if (job_size() == 1) return;
  with_unstarted_services({}, [](Dispatcher& job, Spy& /*spy*/) {
    job.start();
    if (job.this_pe() != 2) {
      job.sync();
      CHECK_FAILS(barrier(job), Interrupted, "has quit");
    }
    CHECK(job.quit_together() == 0);
  });
}

TEST_CASE("so does a main PE that waits in quit_together") {
  with_services([](Dispatcher& job) {
    if (job.this_pe() != main_pe) CHECK_FAILS(barrier(job), Interrupted, "has quit");
  });
}

TEST_CASE("the end of the job interrupts every service, and the notice is kept") {
  for (const int error : {0, 7}) {
    with_services([error](Dispatcher& job) {
      const Pe quitter = error == 0 ? main_pe : job.pe_count();
      if (job.this_pe() != quitter) {
        // With an error from a worker, the others hear of it once the main PE quits.
        check_all_are_interrupted(job, quitter, "the job is ending");
        CHECK(receive_notice(job).error == error);
      }
      CHECK(job.quit(job.this_pe() == quitter ? error : 0) == error);
    });
  }
}

TEST_CASE("a PE that only sends learns that the job is ending") {
  const std::vector<std::function<void(Dispatcher&)>> endless_senders{
      [](Dispatcher& job) {
        for (int value = 0;;) reduce(job, value, op::sum, main_pe);
      },
      [](Dispatcher& job) {
        ActiveMessages messages(job);
        const auto ignore = messages.add_handler<int>([](Pe, int) {});
        for (;;) messages.send(main_pe, ignore, 0);
      },
      [](Dispatcher& job) {
        const std::vector<char> data(100'000);
        for (auto out = Channel::sender(job, "out", main_pe, Region::contiguous(data));;
             out.wait()) {
          out.start();
        }
      }};
  for (const auto& send_for_ever : endless_senders) {
    with_services([&](Dispatcher& job) {
      meet();
      if (job.this_pe() != main_pe) CHECK_FAILS(send_for_ever(job), Interrupted, "is ending");
      CHECK(job.quit(0) == 0);
    });
  }
}

TEST_CASE("what a PE sent before it quit is still delivered") {
  with_services({.refusal_odds = 2}, [](Dispatcher& job, Spy& /*spy*/) {
    const Pe last = job.pe_count();
    std::vector<Pe> data(300'000, job.this_pe());
    Pe news = job.this_pe();
    if (job.this_pe() == last) Channel::sender(job, "will", 1, Region::contiguous(data)).start();
    broadcast(job, news, last);
    CHECK(news == last);
    if (job.this_pe() != main_pe) return;
    if (last > 1) receive_notice(job);
    Channel in = Channel::receiver(job, "will", last, Region::contiguous(data));
    in.start();
    in.wait();
    CHECK(data.back() == last);
  });
}

}  // namespace
}  // namespace mpsystem::testing
