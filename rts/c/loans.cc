#include "mpsystem/loans.h"

#include <memory_resource>
#include <unordered_map>

#include "mpsystem/base/causes.h"
#include "rts/c/job.h"

using namespace mpsystem::c;
using mpsystem::Borrowed;
using mpsystem::Error;
using mpsystem::Loan;

namespace {

// C has a pointer where C++ has a handle, so these tell a good one from a bad one.
struct Held : Attachment {
  template <typename Handle>
  using ByAddress = std::pmr::unordered_map<const void*, Handle>;

  std::pmr::unsynchronized_pool_resource nodes;
  ByAddress<Loan> loans{&nodes};
  ByAddress<Borrowed> borrowed{&nodes};
};

// No call to the job is made under the lock. A handle leaves the tables before it is given up,
// since another thread may get its address straight afterwards.
template <typename Use>
auto with_held(mpsystem_job* job, Use use) {
  if (job->is_parents()) mpsystem::refuse_child(job->pe, "a function of loans");
  std::unique_lock lock(job->held_mutex, std::defer_lock);
  if (job->make_concurrent != nullptr) lock.lock();
  if (!job->held) job->held = std::make_unique<Held>();
  return use(static_cast<Held&>(*job->held));
}

template <typename Handle>
Handle extract(Held::ByAddress<Handle>& handles, const void* address) {
  auto node = handles.extract(address);
  return node ? std::move(node.mapped()) : Handle();
}

Loan take_loan(mpsystem_job* job, const void* buffer) {
  Loan loan = with_held(job, [&](Held& held) { return extract(held.loans, buffer); });
  if (loan) return loan;
  throw Error(job->pe, "this buffer is not on loan: it was never lent, or is sent or cancelled");
}

bool keep_loan(mpsystem_job* job, Loan loan, void** buffer) {
  if (!loan) return false;
  *buffer = loan.buffer().data();
  with_held(job, [&](Held& held) { held.loans.emplace(*buffer, std::move(loan)); });
  return true;
}

std::span<const mpsystem::Bytes> parts_of(mpsystem_job* job, const iovec* parts, size_t count) {
  thread_local std::vector<mpsystem::Bytes> spans;
  spans.clear();
  if (count != 0) non_null(job, parts, "the array of parts");
  for (const iovec& part : std::span(parts, count)) {
    spans.push_back(payload_of(job, part.iov_base, part.iov_len));
  }
  return spans;
}

}  // namespace

int mpsystem_sendv(mpsystem_job* job, uint32_t to, uint32_t opcode, const iovec* parts,
                   size_t count) {
  return guarded(job, [&] { sendv(started(job), to, opcode, parts_of(job, parts, count)); });
}

int mpsystem_try_sendv(mpsystem_job* job, uint32_t to, uint32_t opcode, const iovec* parts,
                       size_t count) {
  return guarded(job,
                 [&] { return try_sendv(started(job), to, opcode, parts_of(job, parts, count)); });
}

int mpsystem_loan(mpsystem_job* job, uint32_t to, size_t capacity, void** buffer) {
  return guarded(job, [&] {
    non_null(job, buffer, "the place for the buffer");
    keep_loan(job, loan(started(job), to, capacity), buffer);
  });
}

int mpsystem_try_loan(mpsystem_job* job, uint32_t to, size_t capacity, void** buffer) {
  return guarded(job, [&] {
    non_null(job, buffer, "the place for the buffer");
    return keep_loan(job, try_loan(started(job), to, capacity), buffer);
  });
}

int mpsystem_send_loan(mpsystem_job* job, void* buffer, uint32_t opcode, size_t size) {
  return guarded(job, [&] {
    Loan loan = take_loan(job, buffer);
    try {
      loan.send(opcode, size);
    } catch (...) {
      keep_loan(job, std::move(loan), &buffer);
      throw;
    }
  });
}

int mpsystem_cancel_loan(mpsystem_job* job, void* buffer) {
  return guarded(job, [&] { take_loan(job, buffer).cancel(); });
}

int mpsystem_borrow(mpsystem_job* job, const void** payload, mpsystem_envelope* envelope) {
  return guarded(job, [&] {
    non_null(job, payload, "the place for the payload");
    non_null(job, envelope, "the envelope");
    Borrowed message = borrow(started(job));
    *envelope = to_c(message.envelope());
    *payload = message.payload().data();
    with_held(job, [&](Held& held) { held.borrowed.emplace(*payload, std::move(message)); });
  });
}

int mpsystem_return(mpsystem_job* job, const void* payload) {
  return guarded(job, [&] {
    if (!with_held(job, [&](Held& held) { return extract(held.borrowed, payload); })) {
      throw Error(job->pe, "this payload is not borrowed: it never was, or has been returned");
    }
  });
}
