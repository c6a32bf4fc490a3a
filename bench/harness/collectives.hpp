// Times the collectives of any library. A task's bytes are those of the larger buffer on one PE, and its
// metric is one of:
//
//   call     the call alone, started on all PEs at once
//   loop     rewriting the input, the call and reading the output, back to back
//   crowded  the mean of that loop, with the PEs never aligned
#pragma once

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "harness/harness.hpp"
#include "harness/ramp.hpp"

namespace symra::bench {

/// How a task departs from summing f32 between two aligned buffers, as in "allreduce/i64/max".
struct Form {
  explicit Form(std::string_view operation)
      : collective(operation.substr(0, operation.find('/'))),
        i64(operation.find("/i64") != std::string_view::npos),
        max(operation.find("/max") != std::string_view::npos),
        in_place(operation.find("/in-place") != std::string_view::npos),
        skewed(operation.find("/skewed") != std::string_view::npos) {}

  std::string_view collective;
  bool i64;
  bool max;
  bool in_place;
  bool skewed;  ///< The input starts one element into a page, and the output 16 bytes, as malloc's does.
};

/// The root is PE 0, and counts are per PE where the data is split.
template <class Library, class T>
concept CollectiveLibrary = requires(Library library, T* output, const T* input, std::size_t count) {
  library.barrier();
  library.allreduce(output, input, count);
  library.reduce(output, input, count);
  library.reduce_scatter(output, input, count);
  library.all_gather(output, input, count);
  library.all_to_all(output, input, count);
  library.broadcast(output, count);
};

inline constexpr std::size_t kBufferAlignment = 4096;

/// Enough for every task's input or output.
inline std::size_t buffer_bytes(const Harness& harness) {
  std::size_t bytes = sizeof(std::int64_t) * harness.pe_count();
  for (const Task& task : harness.tasks()) bytes = std::max(bytes, task.bytes);
  return ((bytes / kBufferAlignment) + 2) * kBufferAlignment;
}

using OrdinaryBuffer = std::unique_ptr<float, decltype(&std::free)>;

inline OrdinaryBuffer allocate_ordinary(std::size_t bytes) {
  void* memory = std::aligned_alloc(kBufferAlignment, bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<float*>(memory), &std::free};
}

template <class T, CollectiveLibrary<T> Library>
class CollectiveBench {
 public:
  CollectiveBench(Harness& harness, Library library, T* output, T* input)
      : harness_(harness),
        library_(std::move(library)),
        output_(output),
        input_(input),
        pe_(harness.pe()),
        pes_(harness.pe_count()),
        mask_(std::bit_floor(kExactInFloat / 2 / pes_) - 1) {}

  void run() {
    for (const Task& task : harness_.tasks()) run(task);
  }

  void run(const Task& task) {
    const Form form(task.operation);
    const std::size_t count = std::max<std::size_t>(task.bytes / sizeof(T), 1);
    const std::size_t part = std::max<std::size_t>(count / pes_, 1);
    const std::size_t root_count = pe_ == 0 ? count : 0;
    T* const output = output_ + (form.skewed ? 16 / sizeof(T) : 0);
    T* const input = form.in_place ? output : input_ + (form.skewed ? 1 : 0);
    const auto is_reduced = [&](std::size_t first, std::size_t length) {
      return matches({output, length}, form.max ? input_of(pes_ - 1, first) : sum_from(first));
    };

    if (form.collective == "barrier") {
      measure(task, {}, [&] { library_.barrier(); }, [] { return true; });
    } else if (form.collective == "copy") {
      // What one core can move, as a yardstick.
      measure(
          task, {input, count}, [&] { std::copy_n(input, count, output); },
          [&] { return matches({output, count}, input_of(pe_, 0)); });
    } else if (form.collective == "allreduce") {
      measure(
          task, {input, count}, [&] { library_.allreduce(output, input, count); },
          [&] { return is_reduced(0, count); });
    } else if (form.collective == "reduce") {
      measure(
          task, {input, count}, [&] { library_.reduce(output, input, count); },
          [&] { return is_reduced(0, root_count); });
    } else if (form.collective == "reduce-scatter") {
      measure(
          task, {input, part * pes_}, [&] { library_.reduce_scatter(output, input, part); },
          [&] { return is_reduced(part * pe_, part); });
    } else if (form.collective == "all-gather") {
      T* const own = input + (form.in_place ? part * pe_ : 0);
      measure(
          task, {own, part}, [&] { library_.all_gather(output, own, part); },
          [&] { return has_part_of_each_pe(output, part, 0); });
    } else if (form.collective == "all-to-all") {
      measure(
          task, {input, part * pes_}, [&] { library_.all_to_all(output, input, part); },
          [&] { return has_part_of_each_pe(output, part, part * pe_); });
    } else if (form.collective == "broadcast") {
      // In place, which is the only form that MPI has.
      measure(
          task, {output, root_count}, [&] { library_.broadcast(output, count); },
          [&] { return matches({output, count}, input_of(0, 0)); });
    } else {
      fail(task, "unknown operation");
    }
  }

