// Every operation on every type, with MPI's own collectives as the reference. MPI's default error
// handler aborts, so its calls need no checks.
#include <mpi.h>

#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include "mpsystem/services/collectives.h"
#include "tests/services/random_collective.h"
#include "tests/services/service_job.h"

namespace mpsystem::testing {
namespace {

constexpr int compared_length = 50;

// Floating values are small and whole, so that no order of operations rounds them.
template <typename T>
std::vector<T> sample_values(Random& random) {
  std::vector<T> values(compared_length);
  for (T& value : values) {
    const bool small = std::is_floating_point_v<T> || random.one_in(2);
    value = small ? static_cast<T>(random.below(7) - 3) : static_cast<T>(random.next());
  }
  return values;
}

template <typename T, typename Operation>
void compare_reduction(Dispatcher& job, Random& random, MPI_Datatype type, const std::string& name,
                       Operation operation, MPI_Op mpi_operation) {
  INFO(name);
  auto ours = sample_values<T>(random);
  auto theirs = ours;
  all_reduce(job, ours, operation);
  MPI_Allreduce(MPI_IN_PLACE, theirs.data(), compared_length, type, mpi_operation, MPI_COMM_WORLD);
  CHECK(ours == theirs);
}

// MPICH 4.0 orders unsigned numbers as if they were signed. So the reference is its signed order
// with the top bits flipped, which is the unsigned order.
template <typename T, typename Operation>
void compare_unsigned_order(Dispatcher& job, Random& random, Operation operation,
                            MPI_Op mpi_operation) {
  const auto flipped = [](std::vector<T> values) {
    for (T& value : values)
      value ^= static_cast<T>(std::numeric_limits<std::make_signed_t<T>>::min());
    return values;
  };
  const std::array signed_types{MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T};
  auto ours = sample_values<T>(random);
  auto theirs = flipped(ours);
  all_reduce(job, ours, operation);
  MPI_Allreduce(MPI_IN_PLACE, theirs.data(), compared_length,
                signed_types.at(std::countr_zero(sizeof(T))), mpi_operation, MPI_COMM_WORLD);
  CHECK(ours == flipped(theirs));
}

template <typename T>
void compare_type(Dispatcher& job, MPI_Datatype type) {
  INFO(sizeof(T), " bytes, signed: ", std::is_signed_v<T>, ", integer: ", std::is_integral_v<T>);
  Random random = seeded(6).split(job.this_pe());
  compare_reduction<T>(job, random, type, "sum", op::sum, MPI_SUM);
  compare_reduction<T>(job, random, type, "product", op::product, MPI_PROD);
  if constexpr (std::is_unsigned_v<T>) {
    compare_unsigned_order<T>(job, random, op::min, MPI_MIN);
    compare_unsigned_order<T>(job, random, op::max, MPI_MAX);
  } else {
    compare_reduction<T>(job, random, type, "min", op::min, MPI_MIN);
    compare_reduction<T>(job, random, type, "max", op::max, MPI_MAX);
  }
  if constexpr (std::is_integral_v<T>) {
    compare_reduction<T>(job, random, type, "bit_and", op::bit_and, MPI_BAND);
    compare_reduction<T>(job, random, type, "bit_or", op::bit_or, MPI_BOR);
    compare_reduction<T>(job, random, type, "bit_xor", op::bit_xor, MPI_BXOR);
    compare_reduction<T>(job, random, type, "logical_and", op::logical_and, MPI_LAND);
    compare_reduction<T>(job, random, type, "logical_or", op::logical_or, MPI_LOR);
    compare_reduction<T>(job, random, type, "logical_xor", op::logical_xor, MPI_LXOR);
  }
}

// The few sample values tie often, and locations fall as PE numbers rise.
template <typename T, typename Operation>
void compare_located(Dispatcher& job, MPI_Datatype type, Operation operation,
                     MPI_Op mpi_operation) {
  struct Pair {
    T value;
    int location;
  };
  Random random = seeded(7).split(job.this_pe());
  const auto location = static_cast<int>(job.pe_count() - job.this_pe());
  std::vector<Located<T>> ours;
  std::vector<Pair> theirs;
  for (const T value : sample_values<T>(random)) {
    ours.push_back({value, location});
    theirs.push_back({value, location});
  }
  all_reduce(job, ours, operation);
  MPI_Allreduce(MPI_IN_PLACE, theirs.data(), compared_length, type, mpi_operation, MPI_COMM_WORLD);
  for (std::size_t at = 0; at < ours.size(); ++at) {
    CHECK(ours[at] == Located<T>{theirs[at].value, theirs[at].location});
  }
}

TEST_CASE("all_reduce agrees with MPI_Allreduce") {
  with_services([](Dispatcher& job) {
    compare_type<std::int8_t>(job, MPI_INT8_T);
    compare_type<std::int16_t>(job, MPI_INT16_T);
    compare_type<std::int32_t>(job, MPI_INT32_T);
    compare_type<std::int64_t>(job, MPI_INT64_T);
    compare_type<std::uint8_t>(job, MPI_UINT8_T);
    compare_type<std::uint16_t>(job, MPI_UINT16_T);
    compare_type<std::uint32_t>(job, MPI_UINT32_T);
    compare_type<std::uint64_t>(job, MPI_UINT64_T);
    compare_type<float>(job, MPI_FLOAT);
    compare_type<double>(job, MPI_DOUBLE);
    compare_type<long double>(job, MPI_LONG_DOUBLE);
    compare_located<int>(job, MPI_2INT, op::min_located, MPI_MINLOC);
    compare_located<int>(job, MPI_2INT, op::max_located, MPI_MAXLOC);
    compare_located<double>(job, MPI_DOUBLE_INT, op::min_located, MPI_MINLOC);
    compare_located<double>(job, MPI_DOUBLE_INT, op::max_located, MPI_MAXLOC);
  });
}

// The signature is MPI's.
// NOLINTNEXTLINE(readability-non-const-parameter)
void compose_for_mpi(void* left, void* right, int* length, MPI_Datatype* /*type*/) {
  const std::span results(static_cast<Word*>(right), static_cast<std::size_t>(*length));
  std::transform(results.begin(), results.end(), static_cast<Word*>(left), results.begin(),
                 [](Word later, Word earlier) { return compose(earlier, later); });
}

// Counts and offsets, as MPI wants them.
struct Displacements {
  explicit Displacements(Counts shares)
      : counts(shares.begin(), shares.end()), offsets(shares.size()) {
    std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  }

