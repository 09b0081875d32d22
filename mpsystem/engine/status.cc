#include "mpsystem/engine/status.h"

#include <algorithm>
#include <map>
#include <thread>

#include "mpsystem/launcher/protocol.h"
#include "mpsystem/wait/waiter.h"
#include "mpsystem/work/cpu_meter.h"

namespace mpsystem {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_peers_named = 16;
constexpr std::size_t room_for_spans = 400;  // bytes of a status line
constexpr auto time_to_watch_cpu = 250ms;
// Of that time, waiting in the library takes less than this part, even where it must poll.
constexpr int idle_divisor = 8;

std::string lasting(Duration since) { return " for " + launcher::in_seconds(clock_now() - since); }

std::string bytes(std::uint64_t count) { return std::to_string(count) + " B"; }

template <typename Figures, typename Describe>
std::string by_peer(const char* label, const char* direction, const Figures& figures,
                    Describe describe) {
  std::string text;
  std::size_t named = 0;
  for (const auto& [peer, figure] : figures) {
    if (named == max_peers_named) {
      return text + ", and " + std::to_string(figures.size() - named) + " more PEs";
    }
    text.append(named++ == 0 ? label : ", ").append(describe(figure)).append(direction);
    text += std::to_string(peer);
  }
  return text;
}

std::string describe(const Survey& survey) {
  const auto unread = [](const Survey::Unread& each) {
    return std::to_string(each.messages) + (each.messages == 1 ? " message (" : " messages (") +
           bytes(each.bytes) + ")";
  };
  const std::string text = by_peer("; unread: ", " from PE ", survey.unread, unread) +
                           by_peer("; unsent: ", " to PE ", survey.unsent, bytes) +
                           by_peer("; refused: ", " to PE ", survey.refused, bytes);
  return text.empty() ? "; nothing unread or unsent" : text;
}

// Each name once, the one that has been open for longest first.
std::string describe(std::vector<work::OpenSpan> spans) {
  std::ranges::sort(spans, {}, &work::OpenSpan::begin);
  std::map<std::string_view, std::size_t> unnamed;
  for (const work::OpenSpan& span : spans) ++unnamed[span.name.text()];
  std::string text;
  std::size_t named = 0;
  for (const work::OpenSpan& span : spans) {
    const std::size_t count = std::exchange(unnamed[span.name.text()], 0);
    if (count == 0) continue;
    if (text.size() > room_for_spans) {
      return text + ", and " + std::to_string(spans.size() - named) + " more";
    }
    text += (named == 0 ? "; spans: " : ", ") + span.name.quoted() + lasting(span.begin);
    if (count > 1) text += " (oldest of " + std::to_string(count) + ")";
    named += count;
  }
  return text;
}

std::string doing(const Status& status) {
  if (status.quit_began != forever)
    return std::string(launcher::in_quit) + lasting(status.quit_began);
  const auto [name, peer] = status.call;
  const char* const state = status.working.value_or(false) ? "working" : "idle";
  if (name == nullptr && status.working) return state;
  if (name == nullptr)
    return (status.survey ? "computing" : "busy in a call") + lasting(status.since);
  const std::string to = peer == 0 ? "" : " to PE " + std::to_string(peer);
  std::string blocked = "in " + (name + to) + lasting(status.since);
  if (!status.working) return blocked;
  // A runtime's thread for messages is in wait whatever the others do.
  return *status.working && name == std::string_view("wait") ? state : state + (", " + blocked);
}

}  // namespace

std::string Status::text() const {
  return doing(*this) + collectives + describe(spans) + (survey ? describe(*survey) : "");
}

std::optional<bool> is_working(work::State state) {
  if (state.judge == work::Judge::waits) return std::nullopt;
  if (state.busy || state.judge == work::Judge::runtime) return state.busy;
  work::CpuMeter meter;
  std::this_thread::sleep_for(time_to_watch_cpu);
  const auto [elapsed, ran, queued] = meter.read();
  return ran + queued >= elapsed / idle_divisor;
}

}  // namespace mpsystem
