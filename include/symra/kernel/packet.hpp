// Flagged packets: the lowest latency for small messages, at half the bandwidth.
//
// An inbox is a zeroed heap array of Packet. Rounds start at 1 and grow, and the sender must know that the
// receiver has taken one round before it sends the next to the same packets. A packet orders only its own
// data. Neither call synchronises the group.
#pragma once

#include "symra/kernel/address.hpp"
#include "symra/kernel/detail/copy.hpp"
#include "symra/kernel/detail/wait.hpp"

namespace symra {

/// How many packets `count` elements take.
template <class T>
SYMRA_HD constexpr std::size_t packets_for(std::size_t count) {
  return detail::divide_up(detail::smaller(detail::bytes_of<T>(count), SIZE_MAX - 8), 8);
}

namespace detail {

template <GroupOrGrid G>
SYMRA_INLINE void write_packets(const G& group, Packet* inbox, const std::byte* source, std::size_t bytes,
                                std::uint64_t round) {
  SYMRA_NO_UNROLL
  for (const std::size_t i : group.indices(packets_for<std::byte>(bytes))) {
    store_packet(inbox + i, {load_word(source, bytes, i), round});
  }
}

template <GroupOrGrid G>
SYMRA_INLINE bool read_packets(const G& group, Monitor* monitor, WaitSite site, std::byte* target,
                               const Packet* inbox, std::size_t bytes, std::uint64_t round) {
  SYMRA_NO_UNROLL
  for (const std::size_t i : group.indices(packets_for<std::byte>(bytes))) {
    Packet packet;
    if (!wait(monitor, site, [&] { return (packet = load_packet(inbox + i)).round >= round; })) return false;
    store_word(target, bytes, i, packet.data);
  }
  return true;
}

}  // namespace detail

template <GroupOrGrid G, Copyable T>
SYMRA_INLINE void send_packets(const G& group, const View& view, Packet* inbox, const T* source,
                               std::size_t count, std::uint64_t round, int pe) {
  const auto* bytes = reinterpret_cast<const std::byte*>(source);
  if (Packet* remote = detail::locate_words(view, detail::Operation::put, inbox, packets_for<T>(count), pe)) {
    return detail::write_packets(group, remote, bytes, count * sizeof(T), round);
  }
  for (const std::size_t i : group.indices(packets_for<T>(count))) {
    if (detail::load_relaxed(&view.monitor->broken) != 0) return;
    detail::send_packet_remotely(view.monitor, inbox + i,
                                 {detail::load_word(bytes, count * sizeof(T), i), round}, pe);
  }
}

/// False, in the threads that were still waiting, if the instance has failed.
template <GroupOrGrid G, Copyable T>
[[nodiscard]] SYMRA_INLINE bool receive_packets(const G& group, const View& view, T* target,
                                                const Packet* inbox, std::size_t count, std::uint64_t round,
                                                int from = kAnyPe) {
  constexpr auto kOperation = detail::Operation::receive_packets;
  if (detail::locate_words(view, kOperation, inbox, packets_for<T>(count), view.pe()) == nullptr)
    return count == 0;
  return detail::read_packets(group, view.monitor, {detail::Digest::of(kOperation), from},
                              reinterpret_cast<std::byte*>(target), inbox, count * sizeof(T), round);
}

/// One value in one packet, by the calling thread alone, with no trip through local memory.
template <Scalar T>
SYMRA_INLINE void send_packet(const View& view, Packet* inbox, T value, std::uint64_t round, int pe) {
  if (Packet* remote = detail::locate_words(view, detail::Operation::put, inbox, 1, pe)) {
    detail::store_packet(remote, {detail::to_bits(value), round});
  } else {
    detail::send_packet_remotely(view.monitor, inbox, {detail::to_bits(value), round}, pe);
  }
}

template <Scalar T>
[[nodiscard]] SYMRA_INLINE bool receive_packet(const View& view, T& value, const Packet* inbox,
                                               std::uint64_t round, int from = kAnyPe) {
  constexpr auto kOperation = detail::Operation::receive_packets;
  Packet packet{};
  const bool arrived = detail::locate_words(view, kOperation, inbox, 1, view.pe()) != nullptr &&
                       detail::wait(view.monitor, {detail::Digest::of(kOperation), from},
                                    [&] { return (packet = detail::load_packet(inbox)).round >= round; });
  value = detail::from_bits<T>(packet.data);
  return arrived;
}

}  // namespace symra
