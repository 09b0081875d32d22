#include "tools/mprun/census.h"

#include "mpsystem/launcher/protocol.h"

namespace mpsystem::mprun {

using launcher::census::say;
using launcher::census::Word;

Census::Census(const Plan& plan, Agents& agents, const TcpJob& tcp)
    : agents_(agents), tcp_(tcp), pes_(plan.pe_count), undeclared_(plan.pe_count) {
  const auto size = static_cast<int>(plan.pe_count);
  for (int rank = 0; rank < size; ++rank) {
    const Pe pe = plan.pe_of_rank(rank);
    pes_[pe - 1].declared.pe = pe;
    pes_[pe - 1].declared.host = tcp.host_of(rank);
  }
}

void Census::note_launch(Pe pe) {
  Entry& entry = pes_[pe - 1];
  if (std::exchange(entry.stage, Stage::starting) != Stage::due) ++entry.incarnation;
}

void Census::enlist(Pe pe, std::string_view card) {
  const auto [port, charter] = launcher::split_number(card);
  if (pe == main_pe) charter_ = charter;
  Life& life = pes_[pe - 1].declared;
  life.status = 0;
  life.is_expected = false;
  life.is_late = has_begun_;
  life.port = static_cast<unsigned>(port);
  life.addresses = tcp_.seat_of(agents_.hello_of(pe)).addresses;
  declare(pe, true);
}

void Census::note_loss(Pe pe, int status, bool is_expected) {
  Life& life = pes_[pe - 1].declared;
  life.status = status;
  life.is_expected = is_expected;
  life.addresses.clear();
  declare(pe, false);
}

void Census::declare(Pe pe, bool is_up) {
  Entry& entry = pes_[pe - 1];
  if (entry.incarnation == 0 && entry.stage != Stage::up) --undeclared_;
  entry.declared.incarnation = entry.incarnation;
  entry.declared.is_up = is_up;
  entry.stage = Stage::down;  // so that it does not hear of itself
  if (has_begun_) tell_all(say(Word::news, launcher::census::line_of(entry.declared)));
  if (is_up) entry.stage = Stage::up;
  if (has_begun_ && is_up) tell(pe, roster());
  if (has_begun_ || undeclared_ > 0) return;
  has_begun_ = true;
  tell_all(roster());
}

void Census::close() {
  is_closed_ = true;
  tell_all(say(Word::close));
}

std::string Census::roster() const {
  std::string lines;
  for (const Entry& entry : pes_) lines += launcher::census::line_of(entry.declared);
  return say(Word::roster, lines + charter_);
}

// Only a process's first job survives.
void Census::tell(Pe pe, const std::string& value) {
  launcher::for_each_piece(value, [&](const std::string& piece) {
    agents_.send(pe, Message(Kind::value, 0, launcher::census::judge, piece));
  });
}

void Census::tell_all(const std::string& value) {
  for (Pe pe = main_pe; pe <= pes_.size(); ++pe) {
    if (stage_of(pe) == Stage::up) tell(pe, value);
  }
}

}  // namespace mpsystem::mprun
