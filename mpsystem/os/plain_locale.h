#pragma once

#include <clocale>

namespace mpsystem::os {

// For its lifetime, the C library's functions on this thread ignore the program's locale.
class PlainLocale {
 public:
  PlainLocale() = default;
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { uselocale(previous_); }

 private:
  // For "C", glibc returns an object of its own, which cannot fail and needs no freeing.
  locale_t previous_ = uselocale(newlocale(LC_ALL_MASK, "C", nullptr));
};

}  // namespace mpsystem::os
