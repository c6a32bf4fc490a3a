// All-gather, broadcast and all-to-all across hosts.
#include <algorithm>
#include <utility>

#include "collectives/spread_call.hpp"

namespace symra::detail {
namespace {

/// Blocks of these sizes, back to back.
std::vector<HostBlock> lay_out_blocks(const std::byte* buffer, const std::vector<std::size_t>& sizes) {
  std::vector<HostBlock> blocks;
  blocks.reserve(sizes.size());
  for (const std::size_t bytes : sizes) {
    blocks.push_back({const_cast<std::byte*>(buffer), bytes});
    buffer += bytes;
  }
  return blocks;
}

}  // namespace

std::vector<std::size_t> SpreadCall::part_sizes(const std::size_t* counts) const {
  std::vector<std::size_t> sizes(members_.size());
  for (int rank = 0; rank < members_.size(); ++rank)
    sizes[rank] = counts != nullptr ? counts[rank] * size_of(call_.type) : call_.part_bytes();
  return sizes;
}

bool SpreadCall::all_gather(std::byte* output, const std::byte* input,
                            const std::vector<std::size_t>& bytes) {
  const std::vector<HostBlock> parts = lay_out_blocks(output, bytes);
  const std::size_t length = piece_bytes(members_.size() - 1);
  std::vector<HostBlock> pieces(parts.size());
  std::size_t done = 0;
  do {
    std::ranges::transform(parts, pieces.begin(), [&](HostBlock part) { return part.part(done, length); });
    if (!all_gather_piece(pieces, input + smaller(done, bytes[members_.rank]))) return false;
  } while ((done += length) < std::ranges::max(bytes));
  return true;
}

bool SpreadCall::all_gather_piece(const std::vector<HostBlock>& targets, const std::byte* own) {
  if (members_.is_flat()) {
    targets[members_.rank].copy_from(own);
    return exchange_.all_gather([&](int host) { return targets[host]; });
  }
  std::vector<std::size_t> sizes;
  std::vector<std::size_t> offsets{0};
  for (const int rank : members_.ranks)
    offsets.push_back(offsets.back() + sizes.emplace_back(targets[rank].bytes));
  std::byte* staged = state_.staged.take(offsets.back());
  const auto block_of = [&](int host) {
    const std::size_t start = offsets[members_.starts[host]];
    return HostBlock{staged + start, offsets[members_.starts[host + 1]] - start};
  };
  if (!among_neighbours({.operation = Operation::all_gather_uneven,
                         .output = block_of(members_.host()).data,
                         .input = own,
                         .receive_counts = &sizes[members_.starts[members_.host()]]}) ||
      (members_.leads() && !exchange_.all_gather(block_of)) || !share(staged, staged, offsets.back())) {
    return false;
  }
  for (int at = 0; at < members_.size(); ++at) targets[members_.ranks[at]].copy_from(staged + offsets[at]);
  return true;
}

bool SpreadCall::broadcast() {
  const int source = members_.host_of[call_.root];
  const bool is_source = members_.host() == source;
  std::size_t done = 0;
  do {
    const HostBlock piece = HostBlock{output_, call_.part_bytes()}.part(done, 4 * kPieceBytes);
    const std::byte* input = members_.rank == call_.root ? input_ + done : nullptr;
    const int local_root = members_.position[call_.root] - members_.starts[source];
    if (!(is_source ? share(piece.data, input, piece.bytes, local_root) : meet_neighbours()) ||
        (members_.leads() && !exchange_.broadcast(piece, source)) ||
        !(is_source ? meet_neighbours() : share(piece.data, piece.data, piece.bytes))) {
      return false;
    }
    done += piece.bytes;
  } while (done < call_.part_bytes());
  return true;
}

/// For parts so short that sending everyone's to everyone costs less than a message per pair.
bool SpreadCall::all_to_all_by_gathering() {
  const std::size_t part = call_.part_bytes();
  const std::size_t row = part * members_.size();
  std::byte* all = state_.arrivals.take(row * members_.size());
  if (!all_gather(all, input_, std::vector(members_.size(), row))) return false;
  for (int rank = 0; rank < members_.size(); ++rank)
    HostBlock{output_ + (rank * part), part}.copy_from(all + (rank * row) + (members_.rank * part));
  return true;
}

bool SpreadCall::all_to_all_among_neighbours(const std::vector<HostBlock>& outgoing,
                                             const std::vector<HostBlock>& incoming) {
  if (neighbours_.size() == 1) {
    incoming[members_.rank].copy_from(outgoing[members_.rank].data);
    return true;
  }
  const std::span ranks(&members_.ranks[members_.starts[members_.host()]], neighbours_.size());
  std::vector<std::size_t> sent;
  std::vector<std::size_t> received;
  std::size_t total = 0;
  for (const int rank : ranks)
    total += sent.emplace_back(outgoing[rank].bytes) + received.emplace_back(incoming[rank].bytes);
  const auto step = [&](std::byte* output, const std::byte* input) {
    if (call_.send_counts == nullptr)
      return among_neighbours(
          {.operation = Operation::all_to_all, .count = sent.front(), .output = output, .input = input});
    for (std::size_t& count : sent) count /= size_of(call_.type);
    for (std::size_t& count : received) count /= size_of(call_.type);
    return among_neighbours(
        {Operation::all_to_all_uneven, call_.type, {}, 0, 0, output, input, received.data(), sent.data()});
  };
  if (ranks.back() - ranks.front() + 1 == std::ssize(ranks))
    return step(incoming[ranks.front()].data, outgoing[ranks.front()].data);

  // The neighbours' parts lie apart, which the mapped collective cannot express.
  Room room;
  const std::vector<HostBlock> inputs = lay_out_blocks(room.take(total), sent);
  const std::vector<HostBlock> outputs = lay_out_blocks(inputs.back().data + inputs.back().bytes, received);
  for (std::size_t i = 0; i < ranks.size(); ++i) inputs[i].copy_from(outgoing[ranks[i]].data);
  if (!step(outputs.front().data, inputs.front().data)) return false;
  for (std::size_t i = 0; i < ranks.size(); ++i) incoming[ranks[i]].copy_from(outputs[i].data);
  return true;
}

/// Every member sends for itself, since nothing is gained by passing distinct parts through a leader.
bool SpreadCall::all_to_all() {
  const int size = members_.size();
  const bool is_even = call_.send_counts == nullptr;
  if (is_even && size > 4 && call_.part_bytes() * size * size <= 2 * HostExchange::kLatencyBoundBytes)
    return all_to_all_by_gathering();
  const std::vector<HostBlock> outgoing = lay_out_blocks(input_, part_sizes(call_.send_counts));
  const std::vector<HostBlock> incoming = lay_out_blocks(output_, part_sizes(call_.receive_counts));
  if (!all_to_all_among_neighbours(outgoing, incoming)) return false;

  const std::size_t length = piece_bytes(size - 1);
  std::byte* copies = input_ == output_ ? state_.staged.take(length * size) : nullptr;
  const auto digest_of = [&](HostBlock part) {
    return is_even ? digest_ : digest_.with_count(part.bytes / size_of(call_.type));
  };
  for (std::size_t done = 0;; done += length) {
    bool is_over = true;
    for (int distance = 1; distance < size; ++distance) {
      const int rank = (members_.rank + distance) % size;
      // A pair goes on until both its directions are done, so that neither runs far ahead.
      const std::size_t longer = larger(outgoing[rank].bytes, incoming[rank].bytes);
      if (members_.host_of[rank] == members_.host() || (done != 0 && done >= longer)) continue;
      HostBlock piece = outgoing[rank].part(done, length);
      if (copies != nullptr) {
        const std::byte* original = std::exchange(piece.data, copies + (rank * length));
        piece.copy_from(original);
      }
      exchange_.send(members_.pes[rank], piece, digest_of(outgoing[rank]));
      exchange_.receive(members_.pes[rank], incoming[rank].part(done, length), digest_of(incoming[rank]));
      is_over &= done + length >= longer;
    }
    if (!exchange_.finish_round()) return false;
    if (is_over) return true;
  }
}

}  // namespace symra::detail
