// `scenes NAME [ARGUMENT]` is a program that behaves as a library's host might. Each scene returns
// its exit status, and an Error that escapes is printed and gives 1.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>

#include "mpsystem/mpsystem.h"

namespace mpsystem::testing {

struct Scene {
  Scene(const char* name, std::function<int(const std::string& argument)> play) noexcept;
};

// By the variable MODE: plain or concurrent.
std::unique_ptr<MPSystem> make_job();
std::unique_ptr<MPSystem> synced_job();

void say(const std::string& line);
inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
// Receives until the main PE's notice, then quits.
int serve_to_the_end(MPSystem& job);
// Calls `action`, and returns what its Error says, or nothing.
std::string failure_of(const std::function<void()>& action);

}  // namespace mpsystem::testing

#define DEMAND(condition) \
  ((condition)            \
       ? void()           \
       : (static_cast<void>(std::fputs("not so: " #condition "\n", stderr)), std::abort()))