  std::vector<int> counts;
  std::vector<int> offsets;
};

void run_in_mpi(RandomCollective& call, MPI_Comm members, MPI_Op composition) {
  const Word* const from = call.from.data();
  Word* const into = call.into.data();
  const auto sent = static_cast<int>(call.from.size());
  const auto received = static_cast<int>(call.into.size());
  const auto root = static_cast<int>(call.root);
  const Displacements out(call.out_counts);
  const Displacements in(call.in_counts);
  MPI_Datatype word = MPI_UINT32_T;
  using enum detail::CollectiveKind;
  if (call.kind == broadcast) MPI_Bcast(into, received, word, root, members);
  if (call.kind == all_reduce) MPI_Allreduce(from, into, received, word, composition, members);
  if (call.kind == reduce) MPI_Reduce(from, into, received, word, composition, root, members);
  if (call.kind == gather || call.kind == uneven_gather) {
    MPI_Gatherv(from, sent, word, into, in.counts.data(), in.offsets.data(), word, root, members);
  } else if (call.kind == all_gather || call.kind == uneven_all_gather) {
    MPI_Allgatherv(from, sent, word, into, in.counts.data(), in.offsets.data(), word, members);
  } else if (call.kind == scatter || call.kind == uneven_scatter) {
    MPI_Scatterv(from, out.counts.data(), out.offsets.data(), word, into, received, word, root,
                 members);
  } else if (call.kind == all_to_all || call.kind == uneven_all_to_all) {
    MPI_Alltoallv(from, out.counts.data(), out.offsets.data(), word, into, in.counts.data(),
                  in.offsets.data(), word, members);
  }
}

TEST_CASE("every collective agrees with MPI's, on random groups, roots and sizes") {
  with_services([](Dispatcher& job) {
    MPI_Op composition{};
    MPI_Op_create(compose_for_mpi, 0, &composition);
    Random random = seeded(9);
    for (std::uint32_t tag = 0; tag < 3; ++tag) {
      const std::vector<Pe> pes = random_members(random, job.pe_count());
      const auto own = std::ranges::find(pes, job.this_pe());
      MPI_Comm members{};
      MPI_Comm_split(MPI_COMM_WORLD, own != pes.end() ? 0 : MPI_UNDEFINED,
                     static_cast<int>(own - pes.begin()), &members);
      if (own == pes.end()) continue;
      const Group group(job, pes, tag);
      for (std::uint64_t turn = 0; turn < RandomCollective::kinds; ++turn) {
        RandomCollective ours(random.split(turn), turn, group, 80'000);
        RandomCollective theirs = ours;
        INFO(ours.describe());
        ours.begin(group).wait();
        run_in_mpi(theirs, members, composition);
        CHECK(ours.into == theirs.into);
      }
      MPI_Comm_free(&members);
    }
    MPI_Op_free(&composition);
  });
}

// A PE goes straight from ours into MPI's, so ours must not leave work for a later call.
TEST_CASE("broadcast, reduce and gather agree with MPI's, from every root") {
  with_services([](Dispatcher& job) {
    constexpr int length = 300'000;
    Random random = seeded(8).split(job.this_pe());
    std::vector<unsigned> mine(length);
    for (unsigned& value : mine) value = static_cast<unsigned>(random.next());
    for (Pe root = 1; root <= job.pe_count(); ++root) {
      const int rank = static_cast<int>(root) - 1;
      auto ours = mine;
      auto theirs = mine;
      reduce(job, ours, op::sum, root);
      MPI_Reduce(mine.data(), theirs.data(), length, MPI_UNSIGNED, MPI_SUM, rank, MPI_COMM_WORLD);
      if (job.this_pe() == root) CHECK(ours == theirs);

      broadcast(job, ours, root);
      MPI_Bcast(theirs.data(), length, MPI_UNSIGNED, rank, MPI_COMM_WORLD);
      CHECK(ours == theirs);

      ours.resize(mine.size() * job.pe_count());
      theirs.resize(ours.size());
      gather(job, mine, ours, root);
      MPI_Gather(mine.data(), length, MPI_UNSIGNED, theirs.data(), length, MPI_UNSIGNED, rank,
                 MPI_COMM_WORLD);
      if (job.this_pe() == root) CHECK(ours == theirs);
    }
  });
}

}  // namespace
}  // namespace mpsystem::testing
