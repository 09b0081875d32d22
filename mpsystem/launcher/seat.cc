#include "mpsystem/launcher/seat.h"

#include <iterator>
#include <sstream>

namespace mpsystem::launcher {

std::string Seat::text() const {
  std::string text;
  for (const std::int64_t number :
       std::initializer_list<std::int64_t>{rank, size, main_rank, host, host_timeout.count(),
                                           plaintext, is_private, incarnation, slots, slot}) {
    text += std::to_string(number) + " ";
  }
  return text + as_words(addresses);
}

Seat Seat::parse(const std::string& text) {
  std::istringstream words(text);
  words.imbue(std::locale::classic());
  Seat seat;
  Duration::rep host_timeout = 0;
  words >> seat.rank >> seat.size >> seat.main_rank >> seat.host >> host_timeout >>
      seat.plaintext >> seat.is_private >> seat.incarnation >> seat.slots >> seat.slot;
  seat.host_timeout = Duration(host_timeout);
  seat.addresses.assign(std::istream_iterator<std::string>(words), {});
  return seat;
}

std::string as_words(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += word + " ";
  return text;
}

std::vector<std::string> words_in(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace mpsystem::launcher
