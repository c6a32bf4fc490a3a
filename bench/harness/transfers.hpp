// Times short transfers of any library, from PE 0 to PE 1. A task's bytes are those of one call, and its
// metric says where the remote words are: in the "heap", or in a "global" variable.
#pragma once

#include <numeric>
#include <vector>

#include "harness/harness.hpp"

namespace symra::bench {

inline constexpr long kTransferWords = 1024;

/// `Library` has static functions, whose arguments are in OpenSHMEM's order and go to PE 1. The strided ones
/// use every second word on both sides.
template <class Library>
class TransferBench {
 public:
  TransferBench(Harness& harness, long* heap, long* global)
      : harness_(harness), heap_(heap), global_(global) {}

  void run() {
    for (const Task& task : harness_.tasks()) {
      words_ = task.metric == "global" ? global_ : heap_;
      harness_.report_median(task, [&] {
        first_ += 4 * kTransferWords;
        std::iota(words_, words_ + kTransferWords, first_);
        std::iota(local_.begin(), local_.end(), -first_);
        Library::barrier();
        return round(task);
      });
    }
  }

 private:
  static constexpr long kSweeps = 16;

  double round(const Task& task) {
    const auto count = static_cast<long>(task.bytes / sizeof(long));
    const std::string& name = task.operation;
    if (name == "put-value")
      return put(task, 1, 1, [](long* word, const long* own) { Library::p(word, *own); });
    if (name == "get-value") return get(task, 1, 1, [](long* word, long* own) { *own = Library::g(word); });
    if (name == "put")
      return put(task, count, 1, [=](long* word, long* own) { Library::put(word, own, count); });
    if (name == "get")
      return get(task, count, 1, [=](long* word, long* own) { Library::get(own, word, count); });
    if (name == "put-strided")
      return put(task, count, 2, [=](long* word, long* own) { Library::iput(word, own, count); });
    if (name == "get-strided")
      return get(task, count, 2, [=](long* word, long* own) { Library::iget(own, word, count); });
    if constexpr (requires { Library::fetch_add(words_, 1); }) {
      if (name == "fetch-add") {
        const double time = sweep(1, [](long* word, long* own) { *own = Library::fetch_add(word, 1); });
        const bool is_origin = harness_.pe() == 0;
        check(task, is_origin ? local_.data() : words_, 1, first_ + kSweeps - (is_origin ? 1 : 0), 0);
        return time;
      }
    }
    fail(task, "unknown operation");
  }

  /// The time per call. The target waits in the library's barrier, where it may have to make progress.
  template <class Call>
  double sweep(long span, Call call) {
    const auto calls = [&, words = words_, local = local_.data()] {
      for (long i = 0; i < kSweeps; ++i) {
        for (long at = 0; at < kTransferWords; at += span) call(words + at, local + at);
      }
      Library::quiet();
    };
    const double time = harness_.pe() == 0 ? time_of(calls) : 0;
    Library::barrier();
    const long call_count = kSweeps * (kTransferWords / span);
    return time / static_cast<double>(call_count);
  }

  template <class Call>
  double put(const Task& task, long count, long stride, Call call) {
    const double time = sweep(count * stride, call);
    if (harness_.pe() == 1) check(task, words_, stride, -first_, first_);
    return time;
  }

  template <class Call>
  double get(const Task& task, long count, long stride, Call call) {
    const double time = sweep(count * stride, call);
    if (harness_.pe() == 0) check(task, local_.data(), stride, first_, -first_);
    return time;
  }

  /// The words on the stride count up from `moved`, and the others from `kept`.
  static void check(const Task& task, const long* words, long stride, long moved, long kept) {
    for (long i = 0; i < kTransferWords; ++i) {
      if (words[i] != (i % stride == 0 ? moved : kept) + i) fail(task, "wrong result");
    }
  }

  Harness& harness_;
  long* heap_;
  long* global_;
  long* words_ = nullptr;
  std::vector<long> local_ = std::vector<long>(kTransferWords);
  long first_ = 0;
};

}  // namespace symra::bench
