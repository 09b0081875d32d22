// Promise 5 as the operating system sees it, and the largest message. PE 2 sends to the main PE.
#include <doctest/doctest.h>
#include <sys/mman.h>

#include <chrono>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>

#include "tests/harness/courier.h"
#include "tests/harness/harness.h"

namespace mpsystem::testing {
namespace {

// VmRSS is the resident size, shared memory included, and VmHWM is its peak.
std::size_t process_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field + ":") continue;
  std::size_t kibibytes = 0;
  REQUIRE(static_cast<bool>(status >> kibibytes));
  return kibibytes * kibibyte;
}

std::size_t peak_growth_during(const std::function<void()>& action) {
  REQUIRE(static_cast<bool>(std::ofstream("/proc/self/clear_refs") << "5" << std::flush));
  const std::size_t before = process_bytes("VmRSS");
  action();
  return std::max(before, process_bytes("VmHWM")) - before;
}

constexpr Opcode last_opcode = 2;

void flood_for_ten_seconds(Courier& courier) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (std::chrono::steady_clock::now() < end) courier.send(main_pe, 64 * kibibyte);
  courier.send(main_pe, 0, last_opcode);
}

// It probes while it dawdles, which gives the backend every chance to take in too much.
void read_slowly(MPSystem& pe, Courier& courier) {
  while (courier.recv().opcode != last_opcode) {
    for (int probes = 0; probes < 5; ++probes) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      static_cast<void>(pe.probe());
    }
  }
}

TEST_CASE("under a 10 s flood, a slow reader and its sender each grow by less than 16 MiB") {
  on_every_pe(courier_options(), [](MPSystem& pe) {
    Courier courier(pe);
    courier.send(pe.this_pe(), 64 * kibibyte);  // makes the courier's own buffers
    courier.recv();
    meet();
    const std::size_t growth = peak_growth_during([&] {
      pe.this_pe() == main_pe ? read_slowly(pe, courier) : flood_for_ten_seconds(courier);
    });
    MESSAGE("PE ", pe.this_pe(), " grew by ", growth / kibibyte, " KiB");
    CHECK(growth < 16 * mebibyte);
  });
}

TEST_CASE("a backlog costs little more memory than it holds, whatever the size of its messages") {
  on_every_pe([](MPSystem& pe) {
    constexpr std::size_t total = 128 * mebibyte;
    for (const std::size_t size : {mebibyte, 512 * kibibyte, 64 * kibibyte, kibibyte}) {
      CAPTURE(size);
      std::vector<std::byte> message(size);
      const std::size_t growth = peak_growth_during([&] {
        for (std::size_t sent = 0; sent < total; sent += size) {
          pe.send(pe.this_pe(), data_opcode, message);
        }
      });
      CHECK(growth < total + total / 8);
      for (std::size_t received = 0; received < total;) received += pe.recv(message).size;
    }
    meet();
  });
}

// Every page of the large message differs from every other.
void write_page(Buffer page, std::size_t number) {
  std::memset(page.data(), static_cast<int>(number % 251), page.size());
  std::memcpy(page.data(), &number, sizeof number);
}

TEST_CASE("a 1 GiB message arrives intact, and one byte more is refused at once") {
  on_every_pe([](MPSystem& pe) {
    constexpr std::size_t page_size = 4 * kibibyte;
    constexpr std::size_t pages = max_message_size / page_size;
    void* memory = mmap(nullptr, max_message_size + 1, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    madvise(memory, max_message_size, MADV_HUGEPAGE);  // only a hint, for speed
    const Buffer buffer(static_cast<std::byte*>(memory), max_message_size + 1);
    if (pe.this_pe() == main_pe) {
      meet();
      CHECK(pe.recv(buffer).size == max_message_size);
      std::vector<std::byte> expected(page_size);
      std::size_t wrong_pages = 0;
      for (std::size_t page = 0; page < pages; ++page) {
        write_page(expected, page);
        if (std::memcmp(expected.data(), &buffer[page * page_size], page_size) != 0) ++wrong_pages;
      }
      CHECK(wrong_pages == 0);
    } else {
      CHECK(peak_growth_during([&] {
              CHECK_THROWS_AS(pe.send(main_pe, data_opcode, buffer), Error);
            }) < 16 * mebibyte);
      for (std::size_t page = 0; page < pages; ++page) {
        write_page(buffer.subspan(page * page_size, page_size), page);
      }
      meet();
      pe.send(main_pe, data_opcode, buffer.first(max_message_size));
    }
    CHECK(munmap(memory, buffer.size()) == 0);
  });
}

}  // namespace
}  // namespace mpsystem::testing
