#include "perf/operations.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "perf/pair.hpp"
#include "perf/pattern.hpp"
#include "perf/transfer.hpp"
#include "perf/words.hpp"
#include "symra/instance.hpp"

namespace symra::perf {
namespace {

using Counts = std::vector<std::size_t>;
using Output = std::byte*;
using Input = const std::byte*;

constexpr int kRoot = 0;

/// What a Transfer is worked out from. Calls copy it.
struct Setup {
  Setup(const Instance& of, const Case& what)
      : instance(of),
        team(of.world()),
        type(what.type),
        op(what.op),
        pe(of.pe()),
        pes(of.pe_count()),
        next((pe + 1) % pes),
        previous((pe + pes - 1) % pes),
        count(at_least_one(what.bytes, size_of(type))),
        part(at_least_one(count, pes)) {
    if (what.path.is_named) route = what.path.links.front();
  }

  /// Only a size of zero stays zero.
  static std::size_t at_least_one(std::size_t total, std::size_t unit) {
    return total == 0 ? 0 : std::max<std::size_t>(total / unit, 1);
  }

  /// Parts in the ratio 1 : 2 : 3..., which add up to about `count`, rotated left by `shift`.
  [[nodiscard]] Counts uneven_parts(int shift = 0) const {
    Counts parts(pes);
    for (int i = 0; i < pes; ++i) parts[i] = at_least_one(2 * part * (((i + shift) % pes) + 1), pes + 1);
    return parts;
  }

