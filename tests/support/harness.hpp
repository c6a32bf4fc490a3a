// Runs a test's body as several PEs. Alone, the test program makes them threads; under `symra run`, each of
// its processes is one PE, and those that a test does not need sit it out. SYMRA_DEVICE picks the back end.
// TEST_HOSTS, such as "00101", spreads the PEs over pretend hosts, and TEST_PROXY=1 sends CPU kernels a GPU's
// way.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "symra/symra.hpp"

namespace symra::tests {

Options test_options(const Job& job);

/// `options` has the job and its first `count` PEs as members. Set its members to form other instances.
void on_job(int count, const std::function<void(Options options)>& body);
/// As on_job(), with the instance made.
void on_pes(int count, const std::function<void(Instance&)>& body, const Options& options = {});

bool on_cuda();
/// Whether the environment has some PEs reach each other over the network.
bool over_network();
/// Scales a repeat count down where rounds are slow: under a sanitizer or an emulator, on a GPU or over the
/// network.
int rounds(int full);

/// Expects an Error with this code, whose message contains every one of `parts`.
void expect_error(ErrorCode code, std::initializer_list<std::string> parts,
                  const std::function<void()>& call);

template <class T>
void upload(const Instance& instance, T* target, const std::vector<T>& values) {
  instance.copy(target, values.data(), values.size());
}

template <class T>
std::vector<T> download(const Instance& instance, const T* source, std::size_t count) {
  std::vector<T> values(count);
  instance.copy(values.data(), source, count);
  return values;
}

template <class T>
std::vector<T> download(const Instance& instance, const Buffer<T>& source) {
  return download(instance, source.data(), source.size());
}

/// first, first + 1, ...
template <class T>
std::vector<T> sequence(std::size_t count, T first) {
  std::vector<T> values(count);
  for (T& value : values) value = first++;
  return values;
}

/// The blocking allreduce of one number.
std::int64_t sum_over(const Team& team, std::int64_t value);

}  // namespace symra::tests
