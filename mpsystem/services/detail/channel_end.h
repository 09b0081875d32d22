// The two ends of a channel. The sender packs its whole region when it starts, and what the backend
// refuses is queued there. The receiver unpacks when it is tested.
#pragma once

#include <string>

#include "mpsystem/services/detail/exchange.h"
#include "mpsystem/services/detail/region_cursor.h"
#include "mpsystem/services/detail/transfer.h"

namespace mpsystem::detail {

class ChannelEnd {
 public:
  ChannelEnd(const ChannelEnd&) = delete;
  ChannelEnd& operator=(const ChannelEnd&) = delete;
  virtual ~ChannelEnd() = default;

  void require_inactive() const;
  void start();
  bool test();
  // Makes sure that the other end needs no further call by this PE.
  virtual void see_off() {}

  [[nodiscard]] Exchange& exchange() const { return exchange_; }

 protected:
  ChannelEnd(Exchange& exchange, std::string name, Pe peer, Region region);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] Pe peer() const { return peer_; }
  [[nodiscard]] const Region& region() const { return region_; }
  [[nodiscard]] Mailboxes::Sender peers_life() const { return {peer_, incarnation_}; }
  // Throws Interrupted if, by `standing`, the life that this end was made for is over.
  void require_life(const Standing& standing) const;
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  virtual void begin() = 0;
  // Returns whether the transfer is over.
  virtual bool advance() = 0;

  Exchange& exchange_;
  std::string name_;
  std::string label_;  // for errors
  Pe peer_;
  std::uint32_t incarnation_ = 0;
  Region region_;
  bool active_ = false;
};

class SendingEnd final : public ChannelEnd {
 public:
  SendingEnd(Exchange& exchange, std::string name, Pe to, Region region);

  void see_off() override;

 private:
  void begin() override;
  bool advance() override;

  std::uint64_t queued_ = 0;  // the transfer is over once this many have left the queue
};

class ReceivingEnd final : public ChannelEnd {
 public:
  ReceivingEnd(Exchange& exchange, std::string name, Pe from, Region region);
  ~ReceivingEnd() override;

 private:
  void begin() override;
  bool advance() override;

  Mailbox& mailbox_;
  RegionCursor cursor_;
};

}  // namespace mpsystem::detail
