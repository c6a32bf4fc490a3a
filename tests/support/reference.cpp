#include "support/reference.hpp"

#include <cmath>
#include <cstring>
#include <numeric>

#include "support/harness.hpp"

namespace symra::tests {
namespace {

constexpr std::size_t kGuardBytes = 256;
constexpr std::uint8_t kGuard = 0xa5;

std::uint64_t scramble(std::uint64_t value) {
  value = (value + 0x9e37'79b9'7f4a'7c15) * 0xbf58'476d'1ce4'e5b9;
  value = (value ^ (value >> 31)) * 0x94d0'49bb'1331'11eb;
  return value ^ (value >> 29);
}

template <std::integral T>
T reduce_values(const std::vector<T>& values, ReduceOp op, const std::vector<int>& /*hosts*/) {
  __extension__ using Wide = __int128;
  Wide result = Wide{values.front()};
  for (std::size_t i = 1; i < values.size(); ++i) {
    const Wide value = Wide{values[i]};
    switch (op) {
      case ReduceOp::product:
        result = Wide{static_cast<T>(static_cast<std::uint64_t>(result) * static_cast<std::uint64_t>(value))};
        break;
      case ReduceOp::min: result = std::min(result, value); break;
      case ReduceOp::max: result = std::max(result, value); break;
      case ReduceOp::bit_and: result &= value; break;
      case ReduceOp::bit_or: result |= value; break;
      case ReduceOp::bit_xor: result ^= value; break;
      default: result += value;
    }
  }
  return static_cast<T>(op == ReduceOp::average ? result / static_cast<Wide>(values.size()) : result);
}

template <std::floating_point T>
T combine_values(T a, T b, ReduceOp op) {
  switch (op) {
    case ReduceOp::product: return a * b;
    case ReduceOp::min: return std::isnan(b) ? b : std::min(a, b);
    case ReduceOp::max: return std::isnan(b) ? b : std::max(a, b);
    default: return a + b;
  }
}

template <class T>
T reduce_values(const std::vector<T>& values, ReduceOp op, const std::vector<int>& hosts) {
  using Wide = std::conditional_t<sizeof(T) == 8, double, float>;
  if (values.size() == 1) return values.front();
  Wide result = 0;
  for (std::size_t first = 0; first < values.size(); ++first) {
    if (std::ranges::find(hosts, hosts[first]) != hosts.begin() + first) continue;
    auto of_host = static_cast<Wide>(values[first]);
    for (std::size_t i = first + 1; i < values.size(); ++i) {
      if (hosts[i] == hosts[first]) of_host = combine_values(of_host, static_cast<Wide>(values[i]), op);
    }
    result = first == 0 ? of_host : combine_values(result, of_host, op);
  }
  if (op == ReduceOp::average) result /= static_cast<Wide>(values.size());
  T rounded(result);
  if (std::isnan(result)) {
    const std::uint64_t all_but_sign = UINT64_MAX >> (65 - (8 * sizeof(T)));
    std::memcpy(static_cast<void*>(&rounded), &all_but_sign, sizeof rounded);
  }
  return rounded;
}

/// What one member puts into a case and should get out of it.
class Scenario {
 public:
  Scenario(const Case& test, int rank, int size, const std::vector<int>& hosts)
      : test_(test),
        rank_(rank),
        size_(size),
        element_(size_of(test.type)),
        root(static_cast<int>(test.seed % size)) {
    for (int peer = 0; peer < size; ++peer) {
      send_counts.push_back(count_between(rank, peer));
      receive_counts.push_back(count_between(peer, rank));
    }
    for (int receiver = 0; receiver < (splits_input() ? size : 1); ++receiver)
      append(input, part(rank, receiver));
    std::vector<Bytes> parts;
    for (int sender = 0; sender < size; ++sender) {
      if (test.kind != Kind::broadcast || sender == root) parts.push_back(part(sender, rank));
    }
    if (test.kind > Kind::reduce_scatter) {
      for (const Bytes& bytes : parts) append(output, bytes);
    } else if (test.kind != Kind::reduce || rank == root) {
      output = reference_reduce(parts, test.type, test.op, hosts);
    }
  }

  /// Where the input and the output start in the one buffer of an in-place call.
  [[nodiscard]] std::pair<std::size_t, std::size_t> in_place_offsets() const {
    const std::size_t own =
        std::accumulate(receive_counts.begin(), receive_counts.begin() + rank_, std::size_t{0}) * element_;
    if (test_.kind == Kind::all_gather || test_.kind == Kind::all_gather_uneven) return {own, 0};
    return {0, test_.kind == Kind::reduce_scatter && test_.seed % 2 == 0 ? own : 0};
  }

 private:
  static void append(Bytes& to, const Bytes& more) { to.insert(to.end(), more.begin(), more.end()); }

  [[nodiscard]] bool splits_input() const {
    return test_.kind == Kind::reduce_scatter || test_.kind == Kind::all_to_all ||
           test_.kind == Kind::all_to_all_uneven;
  }

  [[nodiscard]] std::size_t count_between(int sender, int receiver) const {
    if (test_.kind != Kind::all_gather_uneven && test_.kind != Kind::all_to_all_uneven) return test_.count;
    if (test_.kind == Kind::all_gather_uneven) receiver = 0;
    if (test_.kind == Kind::all_to_all_uneven && test_.placement >= Placement::in_place && receiver < sender)
      std::swap(sender, receiver);
    const std::uint64_t draw = scramble(test_.seed + (1000L * sender) + receiver);
    return draw % 4 == 0 ? 0 : test_.count - ((draw >> 8) % (test_.count / 2 + 1));
  }

  [[nodiscard]] Bytes part(int sender, int receiver) const {
    return random_elements(count_between(sender, receiver), test_.type,
                           (test_.seed << 20) + (1000L * sender) + (splits_input() ? receiver : 0));
  }

  Case test_;
  int rank_;
  int size_;
  std::size_t element_;

 public:
  int root;
  std::vector<std::size_t> send_counts;
  std::vector<std::size_t> receive_counts;
  Bytes input;
  Bytes output;
};

void call(const Team& team, const Case& test, const Scenario& scenario, void* out, const void* in,
          OnStream on) {
  switch (test.kind) {
    case Kind::allreduce: return team.allreduce(out, in, test.count, test.type, test.op, on);
    case Kind::reduce: return team.reduce(out, in, test.count, test.type, test.op, scenario.root, on);
    case Kind::reduce_scatter: return team.reduce_scatter(out, in, test.count, test.type, test.op, on);
    case Kind::all_gather: return team.all_gather(out, in, test.count, test.type, on);
    case Kind::all_gather_uneven: return team.all_gather(out, in, scenario.receive_counts, test.type, on);
    case Kind::all_to_all: return team.all_to_all(out, in, test.count, test.type, on);
    case Kind::all_to_all_uneven:
      return team.all_to_all(out, scenario.receive_counts, in, scenario.send_counts, test.type, on);
    case Kind::broadcast: return team.broadcast(out, in, test.count, test.type, scenario.root, on);
  }
}

/// A stretch of memory with guards at both ends, and what it should hold.
struct Area {
  Area(std::uint8_t* start, std::size_t bytes) : memory(start), image(bytes + (2 * kGuardBytes), kGuard) {}

  [[nodiscard]] std::uint8_t* at(std::size_t offset) const { return memory + kGuardBytes + offset; }
  void set(std::size_t offset, const Bytes& bytes) { std::ranges::copy(bytes, &image[kGuardBytes + offset]); }

  void verify(const Instance& instance, const Case& test) const {
    const Bytes found = download(instance, memory, image.size());
    if (found == image) return;
    const auto wrong = std::mismatch(found.begin(), found.end(), image.begin()).first - found.begin();
    ADD_FAILURE() << test << ": first wrong byte at " << wrong - static_cast<std::ptrdiff_t>(kGuardBytes)
                  << " of " << image.size() - (2 * kGuardBytes);
  }

  std::uint8_t* memory;
  Bytes image;
};

}  // namespace

Bytes reference_reduce(const std::vector<Bytes>& operands, DataType type, ReduceOp op,
                       std::vector<int> hosts) {
  hosts.resize(operands.size());
  Bytes result(operands.front().size());
  visit(type, [&]<class T>(T) {
    std::vector<T> values(operands.size());
    for (std::size_t at = 0; at < result.size(); at += sizeof(T)) {
      for (std::size_t i = 0; i < values.size(); ++i)
        std::memcpy(static_cast<void*>(&values[i]), &operands[i][at], sizeof(T));
      const T value = reduce_values(values, op, hosts);
      std::memcpy(&result[at], &value, sizeof value);
    }
  });
  return result;
}

std::vector<int> hosts_of(const Instance& instance, const Team& team) {
  const int own = instance.host_team().pe_of(0);
  std::vector<int> hosts(team.size());
  team.all_gather(hosts.data(), &own, 1);
  return hosts;
}

Bytes random_elements(std::size_t count, DataType type, std::uint64_t seed) {
  Bytes bytes(count * size_of(type));
  visit(type, [&]<class T>(T) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t draw = scramble((seed << 24) + i);
      T value{};
      if constexpr (std::integral<T>) {
        value = static_cast<T>(draw);
      } else {
        value = T(static_cast<float>(static_cast<std::int32_t>(draw)) * 0x1p-33F *
                  static_cast<float>(1U << (draw >> 61)));
      }
      std::memcpy(&bytes[i * sizeof value], &value, sizeof value);
    }
  });
  return bytes;
}

