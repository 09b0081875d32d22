#include "tools/mprun/line_merger.h"

#include <doctest/doctest.h>

namespace mpsystem::mprun {
namespace {

struct Screen {
  explicit Screen(bool tags = false)
      : merger([this](std::string_view more) { text += more; }, tags, true) {}

  std::string text;
  LineMerger merger;
};

std::string full_buffer() { return std::string(4000, 'a') + "\nbegun"; }

TEST_CASE("a prompt shows at once, and lines wait for its end") {
  Screen screen;
  screen.merger.add(1, "one\nname? ");
  CHECK_FALSE(screen.merger.awaited_prompt());
  screen.merger.add(2, "two\n");
  CHECK(screen.text == "one\nname? ");
  CHECK(screen.merger.awaited_prompt());
  SUBCASE("which comes") {
    screen.merger.add(1, "me\nnext? ");
    CHECK(screen.text == "one\nname? me\ntwo\nnext? ");
  }
  SUBCASE("but not for ever") {
    screen.merger.stop_waiting();
    CHECK(screen.text == "one\nname? two\n");
  }
  SUBCASE("unless mprun has something to say") {
    screen.merger.interject("mprun\n");
    CHECK(screen.text == "one\nname? two\nmprun\n");
  }
}

TEST_CASE("a line that a full buffer has cut is finished however long that takes") {
  for (const Pe pe : {1U, 2U}) {
    Screen screen;
    screen.merger.add(pe, full_buffer());
    screen.merger.add(3, "other\n");
    CHECK_FALSE(screen.merger.awaited_prompt());
    screen.merger.add(pe, " and ended\n");
    CHECK(screen.text.ends_with(pe == main_pe ? "\nbegun and ended\nother\n"
                                              : "\nother\nbegun and ended\n"));
  }
}

TEST_CASE("the main PE's stdio buffer holds nobody up") {
  Screen screen;
  screen.merger.add(1, std::string(4090, 'a') + "\nbegun");
  screen.merger.add(2, "ready\n");
  CHECK(screen.text.ends_with("a\nready\n"));
}

TEST_CASE("memory is bounded, and nothing is lost") {
  Screen screen;
  screen.merger.add(1, full_buffer());
  screen.merger.add(2, std::string(LineMerger::max_waiting, 'b') + "\n");
  CHECK(screen.text.ends_with("b\n"));
  screen.merger.add(3, std::string(LineMerger::max_line, 'c'));
  CHECK(screen.text.ends_with("c"));
  screen.merger.close(3);
  screen.merger.add(2, full_buffer());
  screen.merger.close(2);
  CHECK(screen.text.ends_with("\nbegun"));
}

TEST_CASE("a tag starts every line, and what is left of a broken one") {
  Screen screen(true);
  screen.merger.add(1, "a\n\nb");
  screen.merger.add(1, "c");
  screen.merger.add(12, "d\n");
  screen.merger.stop_waiting();
  screen.merger.add(1, "e\n");
  screen.merger.add(0, "mpirun\n");
  CHECK(screen.text == "PE 1: a\nPE 1: \nPE 1: bc\nPE 12: d\nPE 1: e\nmpirun\n");
}

}  // namespace
}  // namespace mpsystem::mprun
