#include "tools/mprun/line_merger.h"

#include <algorithm>
#include <utility>

namespace mpsystem::mprun {
namespace {

constexpr std::size_t smallest_stdio_buffer = 1024;
constexpr std::size_t usual_stdio_buffer = 4096;

}  // namespace

void LineMerger::add(Pe pe, std::string_view text) {
  if (text.empty()) return;
  Source& source = sources_.try_emplace(pe, Source{pe}).first->second;
  if (source.text.empty()) waiting_.push_back(&source);
  if (const std::size_t last = text.rfind('\n'); last != std::string_view::npos) {
    source.whole = source.text.size() + last + 1;
  }
  source.text += text;
  source.cut = text.size() >= smallest_stdio_buffer;
  source.surely_cut = several_pes_ && text.size() % usual_stdio_buffer == 0;
  waiting_bytes_ += text.size();
  advance();
}

void LineMerger::close(Pe pe) {
  sources_.try_emplace(pe, Source{pe}).first->second.closed = true;
  advance();
}

void LineMerger::interject(std::string_view lines) {
  release_waiting_lines();
  if (std::exchange(in_mid_line_, nullptr) != nullptr) write_("\n");
  write_(lines);
  advance();
}

std::optional<std::uint64_t> LineMerger::awaited_prompt() const {
  const auto is_held_up = [](const Source* each) {
    return each->whole > 0 || each->closed || each->shows_unfinished_line();
  };
  if (owner_ == nullptr || owner_->cut || std::ranges::none_of(waiting_, is_held_up)) return {};
  return owners_;
}

void LineMerger::stop_waiting() {
  owner_ = nullptr;
  advance();
}

void LineMerger::advance() {
  if (owner_ != nullptr) {
    const bool finished = owner_->whole > 0;
    emit(*owner_, finished ? owner_->whole : owner_->text.size());
    // What follows its line takes its turn after the others.
    std::erase(waiting_, owner_);
    if (!owner_->text.empty()) waiting_.push_back(owner_);
    if (!finished && !owner_->closed && waiting_bytes_ <= max_waiting) return;
  }
  release_waiting_lines();
  const auto next = std::ranges::find_if(waiting_, &Source::shows_unfinished_line);
  if (next == waiting_.end()) return;
  owner_ = *next;
  ++owners_;
  waiting_.erase(next);
  emit(*owner_, owner_->text.size());
}

void LineMerger::release_waiting_lines() {
  owner_ = nullptr;
  for (Source* const source : waiting_) emit(*source, source->whole);
  for (Source* const source : waiting_) {
    if (source->closed) emit(*source, source->text.size());
  }
  std::erase_if(waiting_, [](const Source* each) { return each->text.empty(); });
}

void LineMerger::emit(Source& source, std::size_t count) {
  if (count == 0) return;
  const std::string_view text(source.text.data(), count);
  if (tags_) {
    std::string tagged = in_mid_line_ != nullptr && in_mid_line_ != &source ? "\n" : "";
    const std::string tag = source.pe == 0 ? "" : "PE " + std::to_string(source.pe) + ": ";
    bool starts_line = in_mid_line_ != &source;
    for (const char letter : text) {
      if (starts_line) tagged += tag;
      tagged += letter;
      starts_line = letter == '\n';
    }
    write_(tagged);
  } else {
    write_(text);
  }
  in_mid_line_ = text.back() == '\n' ? nullptr : &source;
  source.text.erase(0, count);
  source.whole = 0;
  waiting_bytes_ -= count;
}

}  // namespace mpsystem::mprun
