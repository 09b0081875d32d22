#include "tests/simulation/mortal_job.h"

#include <map>
#include <numeric>
#include <variant>

#include "mpsystem/base/settings.h"
#include "mpsystem/engine/backend.h"
#include "mpsystem/engine/engine.h"
#include "mpsystem/wait/news.h"
#include "tests/simulation/scheduler.h"

namespace mpsystem::testing {
namespace {

constexpr std::size_t window = 3;  // messages

// It unwinds a PE that has died. That has been deaf and dumb since its death.
struct Death {};

struct Frame {
  Duration arrival{};
  std::variant<Cue, std::pair<Opcode, std::vector<std::byte>>> content;
  bool is_counted = false;
};

// One life, as all can see it.
struct Process {
  explicit Process(Pe pe_count) : news(pe_count) {}

  Life life;
  News news;
  std::vector<Life> roster{};
  int steps_left = -1;
  bool is_dead = false;
  bool has_heard_of_closing = false;
  Duration told_until{};  // mprun's words keep their order
  std::optional<std::vector<Tally>> sent{};
  std::vector<std::uint64_t> expected{};
  std::map<std::pair<const Process*, Lane>, std::deque<Frame>> inbound{};
};

class World {
 public:
  explicit World(const MortalJob& job)
      : scheduler(job.seed, job.pe_count), restarts_(job.restarts), latest_(job.pe_count + 1) {
    for (Pe pe = main_pe; pe <= job.pe_count; ++pe) add_life(pe, 0);
    for (Pe pe = main_pe; pe <= job.pe_count; ++pe) latest_[pe]->roster = roster();
  }

  Process& life_of(Pe pe, std::uint32_t incarnation) { return lives_.at({pe, incarnation}); }
  Process& latest(Pe pe) { return *latest_[pe]; }
  [[nodiscard]] Pe pe_count() const { return static_cast<Pe>(latest_.size() - 1); }

  // Returns whether it lives on.
  bool step(Process& process) {
    scheduler.step();
    if (process.steps_left-- == 0) process.is_dead = true;
    return !process.is_dead;
  }

  // Returns whether it has been started again.
  bool declare_loss(Process& dead) {
    dead.life.is_up = false;
    dead.life.is_expected = !is_closed_ && restarts_ > 0;
    ++outcome.losses;
    if (is_closed_) ++outcome.losses_in_quit;
    declare(dead.life);
    end_barrier_if_due();
    if (!dead.life.is_expected) return false;
    --restarts_;
    ++outcome.returns;
    Process& next = add_life(dead.life.pe, dead.life.incarnation + 1);
    next.life.is_late = true;
    declare(next.life);
    next.roster = roster();
    return true;
  }

  void close() {
    for (Pe worker = main_pe + 1; worker <= pe_count(); ++worker) {
      if (scheduler.random().one_in(4)) latest(worker).steps_left = scheduler.random().below(40);
    }
    scheduler.at(scheduler.now() + scheduler.any_delay(main_pe), [this] {
      is_closed_ = true;
      tell_all([](Process& each) { each.has_heard_of_closing = true; });
    });
  }

  void end_barrier_if_due() {
    const auto is_awaited = [](const Process* each) { return each->life.is_up && !each->sent; };
    if (std::any_of(latest_.begin() + 1, latest_.end(), is_awaited) ||
        std::exchange(has_ended_barrier_, true)) {
      return;
    }
    tell_all([this](Process& each) {
      each.expected.resize(latest_.size());
      for (Pe pe = main_pe; pe <= pe_count(); ++pe) {
        if (const auto& sent = latest(pe).sent)
          each.expected[pe] = (*sent)[each.life.pe - 1].frames;
      }
    });
  }

  Scheduler scheduler;
  MortalJob::Outcome outcome;

 private:
  Process& add_life(Pe pe, std::uint32_t incarnation) {
    Process& process = lives_.try_emplace({pe, incarnation}, pe_count()).first->second;
    process.life = {{incarnation}, pe};
    Random& random = scheduler.random();
    if (pe != main_pe && !random.one_in(3)) {
      process.steps_left =
          static_cast<int>(random.one_in(2) ? random.up_to(2000) : random.below(2000U));
    }
    return *(latest_[pe] = &process);
  }

