// The kernel that carries out an Access.
#pragma once

#include "symra/kernel/detail/remote.hpp"
#include "symra/kernel/region.hpp"

namespace symra::detail {

template <class W>
SYMRA_INLINE void update_word(const WordUpdate& update) {
  auto* word = static_cast<W*>(update.word);
  const auto value = static_cast<W>(update.value);
  if constexpr (Word<W>) {
    if (update.action != WordAction::store) {
      return raise_signal(word, value,
                          update.action == WordAction::signal_set ? SignalOp::set : SignalOp::add);
    }
  }
  store_relaxed(word, value);
}

SYMRA_INLINE void apply(const WordUpdate& update) {
  switch (update.size) {
    case 1: return update_word<std::uint8_t>(update);
    case 2: return update_word<std::uint16_t>(update);
    case 4: return update_word<std::uint32_t>(update);
    case 8: return update_word<std::uint64_t>(update);
    default: return;
  }
}

template <class W>
SYMRA_INLINE std::uint64_t fetch_word(const Access& access) {
  return apply_atomic(access.atomic, static_cast<W*>(access.update.word), static_cast<W>(access.update.value),
                      static_cast<W>(access.expected));
}

SYMRA_INLINE std::uint64_t fetch(const Access& access) {
  switch (access.update.size) {
    case 1: return fetch_word<std::uint8_t>(access);
    case 2: return fetch_word<std::uint16_t>(access);
    case 4: return fetch_word<std::uint32_t>(access);
    default: return fetch_word<std::uint64_t>(access);
  }
}

template <Word W>
SYMRA_INLINE Conditions<W> restore(const ErasedConditions& erased) {
  const WordWait& first = erased.first;
  return {static_cast<const W*>(first.word),    erased.count, first.compare, from_bits<W>(first.value),
          static_cast<const W*>(erased.values), erased.skip};
}

/// Calls `body` with a zero of the word type that `type` names.
template <class Body>
SYMRA_INLINE auto visit_word(DataType type, Body body) {
  switch (type) {
    case DataType::i32: return body(std::int32_t{});
    case DataType::u32: return body(std::uint32_t{});
    case DataType::i64: return body(std::int64_t{});
    default: return body(std::uint64_t{});
  }
}

template <Word W>
SYMRA_INLINE void await_words(Monitor* monitor, const Access& access) {
  const ErasedConditions& erased = access.wait;
  const Conditions<W> conditions = restore<W>(erased);
  Survey seen{};
  (void)wait(monitor, {Digest::of(Operation::wait), erased.first.from},
             [&] { return (seen = survey(conditions, erased.quantifier, erased.indices)).settled; });
  if (access.target != nullptr) *static_cast<std::size_t*>(access.target) = seen.result;
}

/// The leader returns the result, if there is one. With several blocks there is no `update`.
SYMRA_INLINE std::uint64_t perform(const Block& block, Monitor* monitor, const Access& access) {
  switch (access.kind) {
    case Access::Kind::transfer:
      if (access.bytes.rows != 0) copy_2d(block.grid(), access.target, access.source, access.bytes);
      block.sync();
      // After a failure the data may be what an abandoned wait left, and must not be announced.
      if (block.is_leader() && access.update.action != WordAction::none &&
          (monitor == nullptr || load_relaxed(&monitor->broken) == 0)) {
        apply(access.update);
      }
      return 0;
    case Access::Kind::fetch: return block.is_leader() ? fetch(access) : 0;
    case Access::Kind::packet:
      if (block.is_leader())
        store_packet(static_cast<Packet*>(access.update.word), {access.update.value, access.expected});
      return 0;
    case Access::Kind::wait:
      if (block.is_leader())
        visit_word(access.wait.first.type, [&](auto zero) { await_words<decltype(zero)>(monitor, access); });
      return 0;
    case Access::Kind::flush:
      fence_full();
      if (block.is_leader() && (monitor->network != nullptr || monitor->proxy != nullptr))
        quiet_remotely(monitor);
      return 0;
    case Access::Kind::read_clock: break;
  }
  return clock_ns();
}

/// As perform(), for a stream: over any link, and under the profiler if it is on behalf of an instance.
SYMRA_INLINE std::uint64_t perform_profiled(const Block& block, Monitor* monitor, const Access& access) {
  if (monitor == nullptr) return perform(block, monitor, access);
  struct {
    Monitor* monitor;
  } const owner{monitor};
  const Region region(block, owner, operation_name(access.name));
  if (access.remote_pe != kMapped) return block.is_leader() ? access_remotely(monitor, access) : 0;
  return perform(block, monitor, access);
}

}  // namespace symra::detail
