// A team's collectives as the harness calls them.
#pragma once

#include "harness/collectives.hpp"
#include "symra/instance.hpp"

namespace symra::bench {

struct Blocking {
  void operator()(auto call) const { call(OnStream()); }
};

/// `Submit` is given each call as a function of its stream, and returns when the call has finished.
template <class Submit = Blocking>
class HostCalls {
 public:
  HostCalls(const Team& team, const Form& form, Submit submit = {})
      : team_(team),
        type_(form.i64 ? DataType::i64 : DataType::f32),
        op_(form.max ? ReduceOp::max : ReduceOp::sum),
        submit_(std::move(submit)) {}

  void barrier() {
    submit_([&](OnStream on) { team_.barrier(on); });
  }
  void allreduce(void* output, const void* input, std::size_t count) {
    submit_([&](OnStream on) { team_.allreduce(output, input, count, type_, op_, on); });
  }
  void reduce(void* output, const void* input, std::size_t count) {
    submit_([&](OnStream on) { team_.reduce(output, input, count, type_, op_, 0, on); });
  }
  void reduce_scatter(void* output, const void* input, std::size_t count) {
    submit_([&](OnStream on) { team_.reduce_scatter(output, input, count, type_, op_, on); });
  }
  void all_gather(void* output, const void* input, std::size_t count) {
    submit_([&](OnStream on) { team_.all_gather(output, input, count, type_, on); });
  }
  void all_to_all(void* output, const void* input, std::size_t count) {
    submit_([&](OnStream on) { team_.all_to_all(output, input, count, type_, on); });
  }
  void broadcast(void* data, std::size_t count) {
    submit_([&](OnStream on) { team_.broadcast(data, data, count, type_, 0, on); });
  }

 private:
  const Team& team_;
  DataType type_;
  ReduceOp op_;
  Submit submit_;
};

}  // namespace symra::bench