  [[nodiscard]] std::vector<Life> roster() const {
    std::vector<Life> lives;
    for (Pe pe = main_pe; pe <= pe_count(); ++pe) lives.push_back(latest_[pe]->life);
    return lives;
  }

  void declare(const Life& life) {
    tell_all([life](Process& each) {
      if (each.life.pe != life.pe) each.news.post(life);
    });
  }

  void tell_all(const std::function<void(Process&)>& word) {
    for (Pe pe = main_pe; pe <= pe_count(); ++pe) {
      Process& each = latest(pe);
      if (!each.life.is_up) continue;
      each.told_until = std::max(each.told_until, scheduler.now() + scheduler.any_delay(pe));
      scheduler.at(each.told_until, [this, word, &each] {
        word(each);
        scheduler.notify(each.life.pe);
      });
    }
  }

  unsigned restarts_;
  std::map<std::pair<Pe, std::uint32_t>, Process> lives_;
  std::vector<Process*> latest_;  // by PE number
  bool is_closed_ = false;
  bool has_ended_barrier_ = false;
};

class MortalTransport final : public Severable {
 public:
  MortalTransport(World& world, Process& own, Port& port)
      : world_(world), own_(own), port_(port), peers_(world.pe_count() + 1) {
    for (const Life& life : own.roster) {
      if (life.is_up && life.pe != own.life.pe) greet(life);
    }
  }

  bool send(Pe to, Opcode opcode, Bytes payload, Lane lane, bool /*may_wait*/) override {
    if (!has_room(to, lane, 0)) return false;
    post(to, lane, {{}, std::pair(opcode, std::vector(payload.begin(), payload.end()))});
    return true;
  }
  bool has_room(Pe to, Lane lane, std::size_t /*size*/) override {
    return !own_.is_dead && peer(to).inbound[{&own_, lane}].size() < window;
  }
  void send_cue(const Cue& cue) override {
    post(cue.peer, Lane::system, {{}, Cue{cue.kind, own_.life.pe, cue.error}});
  }
  bool advance() override { return false; }
  [[nodiscard]] bool flushed() const override { return true; }

  const Offer* poll(PollRequest request) override {
    if (!world_.step(own_)) return nullptr;
    for (Pe pe = main_pe; pe <= world_.pe_count(); ++pe)
      has_offer(pe, Lane::system);  // for its cues
    for (const Lane lane : {Lane::system, Lane::data}) {
      for (Pe step = 0; step < peers_.size(); ++step) {
        if (has_offer((request.turn[lane] + step) % (world_.pe_count() + 1), lane)) return &offer_;
      }
    }
    return nullptr;
  }
  bool take(Lane lane, Pe sender, std::byte* into) override {
    std::deque<Frame>& frames = own_.inbound[{&peer(sender), lane}];
    if (into != nullptr) std::ranges::copy(std::get<1>(frames.front().content).second, into);
    frames.pop_front();
    world_.scheduler.note_headway();
    world_.scheduler.notify(sender);
    return true;
  }

  void cut_off(const Life& life, const std::function<void(const Offer&)>& salvage) override {
    for (const Lane lane : {Lane::system, Lane::data}) {
      while (has_offer(life.pe, lane)) salvage(offer_);
    }
    peers_[life.pe] = nullptr;
  }
  void greet(const Life& life) override {
    peers_[life.pe] = &world_.life_of(life.pe, life.incarnation);
  }

 private:
  Process& peer(Pe pe) {
    if (peers_[pe] == nullptr) world_.scheduler.fail("used a link that is lost");
    return *peers_[pe];
  }

  void post(Pe to, Lane lane, Frame frame) {
    Scheduler& scheduler = world_.scheduler;
    if (!world_.step(own_)) return;
    if (own_.sent) scheduler.fail("sent after joining the counting barrier");
    frame.arrival = scheduler.now() + scheduler.any_delay(to);
    scheduler.at(frame.arrival, [&scheduler, to] { scheduler.notify(to); });
    peer(to).inbound[{&own_, lane}].push_back(std::move(frame));
    port_.count_sent(to);
    scheduler.note_headway();
  }