 private:
  static constexpr std::uint32_t kExactInFloat = 1U << 24;

  template <class Call, class IsRight>
  void measure(const Task& task, std::span<T> input, Call call, IsRight is_right) {
    const auto rewrite = [&] {
      ++round_;
      write(input, input_of(pe_, 0));
    };
    const auto read = [&] {
      if (!is_right()) fail(task, "wrong result");
    };
    const auto loop = [&](std::size_t iterations) {
      for (std::size_t i = 0; i < iterations; ++i) {
        rewrite();
        call();
        read();
      }
    };

    if (task.metric == "call") {
      harness_.report_median(task, [&] {
        rewrite();
        const double time = harness_.time_aligned(call);
        read();
        return time;
      });
    } else if (task.metric == "loop") {
      // Several iterations to a round, so that work which a call leaves for the next one is counted.
      const std::size_t iterations = std::clamp<std::size_t>((4 << 20) / (task.bytes + 1), 1, 32);
      harness_.report_median(task, [&] {
        return harness_.time_aligned([&] { loop(iterations); }) / static_cast<double>(iterations);
      });
    } else if (task.metric == "crowded") {
      constexpr std::size_t kIterations = 256;
      harness_.report_mean(task, [&] {
        library_.barrier();
        return time_of([&] { loop(kIterations); }) / kIterations;
      });
    } else {
      fail(task, "unknown metric");
    }
  }

  /// This round's input of `pe`, from element `first` on.
  [[nodiscard]] Ramp input_of(std::uint32_t pe, std::size_t first) const {
    return {round_ + static_cast<std::uint32_t>(first), mask_, 1, static_cast<float>(pe + 1)};
  }

  [[nodiscard]] Ramp sum_from(std::size_t first) const {
    const auto pes = static_cast<float>(pes_);
    return {round_ + static_cast<std::uint32_t>(first), mask_, pes, pes * (pes + 1) / 2};
  }

  [[nodiscard]] bool has_part_of_each_pe(const T* output, std::size_t part, std::size_t first) const {
    for (std::uint32_t pe = 0; pe < pes_; ++pe) {
      if (!matches({output + (pe * part), part}, input_of(pe, first))) return false;
    }
    return true;
  }

  Harness& harness_;
  Library library_;
  T* output_;
  T* input_;
  std::uint32_t pe_;
  std::uint32_t pes_;
  std::uint32_t mask_;
  std::uint32_t round_ = 0;
};

/// Runs every task, each with the library that `library_for(form)` returns.
template <class LibraryFor>
void time_every_form(Harness& harness, void* output, void* input, LibraryFor library_for) {
  for (const Task& task : harness.tasks()) {
    const Form form(task.operation);
    const auto run = [&]<class T>(T /*zero*/) {
      CollectiveBench(harness, library_for(form), static_cast<T*>(output), static_cast<T*>(input)).run(task);
    };
    form.i64 ? run(std::int64_t{}) : run(float{});
  }
}

}  // namespace symra::bench
