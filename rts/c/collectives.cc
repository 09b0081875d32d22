#include "mpsystem/services/collectives.h"

#include "rts/c/services.h"

using namespace mpsystem;
using namespace mpsystem::c;

namespace {

// Turns the arguments of one call into C++'s.
class Arguments {
 public:
  using Holder = std::optional<Pe>;

  Arguments(mpsystem_job* job, mpsystem_group* group)
      : scope(scope_of(job, group)),
        job_(job),
        members_(group != nullptr ? services_of(job).groups.at(job, group).group.members().size()
                                  : started(job).pe_count()) {}

  [[nodiscard]] Buffer array(const void* data, size_t size, size_t count = 1) const {
    if (__builtin_mul_overflow(count, size, &size)) refuse_length();
    auto* const bytes = static_cast<std::byte*>(const_cast<void*>(data));
    return {size == 0 ? bytes : non_null(job_, bytes, "the data"), size};
  }

  // The rest give nothing on a PE other than `holder`, if there is one.
  [[nodiscard]] Buffer shares(const void* data, size_t size, Holder holder = {}) const {
    return array(data, size, holds(holder) ? members_ : 0);
  }
  [[nodiscard]] Counts counts(const size_t* sizes, Holder holder = {}) const {
    return holds(holder) ? Counts(non_null(job_, sizes, "the array of sizes"), members_) : Counts();
  }
  [[nodiscard]] Buffer shares(const void* data, const size_t* sizes, Holder holder = {}) const {
    size_t total = 0;
    for (const size_t size : counts(sizes, holder)) {
      if (__builtin_add_overflow(total, size, &total)) refuse_length();
    }
    return array(data, total);
  }

  Scope scope;

 private:
  [[nodiscard]] bool holds(Holder holder) const { return !holder || holder == job_->pe; }
  [[noreturn]] void refuse_length() const { throw Error(job_->pe, "the array is too long"); }

  mpsystem_job* job_;
  size_t members_;
};

// `make` is given the Arguments, and returns the Request.
template <typename Make>
int begin(mpsystem_job* job, mpsystem_group* group, mpsystem_request** request, Make make) {
  return serve(job, [&](Dispatcher& /*all*/) {
    *non_null(job, request, "the place for the request") = nullptr;
    *request = services_of(job).requests.add(make(Arguments(job, group)));
  });
}

template <typename Make>
int run(mpsystem_job* job, Make make) {
  return serve(job, [&](Dispatcher& /*all*/) { make(Arguments(job, nullptr)).wait(); });
}

struct Operation {
  mpsystem_operation* function;
  void* context;
  size_t element_size;
};

detail::OperationKind kind_of(mpsystem_operation* function) {
  using enum detail::OperationKind;
  if (function == mpsystem_sum_int64 || function == mpsystem_sum_double) return sum;
  if (function == mpsystem_min_int64 || function == mpsystem_min_double) return min;
  if (function == mpsystem_max_int64 || function == mpsystem_max_double) return max;
  return own;
}

Request begin_reduction(mpsystem_job* job, const Arguments& with, detail::CollectiveKind kind,
                        void* data, size_t count, std::shared_ptr<const Operation> operation,
                        Pe root) {
  const size_t element_size = operation->element_size;
  non_null(job, operation->function, "the operation");
  if (element_size == 0) throw Error(job->pe, "an element cannot have 0 bytes");
  const detail::OperationKind operation_kind = kind_of(operation->function);
  const auto combine = [](const void* erased, const std::byte* left, const std::byte* right,
                          Buffer result) {
    const auto& self = *static_cast<const Operation*>(erased);
    self.function(left, right, result.data(), result.size() / self.element_size, self.context);
  };
  return detail::begin_collective(
      with.scope, detail::Operands(kind, root, with.array(data, element_size, count), element_size,
                                   {std::move(operation), combine, operation_kind}));
}

template <typename T, const auto& operation>
void combine_arrays(const void* left, const void* right, void* result, size_t count) {
  detail::combine<T, std::remove_cvref_t<decltype(operation)>>(
      &operation, static_cast<const std::byte*>(left), static_cast<const std::byte*>(right),
      {static_cast<std::byte*>(result), count * sizeof(T)});
}

// Each of these gives the `make` of one collective.

auto barrier_of() {
  return [](const Arguments& with) { return begin_barrier(with.scope); };
}

auto broadcast_of(void* data, size_t size, Pe root) {
  return [=](const Arguments& with) {
    return begin_broadcast(with.scope, with.array(data, size), root);
  };
}

auto gather_of(const void* mine, size_t size, void* all, Pe root) {
  return [=](const Arguments& with) {
    return begin_gather(with.scope, with.array(mine, size), with.shares(all, size, root), root);
  };
}

auto all_gather_of(const void* mine, size_t size, void* all) {
  return [=](const Arguments& with) {
    return begin_all_gather(with.scope, with.array(mine, size), with.shares(all, size));
  };
}

auto scatter_of(const void* all, void* mine, size_t size, Pe root) {
  return [=](const Arguments& with) {
    return begin_scatter(with.scope, with.shares(all, size, root), with.array(mine, size), root);
  };
}

auto all_to_all_of(const void* out, void* in, size_t size) {
  return [=](const Arguments& with) {
    return begin_all_to_all(with.scope, with.shares(out, size), with.shares(in, size));
  };
}

}  // namespace

