#include "collectives/host_exchange.hpp"

namespace symra::detail {

void HostExchange::begin(std::span<const int> leaders, int host, Digest call) {
  leaders_ = leaders;
  host_ = host;
  call_ = call;
}

bool HostExchange::finish_round() {
  const bool complete = network_.exchange(channel_, sends_, receives_);
  sends_.clear();
  receives_.clear();
  return complete;
}

// Bruck's pattern: before a round each host holds the blocks of the `held` hosts that end with itself, and it
// passes them to radix - 1 others. With a radix of all hosts, that is one direct round.
bool HostExchange::all_gather(BlockOfHost block) {
  std::size_t longest = 0;
  for (int host = 0; host < hosts(); ++host) longest = larger(longest, block(host).bytes);
  const int radix = longest <= kLatencyBoundBytes ? 4 : hosts();
  for (int held = 1; held < hosts(); held *= radix) {
    for (int distance = held; distance < smaller(held * radix, hosts()); distance += held) {
      for (int back = 0; back < smaller(held, hosts() - distance); ++back) {
        const HostBlock outgoing = block(host_at(-back));
        const HostBlock incoming = block(host_at(-distance - back));
        if (back == 0 || outgoing.bytes != 0) send(leaders_[host_at(distance)], outgoing, call_);
        if (back == 0 || incoming.bytes != 0) receive(leaders_[host_at(-distance)], incoming, call_);
      }
    }
    if (!finish_round()) return false;
  }
  return true;
}

bool HostExchange::all_to_all(BlockOfHost outgoing, BlockOfHost incoming) {
  for (int distance = 1; distance < hosts(); ++distance) {
    send(leaders_[host_at(distance)], outgoing(host_at(distance)), call_);
    receive(leaders_[host_at(-distance)], incoming(host_at(-distance)), call_);
  }
  return finish_round();
}

bool HostExchange::broadcast(HostBlock block, int source) {
  if (block.bytes <= kLatencyBoundBytes || hosts() == 2)
    return all_gather([&](int host) { return host == source ? block : HostBlock{}; });
  // The source sends each byte once, and the others pass their shares on.
  const auto share_of = [&](int host) {
    const Span share = Span{0, block.bytes}.share(host - (host > source ? 1 : 0), hosts() - 1);
    return host == source ? HostBlock{} : block.part(share.offset, share.bytes);
  };
  const auto nothing = [](int /*host*/) { return HostBlock{}; };
  if (host_ == source) return all_to_all(share_of, nothing) && all_to_all(nothing, nothing);
  return all_to_all(nothing, [&](int host) { return host == source ? share_of(host_) : HostBlock{}; }) &&
         all_to_all([&](int host) { return host != source ? share_of(host_) : HostBlock{}; }, share_of);
}

bool HostExchange::swap(HostBlock outgoing, std::size_t bytes, const Consumer& consumer) {
  send(leaders_[1 - host_], outgoing, call_);
  receives_.push_back({leaders_[1 - host_], nullptr, bytes, call_, &consumer});
  return finish_round();
}

bool HostExchange::barrier() {
  return all_gather([](int) { return HostBlock{}; });
}

}  // namespace symra::detail