  const Instance& instance;
  const Team& team;
  DataType type;
  ReduceOp op;
  int pe;
  int pes;
  int next;
  int previous;
  std::size_t count;
  std::size_t part;
  std::optional<Route> route;
};

std::size_t sum_of_first(const Counts& counts, int n) {
  return std::accumulate(counts.begin(), counts.begin() + n, std::size_t{0});
}

Transfer sized(std::size_t count) { return {.moved = count, .capacity = count, .input_count = count}; }

// Collectives

Transfer barrier(const Setup& s) {
  return {.call = [s](Output, Input, std::size_t, OnStream on) { s.team.barrier(on); }};
}

Transfer allreduce(const Setup& s) {
  Transfer transfer = sized(s.count);
  transfer.parts = {{0, s.count, Pattern::kReduced}};
  transfer.call = [s](Output output, Input input, std::size_t, OnStream on) {
    s.team.allreduce(output, input, s.count, s.type, s.op, on);
  };
  return transfer;
}

Transfer reduce(const Setup& s) {
  Transfer transfer = sized(s.count);
  if (s.pe == kRoot) transfer.parts = {{0, s.count, Pattern::kReduced}};
  transfer.call = [s](Output output, Input input, std::size_t, OnStream on) {
    s.team.reduce(output, input, s.count, s.type, s.op, kRoot, on);
  };
  return transfer;
}

Transfer reduce_scatter(const Setup& s) {
  Transfer transfer = sized(s.part * s.pes);
  transfer.parts = {{0, s.part, Pattern::kReduced, s.part * s.pe}};
  transfer.in_place_output = s.part * s.pe;
  transfer.call = [s](Output output, Input input, std::size_t, OnStream on) {
    s.team.reduce_scatter(output, input, s.part, s.type, s.op, on);
  };
  return transfer;
}

Transfer gathering(const Setup& s, const Counts& counts) {
  Transfer transfer = sized(sum_of_first(counts, s.pes));
  transfer.input_count = counts[s.pe];
  transfer.in_place_input = sum_of_first(counts, s.pe);
  for (int pe = 0; pe < s.pes; ++pe) transfer.parts.push_back({sum_of_first(counts, pe), counts[pe], pe});
  return transfer;
}

Transfer all_gather(const Setup& s) {
  Transfer transfer = gathering(s, Counts(s.pes, s.part));
  transfer.call = [s](Output output, Input input, std::size_t, OnStream on) {
    s.team.all_gather(output, input, s.part, s.type, on);
  };
  return transfer;
}

Transfer all_gather_uneven(const Setup& s) {
  const Counts counts = s.uneven_parts();
  Transfer transfer = gathering(s, counts);
  transfer.call = [s, counts](Output output, Input input, std::size_t, OnStream on) {
    s.team.all_gather(output, input, counts, s.type, on);
  };
  return transfer;
}

Transfer all_to_all(const Setup& s) {
  Transfer transfer = sized(s.part * s.pes);
  for (int pe = 0; pe < s.pes; ++pe) transfer.parts.push_back({s.part * pe, s.part, pe, s.part * s.pe});
  transfer.call = [s](Output output, Input input, std::size_t, OnStream on) {
    s.team.all_to_all(output, input, s.part, s.type, on);
  };
  return transfer;
}

/// Each pair exchanges as much in both directions, which lets it run in place.
Transfer all_to_all_uneven(const Setup& s) {
  const Counts counts = s.uneven_parts(s.pe);
  Transfer transfer = sized(sum_of_first(counts, s.pes));
  for (int pe = 0; pe < s.pes; ++pe) {
    transfer.parts.push_back(
        {sum_of_first(counts, pe), counts[pe], pe, sum_of_first(s.uneven_parts(pe), s.pe)});
  }
  transfer.call = [s, counts](Output output, Input input, std::size_t, OnStream on) {
    s.team.all_to_all(output, counts, input, counts, s.type, on);
  };
  return transfer;
}

Transfer broadcast(const Setup& s) {
  Transfer transfer = sized(s.count);
  if (s.pe != kRoot) transfer.input_count = 0;
  transfer.parts = {{0, s.count, kRoot}};
  transfer.call = [s](Output output, Input input, std::size_t, OnStream on) {
    s.team.broadcast(output, input, s.count, s.type, kRoot, on);
  };
  return transfer;
}

// One-sided transfers, from every PE to the next at once

enum class Layout : std::uint8_t { contiguous, strided, rows };

/// In elements. The gaps are as long as the rows.
Shape2d shape_of(Layout layout, const Setup& s) {
  constexpr std::size_t kRowBytes = 256;
  if (layout == Layout::contiguous || s.count == 0) return {1, s.count, s.count, s.count};
  const std::size_t columns = layout == Layout::rows ? std::min(kRowBytes / size_of(s.type), s.count) : 1;
  return {s.count / columns, columns, 2 * columns, 2 * columns};
}

Transfer one_sided(const Shape2d& shape, int source_pe) {
  Transfer transfer = sized(shape.rows * shape.source_pitch);
  transfer.moved = shape.rows * shape.columns;
  transfer.parts = {{0, shape.columns, source_pe, 0, shape.rows, shape.source_pitch}};
  return transfer;
}

Shape2d in_bytes(const Shape2d& shape, DataType type) {
  const std::size_t size = size_of(type);
  return {shape.rows, shape.columns * size, shape.target_pitch * size, shape.source_pitch * size};
}

template <Layout kLayout>
Transfer put(const Setup& s) {
  const Shape2d shape = shape_of(kLayout, s);
  Transfer transfer = one_sided(shape, s.previous);
  transfer.remote_output = true;
  transfer.call = [s, bytes = in_bytes(shape, s.type)](Output output, Input input, std::size_t, OnStream on) {
    if constexpr (kLayout == Layout::contiguous) {
      s.route ? s.instance.put(output, input, bytes.columns, s.next, *s.route, on)
              : s.instance.put(output, input, bytes.columns, s.next, on);
    } else {
      s.instance.put_2d(output, input, bytes, s.next, on);
    }
    s.instance.quiet(on);
  };
  return transfer;
}

template <Layout kLayout>
Transfer get(const Setup& s) {
  const Shape2d shape = shape_of(kLayout, s);
  Transfer transfer = one_sided(shape, s.next);
  transfer.remote_input = true;
  transfer.call = [s, bytes = in_bytes(shape, s.type)](Output output, Input input, std::size_t, OnStream on) {
    if constexpr (kLayout == Layout::contiguous) {
      s.route ? s.instance.get(output, input, bytes.columns, s.next, *s.route, on)
              : s.instance.get(output, input, bytes.columns, s.next, on);
    } else {
      s.instance.get_2d(output, input, bytes, s.next, on);
    }
  };
  return transfer;
}

/// A round trip between PEs 0 and 1, 2 and 3, and so on. A PE that is left over plays with itself.
Transfer put_signal(const Setup& s) {
  const int partner = std::min(s.pe ^ 1, s.pes - 1);
  const auto flag = std::make_shared<Buffer<std::uint64_t>>(s.instance.allocate<std::uint64_t>(1));
  Transfer transfer = sized(s.count);
  transfer.parts = {{0, s.count, partner}};
  transfer.remote_output = true;
  // Every round counts from 1, because a graph keeps the values that it captured.
  transfer.reset = [s, flag] { s.instance.put_value(flag->data(), 0, s.pe); };
  transfer.call = [s, flag, partner](Output output, Input input, std::size_t number, OnStream on) {
    const auto wait = [&] {
      if (on.stream != nullptr) {
        s.instance.wait_until(flag->data(), Compare::ge, number, *on.stream, partner);
      } else {
        s.instance.wait_until(flag->data(), Compare::ge, number, partner);
      }
    };
    const bool serves = s.pe % 2 == 0;
    if (!serves) wait();
    const std::size_t bytes = s.count * size_of(s.type);
    s.route ? s.instance.put_signal(output, input, bytes, flag->data(), number, SignalOp::set, partner,
                                    *s.route, on)
            : s.instance.put_signal(output, input, bytes, flag->data(), number, SignalOp::set, partner, on);
    if (serves) wait();
  };
  return transfer;
}

template <Transfer (*kDescribe)(const Setup&)>
std::unique_ptr<Workload> make(const Instance& instance, const Case& what) {
  return make_workload(instance, what, kDescribe(Setup(instance, what)));
}

template <Pace kPace, bool kGets = false, Sharing kSharing = Sharing::bytes>
std::unique_ptr<Workload> make_for_pair(const Instance& instance, const Case& what) {
  const std::size_t count = Setup(instance, what).count;
  return make_workload(instance, what, pair_transfer(instance, what, {kPace, kGets, kSharing}, count));
}

constexpr Traits for_pair(Traits traits, LinkUse links = LinkUse::one) {
  traits.streams = false;
  traits.links = links;
  traits.pair = true;
  return traits;
}

constexpr Traits kBulk = {.fills_link = true, .most_calls = 1024};
constexpr Traits kStripe = for_pair({.fills_link = true, .sizes = "4K:64M:4"}, LinkUse::stripe);
constexpr Traits kReduction = {.reduces = true, .in_place = true};
constexpr Traits kExchange = {.in_place = true};
constexpr Traits kFetch = {.arrays = false, .streams = false, .repeats = true};

constexpr Operation kOperations[] = {
    {"allreduce", kReduction, make<allreduce>},
    {"reduce", kReduction, make<reduce>},
    {"reduce-scatter", kReduction, make<reduce_scatter>},
    {"all-gather", kExchange, make<all_gather>},
    {"all-gather-uneven", kExchange, make<all_gather_uneven>},
    {"all-to-all", kExchange, make<all_to_all>},
    {"all-to-all-uneven", kExchange, make<all_to_all_uneven>},
    {"broadcast", kExchange, make<broadcast>},
    {"barrier", {.arrays = false, .repeats = true}, make<barrier>},
    {"put", {.links = LinkUse::one}, make<put<Layout::contiguous>>},
    {"get", {.links = LinkUse::one}, make<get<Layout::contiguous>>},
    {"put-strided", {}, make<put<Layout::strided>>},
    {"get-strided", {}, make<get<Layout::strided>>},
    {"put-2d", {}, make<put<Layout::rows>>},
    {"get-2d", {}, make<get<Layout::rows>>},
    {"put-signal", {.legs = 2, .links = LinkUse::one}, make<put_signal>},
    {"put-value", {.arrays = false, .repeats = true}, make_put_value},
    {"get-value", kFetch, make_get_value},
    {"fetch-add", kFetch, make_fetch_add},
    {"ping-pong", for_pair({.legs = 2}), make_for_pair<Pace::ping_pong>},
    {"put-post", for_pair({.completes = false, .sizes = "8,64:1M:4"}), make_for_pair<Pace::post>},
    {"put-bandwidth", for_pair(kBulk), make_for_pair<Pace::burst>},
    {"get-bandwidth", for_pair(kBulk), make_for_pair<Pace::burst, true>},
    {"message-rate", for_pair({.fills_link = true, .most_calls = 4096, .sizes = "8:512:4"}),
     make_for_pair<Pace::burst, false, Sharing::calls>},
    {"two-links", for_pair(kBulk, LinkUse::two), make_for_pair<Pace::burst>},
    {"put-striped", kStripe, make_for_pair<Pace::one_by_one>},
    {"get-striped", kStripe, make_for_pair<Pace::one_by_one, true>},
};

}  // namespace

std::span<const Operation> operations() { return kOperations; }

}  // namespace symra::perf
