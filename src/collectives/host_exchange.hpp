// The patterns in which the hosts of a team exchange blocks, through one leader each.
//
// Each pattern opens with a parcel to the next host, and none ends before it has heard of every host. So
// where calls differ, some host finds out from its predecessor, and none succeeds.
#pragma once

#include <vector>

#include "base/function_ref.hpp"
#include "links/network/network.hpp"

namespace symra::detail {

struct HostBlock {
  std::byte* data = nullptr;
  std::size_t bytes = 0;

  /// Up to `length` bytes from `start` bytes in.
  [[nodiscard]] HostBlock part(std::size_t start, std::size_t length) const {
    const Span span = Span{0, bytes}.part(start, length);
    return {data + span.offset, span.bytes};
  }

  void copy_from(const std::byte* source) const {
    if (bytes != 0 && data != source) copy_on_host(data, source, bytes);
  }
};

/// The block that belongs to a host, or goes to one, or comes from one.
using BlockOfHost = FunctionRef<HostBlock(int host)>;

class HostExchange {
 public:
  /// Below this many bytes per host a message costs more than its bytes do.
  static constexpr std::size_t kLatencyBoundBytes = 8 * std::size_t{1024};

  HostExchange(Network& network, std::uint64_t channel) : network_(network), channel_(channel) {}

  /// `leaders` are PEs, by host. They must outlive the exchanges.
  void begin(std::span<const int> leaders, int host, Digest call);

  [[nodiscard]] int host() const { return host_; }
  [[nodiscard]] int hosts() const { return static_cast<int>(leaders_.size()); }

  // Each returns false if the instance has failed.

  /// Every host gets every host's block. Short ones take logarithmic rounds.
  bool all_gather(BlockOfHost block);
  /// Every host sends to every other, in one round.
  bool all_to_all(BlockOfHost outgoing, BlockOfHost incoming);
  bool broadcast(HostBlock block, int source);
  /// Between two hosts. The `bytes` that come go to `consumer`.
  bool swap(HostBlock outgoing, std::size_t bytes, const Consumer& consumer);
  bool barrier();

  // For patterns of the caller's own.
  void send(int pe, HostBlock block, Digest call) { sends_.push_back({pe, block.data, block.bytes, call}); }
  void receive(int pe, HostBlock block, Digest call) {
    receives_.push_back({pe, block.data, block.bytes, call});
  }
  bool finish_round();

 private:
  [[nodiscard]] int host_at(int distance) const { return (host_ + distance + (2 * hosts())) % hosts(); }

  Network& network_;
  const std::uint64_t channel_;
  std::span<const int> leaders_;
  int host_ = 0;
  Digest call_{};
  std::vector<Parcel> sends_;
  std::vector<Parcel> receives_;
};

}  // namespace symra::detail