int mpsystem_test(mpsystem_job* job, mpsystem_request* request) {
  return serve(job, [&](Dispatcher& /*all*/) {
    auto& requests = services_of(job).requests;
    Request& tested = requests.at(job, request);
    try {
      if (!tested.test()) return false;
    } catch (...) {
      requests.remove(job, request);
      throw;
    }
    requests.remove(job, request);
    return true;
  });
}

int mpsystem_finish(mpsystem_job* job, mpsystem_request* request) {
  return serve(job, [&](Dispatcher& /*all*/) {
    auto& requests = services_of(job).requests;
    Request awaited = std::move(requests.at(job, request));
    requests.remove(job, request);
    awaited.wait();
  });
}

int mpsystem_barrier(mpsystem_job* job) { return run(job, barrier_of()); }

int mpsystem_begin_barrier(mpsystem_job* job, mpsystem_group* group, mpsystem_request** request) {
  return begin(job, group, request, barrier_of());
}

int mpsystem_broadcast(mpsystem_job* job, void* data, size_t size, uint32_t root) {
  return run(job, broadcast_of(data, size, root));
}

int mpsystem_begin_broadcast(mpsystem_job* job, mpsystem_group* group, void* data, size_t size,
                             uint32_t root, mpsystem_request** request) {
  return begin(job, group, request, broadcast_of(data, size, root));
}

int mpsystem_reduce(mpsystem_job* job, void* data, size_t count, size_t element_size,
                    mpsystem_operation* operation, void* context, uint32_t root) {
  const Operation erased{operation, context, element_size};
  return run(job, [&](const Arguments& with) {
    return begin_reduction(job, with, detail::CollectiveKind::reduce, data, count,
                           detail::unowned(erased), root);
  });
}

int mpsystem_begin_reduce(mpsystem_job* job, mpsystem_group* group, void* data, size_t count,
                          size_t element_size, mpsystem_operation* operation, void* context,
                          uint32_t root, mpsystem_request** request) {
  const Operation erased{operation, context, element_size};
  return begin(job, group, request, [&](const Arguments& with) {
    return begin_reduction(job, with, detail::CollectiveKind::reduce, data, count,
                           std::make_shared<Operation>(erased), root);
  });
}

int mpsystem_all_reduce(mpsystem_job* job, void* data, size_t count, size_t element_size,
                        mpsystem_operation* operation, void* context) {
  const Operation erased{operation, context, element_size};
  return run(job, [&](const Arguments& with) {
    return begin_reduction(job, with, detail::CollectiveKind::all_reduce, data, count,
                           detail::unowned(erased), 0);
  });
}

int mpsystem_begin_all_reduce(mpsystem_job* job, mpsystem_group* group, void* data, size_t count,
                              size_t element_size, mpsystem_operation* operation, void* context,
                              mpsystem_request** request) {
  const Operation erased{operation, context, element_size};
  return begin(job, group, request, [&](const Arguments& with) {
    return begin_reduction(job, with, detail::CollectiveKind::all_reduce, data, count,
                           std::make_shared<Operation>(erased), 0);
  });
}

