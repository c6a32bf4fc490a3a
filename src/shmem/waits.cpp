#include "shmem/waits.hpp"

#include <cstring>
#include <random>
#include <thread>
#include <vector>

namespace symra::shmem {
namespace {

void count_poll() {
  constexpr unsigned kPollsPerTurn = 256;
  thread_local unsigned polls = 0;
  if (++polls % kPollsPerTurn == 0) std::this_thread::yield();
}

template <Word W>
std::size_t ask_instance(const Instance& instance, const Conditions<W>& conditions, const Watch& watch) {
  switch (watch.quantifier) {
    case Quantifier::any: return watch.waits ? instance.wait_any(conditions) : instance.test_any(conditions);
    case Quantifier::some:
      return watch.waits ? instance.wait_some(conditions, watch.indices)
                         : instance.test_some(conditions, watch.indices);
    case Quantifier::all: break;
  }
  if (!watch.waits) return instance.test_all(conditions) ? 1 : 0;
  instance.wait_all(conditions);
  return 1;
}

/// The C++ API waits only for words. So this compares a copy of the words around the elements, and waits for
/// one of those words to differ from its copy.
template <class T>
std::size_t watch_surrounding_words(const Instance& instance, const Watch& watch) {
  using Around = std::uint32_t;
  if (!detail::is_aligned(watch.words, sizeof(T)))
    detail::fail(ErrorCode::invalid_argument, "address {} is not aligned to {} bytes", watch.words,
                 sizeof(T));
  const Compare compare = to_compare(watch.cmp);
  const std::size_t lead = watch.count == 0 ? 0 : detail::address_of(watch.words) % sizeof(Around);
  const auto* first = reinterpret_cast<const Around*>(detail::address_of(watch.words) - lead);
  const std::size_t length =
      padded(detail::saturating_sum(lead, detail::bytes_of<T>(watch.count))) / sizeof(Around);
  (void)instance.test_any(Conditions<Around>{first, length, Compare::ge});  // checks the range

  std::vector<Around> copy(length);
  std::vector<int> verdicts(watch.count);
  const Conditions<Around> changed{first, length, Compare::ne, 0, copy.data()};
  while (true) {
    instance.get(copy.data(), first, length, instance.pe());
    std::atomic_thread_fence(std::memory_order_acquire);
    for (std::size_t i = 0; i < watch.count; ++i) {
      T seen{};
      std::memcpy(&seen, reinterpret_cast<const std::byte*>(copy.data()) + lead + (i * sizeof(T)), sizeof(T));
      const T wanted = watch.wanted.is_array ? reinterpret_cast<const T*>(watch.wanted.bits)[i]
                                             : detail::from_bits<T>(watch.wanted.bits);
      verdicts[i] = holds(seen, compare, wanted) ? 1 : 0;
    }
    const detail::Survey survey =
        detail::survey(Conditions<int>{verdicts.data(), watch.count, Compare::eq, 1, nullptr, watch.skip},
                       watch.quantifier, watch.indices);
    if (survey.settled) return survey.result;
    if (!watch.waits) {
      (void)instance.test_any(changed);  // fails if a peer has died, so that a polling loop ends
      return survey.result;
    }
    (void)instance.wait_any(changed);
  }
}

std::size_t evaluate_in_order(const Instance& instance, const Watch& watch) {
  return visit(watch.wanted.type, [&]<class T>(T) -> std::size_t {
    if constexpr (Word<T>) {
      const T* values = watch.wanted.is_array ? reinterpret_cast<const T*>(watch.wanted.bits) : nullptr;
      return ask_instance(
          instance,
          Conditions<T>{static_cast<const T*>(watch.words), watch.count, to_compare(watch.cmp),
                        detail::from_bits<T>(watch.wanted.bits), values, watch.skip},
          watch);
    } else if constexpr (std::integral<T> || std::same_as<T, float>) {
      return watch_surrounding_words<T>(instance, watch);
    } else {
      __builtin_unreachable();
    }
  });
}

/// Tests the words from a random one on.
std::size_t test_random_tail(const Instance& instance, Watch watch) {
  // Counting would starve some indices where several arrays take turns.
  thread_local std::minstd_rand random;
  const std::size_t start = random() % watch.count;
  const std::size_t offset = start * size_of(watch.wanted.type);
  watch.waits = false;
  watch.words = static_cast<const std::byte*>(watch.words) + offset;
  watch.count -= start;
  if (watch.skip != nullptr) watch.skip += start;
  if (watch.wanted.is_array) watch.wanted.bits += offset;
  const std::size_t found = evaluate_in_order(instance, watch);
  return found == kNoIndex ? kNoIndex : start + found;
}

std::size_t evaluate_on_host(const Instance& instance, const Watch& watch) {
  // Repeated calls must sooner or later return every index that qualifies, and not only the lowest. This
  // comes first, where it does not delay the end of a wait.
  const bool has_choice = watch.quantifier == Quantifier::any && watch.count > 1;
  const std::size_t found = has_choice ? test_random_tail(instance, watch) : kNoIndex;
  return found != kNoIndex ? found : evaluate_in_order(instance, watch);
}

/// The caller's arrays may be in the GPU's memory.
std::size_t evaluate_on_copies(const Instance& instance, Watch watch) {
  std::vector<int> skip(watch.skip != nullptr ? watch.count : 0);
  std::vector<std::byte> values(watch.wanted.is_array ? watch.count * size_of(watch.wanted.type) : 0);
  std::vector<std::size_t> found(watch.indices != nullptr ? watch.count : 0);
  instance.copy(skip.data(), watch.skip, skip.size());
  instance.copy(values.data(), reinterpret_cast<const std::byte*>(watch.wanted.bits), values.size());
  if (watch.skip != nullptr) watch.skip = skip.data();
  if (watch.wanted.is_array) watch.wanted.bits = detail::address_of(values.data());
  std::size_t* indices = std::exchange(watch.indices, found.data());
  const std::size_t result = evaluate_on_host(instance, watch);
  if (watch.quantifier == Quantifier::some) instance.copy(indices, found.data(), result);
  return result;
}

}  // namespace

std::size_t evaluate(const Instance& instance, const Watch& watch) {
  if (watch.count != 0 && watch.wanted.is_array && watch.wanted.bits == 0)
    detail::fail(ErrorCode::invalid_argument, "the array of values is null");
  if (watch.count != 0 && watch.quantifier == Quantifier::some && watch.indices == nullptr)
    detail::fail(ErrorCode::invalid_argument, "the array for the indices is null");
  const std::size_t result = instance.device() == Device::cpu ? evaluate_on_host(instance, watch)
                                                              : evaluate_on_copies(instance, watch);
  if (result == empty_result(watch.quantifier)) count_poll();
  return result;
}

void tend_poll(const Instance& instance, const void* word) {
  // A test that fails does the work.
  const std::uintptr_t around = detail::address_of(word) / sizeof(std::uint32_t) * sizeof(std::uint32_t);
  (void)instance.test(reinterpret_cast<const std::uint32_t*>(around), Compare::lt, 0);
  count_poll();
}

}  // namespace symra::shmem