std::ostream& operator<<(std::ostream& out, const Case& test) {
  return out << "kind " << static_cast<int>(test.kind) << ", " << test.count << " x " << name_of(test.type)
             << ", " << name_of(test.op) << ", placement " << static_cast<int>(test.placement) << ", seed "
             << test.seed;
}

Checker::Checker(const Instance& instance, std::size_t bytes)
    : instance_(instance),
      hosts_(hosts_of(instance, instance.world())),
      half_((bytes / 4096 + 2) * 4096),
      symmetric_(instance.allocate<std::uint8_t>(2 * half_)),
      ordinary_(instance.allocate_local<std::uint8_t>(2 * half_)) {}

void Checker::run(const Team& team, const Case& test, Stream* stream) const {
  using enum Placement;
  std::vector<int> hosts(team.size());
  for (int rank = 0; rank < team.size(); ++rank) hosts[rank] = hosts_[team.pe_of(rank)];
  const Scenario scenario(test, team.rank(), team.size(), hosts);
  const Placement placement = test.placement;
  const bool all_ordinary = placement == ordinary || placement == in_place_ordinary ||
                            (placement == mixed && team.rank() == team.size() - 1);
  const std::size_t shift =
      placement == shifted ? size_of(test.type) * (1 + team.rank() * (test.seed % 2)) : 0;
  const auto memory = [&](bool is_ordinary) { return (is_ordinary ? ordinary_ : symmetric_).data() + shift; };
  ASSERT_LE(std::max(scenario.input.size(), scenario.output.size()) + shift + (2 * kGuardBytes), half_);

  const bool one_buffer = placement >= in_place;
  const auto [input_offset, output_offset] =
      one_buffer ? scenario.in_place_offsets() : std::pair<std::size_t, std::size_t>();
  Area first(memory(all_ordinary || placement == output_only),
             std::max(scenario.input.size(), one_buffer ? scenario.output.size() : 0));
  Area second(memory(all_ordinary || placement == input_only) + half_,
              one_buffer ? 0 : scenario.output.size());
  Area& result = one_buffer ? first : second;
  first.set(input_offset, scenario.input);
  for (const Area* area : {&first, &second}) upload(instance_, area->memory, area->image);

  call(team, test, scenario, result.at(output_offset), first.at(input_offset),
       stream != nullptr ? OnStream(*stream) : OnStream());
  if (stream != nullptr) stream->synchronize();
  result.set(output_offset, scenario.output);
  for (const Area* area : {&first, &second}) area->verify(instance_, test);
}

}  // namespace symra::tests