int mpsystem_gather(mpsystem_job* job, const void* mine, size_t size, void* all, uint32_t root) {
  return run(job, gather_of(mine, size, all, root));
}

int mpsystem_begin_gather(mpsystem_job* job, mpsystem_group* group, const void* mine, size_t size,
                          void* all, uint32_t root, mpsystem_request** request) {
  return begin(job, group, request, gather_of(mine, size, all, root));
}

int mpsystem_all_gather(mpsystem_job* job, const void* mine, size_t size, void* all) {
  return run(job, all_gather_of(mine, size, all));
}

int mpsystem_begin_all_gather(mpsystem_job* job, mpsystem_group* group, const void* mine,
                              size_t size, void* all, mpsystem_request** request) {
  return begin(job, group, request, all_gather_of(mine, size, all));
}

int mpsystem_scatter(mpsystem_job* job, const void* all, void* mine, size_t size, uint32_t root) {
  return run(job, scatter_of(all, mine, size, root));
}

int mpsystem_begin_scatter(mpsystem_job* job, mpsystem_group* group, const void* all, void* mine,
                           size_t size, uint32_t root, mpsystem_request** request) {
  return begin(job, group, request, scatter_of(all, mine, size, root));
}

int mpsystem_all_to_all(mpsystem_job* job, const void* out, void* in, size_t size) {
  return run(job, all_to_all_of(out, in, size));
}

int mpsystem_begin_all_to_all(mpsystem_job* job, mpsystem_group* group, const void* out, void* in,
                              size_t size, mpsystem_request** request) {
  return begin(job, group, request, all_to_all_of(out, in, size));
}

int mpsystem_begin_uneven_gather(mpsystem_job* job, mpsystem_group* group, const void* mine,
                                 size_t size, void* all, const size_t* sizes, uint32_t root,
                                 mpsystem_request** request) {
  return begin(job, group, request, [&](const Arguments& with) {
    return begin_uneven_gather(with.scope, with.array(mine, size), with.shares(all, sizes, root),
                               with.counts(sizes, root), root);
  });
}

int mpsystem_begin_uneven_all_gather(mpsystem_job* job, mpsystem_group* group, const void* mine,
                                     size_t size, void* all, const size_t* sizes,
                                     mpsystem_request** request) {
  return begin(job, group, request, [&](const Arguments& with) {
    return begin_uneven_all_gather(with.scope, with.array(mine, size), with.shares(all, sizes),
                                   with.counts(sizes));
  });
}

int mpsystem_begin_uneven_scatter(mpsystem_job* job, mpsystem_group* group, const void* all,
                                  const size_t* sizes, void* mine, size_t size, uint32_t root,
                                  mpsystem_request** request) {
  return begin(job, group, request, [&](const Arguments& with) {
    return begin_uneven_scatter(with.scope, with.shares(all, sizes, root), with.counts(sizes, root),
                                with.array(mine, size), root);
  });
}

int mpsystem_begin_uneven_all_to_all(mpsystem_job* job, mpsystem_group* group, const void* out,
                                     const size_t* out_sizes, void* in, const size_t* in_sizes,
                                     mpsystem_request** request) {
  return begin(job, group, request, [&](const Arguments& with) {
    return begin_uneven_all_to_all(with.scope, with.shares(out, out_sizes), with.counts(out_sizes),
                                   with.shares(in, in_sizes), with.counts(in_sizes));
  });
}

#define MPSYSTEM_OPERATION(name, type, operation)                                                 \
  void name(const void* left, const void* right, void* result, size_t count, void* /*context*/) { \
    combine_arrays<type, operation>(left, right, result, count);                                  \
  }
MPSYSTEM_OPERATION(mpsystem_sum_int64, int64_t, op::sum)
MPSYSTEM_OPERATION(mpsystem_min_int64, int64_t, op::min)
MPSYSTEM_OPERATION(mpsystem_max_int64, int64_t, op::max)
MPSYSTEM_OPERATION(mpsystem_sum_double, double, op::sum)
MPSYSTEM_OPERATION(mpsystem_min_double, double, op::min)
MPSYSTEM_OPERATION(mpsystem_max_double, double, op::max)
