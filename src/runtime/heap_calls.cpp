#include "runtime/heap_calls.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "links/network/network.hpp"

namespace symra::detail {
namespace {

enum class Action : std::uint8_t { allocate, resize, free };

/// What a pointer turned out to be.
enum class Pointer : std::uint8_t { null, block, foreign, not_a_block, owned };

struct Request {
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 0;
  std::uint64_t offset = 0;
  Action action{};
  HeapKind heap{};
  Pointer pointer{};
  bool zeroed = false;

  bool operator==(const Request&) const = default;
};

/// Small enough to travel in a mailbox.
struct Announcement {
  Request request;
  std::uint64_t dropped_count;
  std::uint64_t dropped_checksum;
};

std::string describe_pointer(const Request& request) {
  if (request.pointer == Pointer::null) return "null";
  if (request.pointer == Pointer::foreign) return "an address outside the heap";
  return fmt::format("offset {} of the {}heap", request.offset,
                     request.heap == HeapKind::host ? "host " : "");
}

std::string describe(const Request& request) {
  switch (request.action) {
    case Action::allocate:
      return fmt::format("allocates {} bytes (aligned to {}{}{})", request.bytes, request.alignment,
                         request.zeroed ? ", zeroed" : "",
                         request.heap == HeapKind::host ? ", in the host heap" : "");
    case Action::resize:
      return fmt::format("resizes {} to {} bytes", describe_pointer(request), request.bytes);
    case Action::free: break;
  }
  return fmt::format("frees {}", describe_pointer(request));
}

Request request_about(Context& context, Action action, const void* block, std::size_t bytes) {
  Request request{
      .bytes = bytes, .action = action, .pointer = block == nullptr ? Pointer::null : Pointer::foreign};
  for (const HeapKind kind : context.heap_kinds()) {
    const Heap& heap = context.heap(kind);
    if (!heap.window().reserves(block)) continue;
    request.heap = kind;
    request.offset = heap.offset_of(block);
    request.pointer = heap.find(request.offset) ? Pointer::block : Pointer::not_a_block;
    if (heap.is_owned(request.offset)) request.pointer = Pointer::owned;
  }
  return request;
}

/// Each dropped block as its offset, with the heap in the lowest bit, which no offset uses. Sorted.
std::vector<std::uint64_t> list_dropped(Context& context) {
  std::vector<std::uint64_t> dropped;
  for (const HeapKind kind : context.heap_kinds()) {
    for (const std::size_t offset : context.heap(kind).dropped())
      dropped.push_back(offset | static_cast<unsigned>(kind));
  }
  std::ranges::sort(dropped);
  return dropped;
}

std::vector<std::uint64_t> dropped_by_all(TeamState& world, std::vector<std::uint64_t> mine,
                                          const std::vector<Announcement>& all) {
  std::size_t longest = 0;
  bool alike = true;
  for (const Announcement& other : all) {
    if (other.dropped_count == 0) return {};
    longest = larger(longest, other.dropped_count);
    alike &= other.dropped_checksum == all.front().dropped_checksum;
  }
  if (alike) return mine;

  std::vector<std::uint64_t> padded = mine;
  padded.resize(longest, UINT64_MAX);
  const std::vector<std::uint64_t> lists = world.gather_arrays(Operation::heap_call, padded);
  for (auto list = lists.begin(); list != lists.end(); list += std::ssize(padded)) {
    std::erase_if(mine, [&](std::uint64_t block) {
      return !std::binary_search(list, list + std::ssize(padded), block);
    });
  }
  return mine;
}

void agree_on(TeamState& world, const Request& request) {
  Context& context = world.context();
  world.open(Operation::heap_call);
  std::vector<std::uint64_t> dropped = list_dropped(context);
  Announcement mine{request, dropped.size(), kHashSeed};
  for (const std::uint64_t block : dropped) mine.dropped_checksum = mix(mine.dropped_checksum, block);

  const std::vector<Announcement> all = world.gather(Operation::heap_call, mine);
  for (int pe = 1; pe < world.size(); ++pe) {
    if (all[pe].request != all[0].request) {
      fail(ErrorCode::mismatch, "PEs disagree on a heap call: PE 0 {}, but PE {} {}",
           describe(all[0].request), pe, describe(all[pe].request));
    }
  }
  if (request.pointer == Pointer::foreign)
    fail(ErrorCode::invalid_argument, "the address is outside the heap");
  if (request.pointer == Pointer::not_a_block) {
    fail(ErrorCode::invalid_argument,
         "no block starts at {}: it was freed already (a double free), or never allocated",
         describe_pointer(request));
  }
  if (request.pointer == Pointer::owned)
    fail(ErrorCode::invalid_argument, "the block belongs to a Buffer, which frees it");

  for (const std::uint64_t block : dropped_by_all(world, std::move(dropped), all)) {
    context.heap(static_cast<HeapKind>(block & 1)).remove(block & ~std::uint64_t{1});
  }
}

/// Lets the network's hardware reach a span on every PE.
void expose_to_network(TeamState& world, HeapKind kind, Span span) {
  Network* network = world.context().network();
  if (network == nullptr || !network->offloads()) return;
  const bool on_gpu = world.context().gpu() != nullptr && kind == HeapKind::device;
  std::string key;
  world.agree(Operation::heap_call, [&] {
    network->with_offload([&](Offload& offload) { key = offload.expose(kind, span, on_gpu); });
  });
  std::vector<std::string> keys = world.gather_texts(Operation::heap_call, key);
  network->with_offload([&](Offload& offload) { offload.learn(kind, span, std::move(keys)); });
}

/// Places and backs a block. `fill(block, is_zero)` runs before any peer can write to it.
template <class Fill>
void* make_block(TeamState& world, HeapKind kind, std::size_t bytes, std::size_t alignment, Fill fill) {
  Heap& heap = world.context().heap(kind);
  if (bytes == SIZE_MAX) fail(ErrorCode::invalid_argument, "the size overflows");
  const BlockAllocator::Placement placement = heap.place(bytes, alignment);
  std::byte* block = heap.window().local + placement.offset;
  try {
    if (placement.fresh) {
      world.commit(Operation::heap_call, heap.segment(), *placement.fresh);
      expose_to_network(world, kind, *placement.fresh);
    }
    world.agree(Operation::heap_call, [&] {
      heap.publish();
      fill(block, placement.fresh && heap.segment().commits_zeros());
    });
  } catch (...) {
    heap.remove(placement.offset, !placement.fresh);
    throw;
  }
  return block;
}

}  // namespace

void* allocate_together(TeamState& world, std::size_t bytes, const AllocationOptions& options) {
  Context& context = world.context();
  const HeapKind kind = context.gpu() != nullptr ? options.heap : HeapKind::device;
  agree_on(world, {.bytes = bytes, .alignment = options.alignment, .heap = kind, .zeroed = options.zeroed});
  if (!std::has_single_bit(options.alignment) || options.alignment > kMaxAlignment) {
    fail(ErrorCode::invalid_argument, "the alignment must be a power of two up to 1 GiB, not {}",
         options.alignment);
  }
  if (bytes == 0) return nullptr;
  return make_block(world, kind, bytes, options.alignment, [&](std::byte* block, bool is_zero) {
    if (options.zeroed && !is_zero) context.backend().zero(block, bytes);
  });
}

void* resize_together(TeamState& world, void* block, std::size_t bytes) {
  Context& context = world.context();
  const Request request = request_about(context, Action::resize, block, bytes);
  agree_on(world, request);
  Heap& heap = context.heap(request.heap);
  const auto old = (block != nullptr ? heap.find(request.offset) : std::nullopt)
                       .value_or(BlockAllocator::HeapBlock{0, AllocationOptions{}.alignment});
  if (bytes == old.bytes) return block;
  void* moved =
      bytes == 0
          ? nullptr
          : make_block(world, request.heap, bytes, old.alignment, [&](std::byte* target, bool) {
              context.backend().copy(target, block, smaller(bytes, old.bytes), Completion::blocking_in_order);
            });
  if (block != nullptr) heap.remove(request.offset);
  return moved;
}

void free_together(TeamState& world, void* block) {
  const Request request = request_about(world.context(), Action::free, block, 0);
  agree_on(world, request);
  if (block != nullptr) world.context().heap(request.heap).remove(request.offset);
}

}  // namespace symra::detail