  bool has_offer(Pe sender, Lane lane) {
    if (peers_[sender] == nullptr) return false;
    for (std::deque<Frame>& frames = own_.inbound[{peers_[sender], lane}];
         !frames.empty() && frames.front().arrival <= world_.scheduler.now(); frames.pop_front()) {
      if (!std::exchange(frames.front().is_counted, true)) port_.count_arrived(sender);
      if (const auto* const message = std::get_if<1>(&frames.front().content)) {
        offer_ = {{sender, message->first, message->second.size()}, lane, this};
        return true;
      }
      port_.deliver(std::get<Cue>(frames.front().content));
      world_.scheduler.notify(sender);
    }
    return false;
  }

  World& world_;
  Process& own_;
  Port& port_;
  std::vector<Process*> peers_;  // by PE number; null while the link is lost
  Offer offer_;
};

class MortalBackend final : public Backend {
 public:
  MortalBackend(World& world, Process& own) : world_(world), own_(own) {}

  Membership join(Port& port, Pacing& pacing) override {
    Membership membership;
    membership.info.this_pe = own_.life.pe;
    membership.info.pe_count = world_.pe_count();
    membership.info.hosts.resize(world_.pe_count());
    membership.info.incarnation = own_.life.incarnation;
    membership.roster = own_.roster;
    membership.transports.push_back(std::make_unique<MortalTransport>(world_, own_, port));
    pacing = {.event_count = &event_count_,
              .must_poll = true,
              .sleep = [this](auto, Duration) { nap(); },
              .news = &own_.news,
              .patience = Duration::zero()};
    return membership;
  }

  void close_to_new_lives() override { world_.close(); }
  [[nodiscard]] bool is_closed_to_new_lives() const override { return own_.has_heard_of_closing; }
  void begin_tally(std::span<const Tally> for_each_pe) override {
    if (!world_.step(own_)) return;
    own_.sent.emplace(for_each_pe.begin(), for_each_pe.end());
    world_.end_barrier_if_due();
  }
  std::optional<Tally> test_tally() override {
    if (own_.is_dead || own_.expected.empty()) return std::nullopt;
    return Tally{std::reduce(own_.expected.begin(), own_.expected.end())};
  }
  [[nodiscard]] std::span<const std::uint64_t> tally_by_sender() const override {
    return own_.expected;
  }
  void gather(Bytes /*blob*/, const std::function<void(Pe, Bytes)>& /*consume*/) override {
    world_.scheduler.fail("gathers are not simulated");
  }

  void leave() override {
    for (const auto& [source, frames] : own_.inbound) {
      if (!own_.is_dead && !source.first->is_dead && !frames.empty()) {
        world_.scheduler.fail("left with a survivor's frame on its way");
      }
    }
  }

 private:
  void nap() {
    if (own_.is_dead) throw Death();  // no std::exception, so that the library does not catch it
    world_.scheduler.nap();
  }

  World& world_;
  Process& own_;
  EventCount event_count_;
};

}  // namespace

MortalJob::Outcome MortalJob::run(const std::function<void(Dispatcher&)>& body) const {
  World world(*this);
  Settings threadless;
  threadless.quit_timeout = Duration::zero();
  threadless.progress = false;
  world.scheduler.run([&](Pe self) {
    std::string failure;
    do {
      try {
        Dispatcher job(std::make_unique<Engine>(
            std::make_unique<MortalBackend>(world, world.latest(self)), options, threadless));
        job.start();
        try {
          body(job);
        } catch (const std::exception& error) {
          failure = error.what();
        }
        if (!failure.empty()) world.scheduler.fail(failure);
      } catch (const Death&) {
        continue;
      }
    } while (world.latest(self).is_dead && world.declare_loss(world.latest(self)));
  });
  return world.outcome;
}

}  // namespace mpsystem::testing
