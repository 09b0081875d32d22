#include "mpsystem/launcher/census.h"

#include <iterator>
#include <sstream>

#include "mpsystem/launcher/seat.h"

namespace mpsystem::launcher::census {

std::string line_of(const Life& life) {
  std::string text;
  for (const std::int64_t number :
       std::initializer_list<std::int64_t>{life.pe, life.incarnation, life.is_up, life.is_expected,
                                           life.status, life.is_late, life.host, life.port}) {
    text += std::to_string(number) + " ";
  }
  return text + as_words(life.addresses) + "\n";
}

Life take_life(std::string_view& lines) {
  const std::size_t length = lines.find('\n') + 1;
  std::istringstream words(std::string(lines.substr(0, length)));
  lines.remove_prefix(length);
  words.imbue(std::locale::classic());
  Life life;
  words >> life.pe >> life.incarnation >> life.is_up >> life.is_expected >> life.status >>
      life.is_late >> life.host >> life.port;
  life.addresses.assign(std::istream_iterator<std::string>(words), {});
  return life;
}

}  // namespace mpsystem::launcher::census
