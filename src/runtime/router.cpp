#include "runtime/router.hpp"

#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "links/network/network.hpp"
#include "runtime/stream_state.hpp"
#include "symra/names.hpp"
#include "symra/one_sided.hpp"

namespace symra::detail {
namespace {

constexpr Link kLinks[] = {Link::mapped, Link::copy, Link::network};
constexpr std::size_t kShortestMeasured = std::size_t{1} << 20;
constexpr std::size_t kLongestMeasured = std::size_t{32} << 20;

std::size_t index_of(Link link) { return static_cast<std::size_t>(link); }

/// `span` of a contiguous transfer, without its update.
Access slice_of(const Access& whole, Span span) {
  return {.name = whole.name,
          .target = static_cast<std::byte*>(whole.target) + span.offset,
          .source = static_cast<const std::byte*>(whole.source) + span.offset,
          .bytes = one_row(span.bytes)};
}

}  // namespace

std::unique_ptr<Marker> SideQueues::start(Context& context, Link link, const Access& part, Queue* after) {
  std::unique_ptr<Queue>& queue = queues_[index_of(link)];
  if (!queue) queue = context.backend().make_queue();
  std::unique_ptr<Marker> marker = queue->make_marker();
  if (after != nullptr) {
    after->record(*marker);
    queue->wait(*marker);
  }
  // With no monitor it is a local copy, which CUDA gives to a copy engine.
  queue->enqueue(link == Link::copy ? nullptr : context.monitor(), part);
  if (link == Link::network)
    queue->enqueue(context.monitor(), {.kind = Access::Kind::flush, .name = Operation::quiet});
  queue->record(*marker);
  return marker;
}

void SideQueues::abandon_queues() {
  for (std::unique_ptr<Queue>& queue : queues_) abandon(queue);
}

bool Router::reaches(int pe, Link link) const {
  if (pe < 0 || pe >= context_.pe_count()) return false;
  if (link != Link::network) return context_.hosts().is_neighbour(pe);
  return pe != context_.pe() &&
         (!context_.hosts().is_neighbour(pe) || context_.settings().links == LinkPolicy::all);
}

Link Router::usual_link(int pe) const {
  return context_.hosts().is_neighbour(pe) ? Link::mapped : Link::network;
}

Access Router::aim(Access access, int pe, Link link) const {
  if (link == Link::network) {
    access.remote_pe = pe;
    return access;
  }
  const Status& status = context_.health().status();
  if (access.bytes.rows != 0 && access.name == Operation::get) {
    access.source = find_on_host(status, access.source, 1, pe);
  } else if (access.bytes.rows != 0) {
    access.target = find_on_host(status, access.target, 1, pe);
  }
  if (access.update.size != 0) access.update.word = find_on_host(status, access.update.word, 1, pe);
  return access;
}

std::uint64_t Router::run(const Access& aimed, StreamState* stream, Completion completion) {
  if (stream != nullptr) {
    stream->use(context_).enqueue(context_.monitor(), aimed);
    return 0;
  }
  // A failed instance announces nothing, and the caller must not think that it did.
  if (aimed.update.action != WordAction::none) context_.health().check();
  if (aimed.remote_pe == kMapped) return context_.backend().perform(context_.monitor(), aimed, completion);
  if (completion != Completion::blocking) context_.follow_default_stream();
  const std::uint64_t result = context_.network()->perform(aimed, completion);
  context_.health().check();
  return result;
}

std::uint64_t Router::submit(const Access& access, int pe, StreamState* stream, Completion completion) {
  return run(aim(access, pe, usual_link(pe)), stream, completion);
}

void Router::submit(const Access& access, int pe, const Route* route, StreamState* stream,
                    Completion completion) {
  if (route != nullptr && !route->is_measured) {
    check(route->shares, pe);
    return stripe(access, pe, route->shares, stream, completion);
  }
  const bool blocks = stream == nullptr && completion != Completion::at_quiet;
  const bool has_second_engine = context_.gpu() != nullptr || context_.cores() > 1;
  const bool may_stripe =
      route != nullptr || (blocks && has_second_engine && access.bytes.columns >= kShortestStriped);
  const auto measured = may_stripe ? find_measurement(access, pe, blocks) : std::nullopt;
  if (measured && (route != nullptr || measured->beats_mapped))
    return stripe(access, pe, measured->fastest, stream, completion);
  submit(access, pe, stream, completion);
}

void Router::check(const Shares& shares, int pe) const {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(shares) < 0)
    fail(ErrorCode::invalid_argument,
         "a route's shares must be finite and not negative, and one must be above zero");
  for (const Link link : kLinks) {
    // A PE's transfers to itself are copies, whichever link they name.
    if (shares[index_of(link)] == 0 || reaches(pe, link) || pe == context_.pe()) continue;
    fail(ErrorCode::unsupported, "the {} link does not reach PE {}: {}", name_of(link), pe,
         link == Link::network ? "inside a host it needs SYMRA_LINKS=all"
                               : "it is reached only over the network");
  }
}

void Router::stripe(const Access& access, int pe, const Shares& shares, StreamState* stream,
                    Completion completion) {
  const auto is_alone = [&](Link link) {
    return std::ranges::count(shares, 0.0) == 2 && shares[index_of(link)] > 0;
  };
  if (pe == context_.pe() || is_alone(usual_link(pe))) return (void)submit(access, pe, stream, completion);
  if (stream == nullptr && is_alone(Link::network)) {
    has_side_traffic_.store(true, std::memory_order_release);
    return (void)run(aim(access, pe, Link::network), stream, completion);
  }

  Queue* queue = stream != nullptr ? &stream->use(context_) : nullptr;
  if (stream == nullptr) context_.follow_default_stream();
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  const Span whole{0, access.bytes.columns};
  std::size_t end = whole.bytes;

  std::shared_ptr<Marker> ends[std::size(kLinks)];
  // The parts that run elsewhere start first. Cuts fall on cache lines.
  for (const Link link : {Link::network, Link::copy}) {
    if (shares[index_of(link)] == 0) continue;
    const double shares_before = std::accumulate(shares.begin(), shares.begin() + index_of(link), 0.0);
    const auto start =
        smaller(static_cast<std::size_t>(shares_before / total * static_cast<double>(whole.bytes)) /
                    Span::kShareGrain * Span::kShareGrain,
                end);
    const Span part = whole.part(start, std::exchange(end, start) - start);
    if (part.bytes == 0) continue;
    const std::lock_guard lock(mutex_);
    ends[index_of(link)] = (stream != nullptr ? stream->sides : sides_)
                               .start(context_, link, aim(slice_of(access, part), pe, link), queue);
    if (stream == nullptr && completion == Completion::at_quiet) {
      unfinished_[index_of(link)] = std::move(ends[index_of(link)]);
      has_side_traffic_.store(true, std::memory_order_release);
    }
  }
  if (end != 0) run(aim(slice_of(access, {0, end}), pe, Link::mapped), stream, completion);
  for (const std::shared_ptr<Marker>& marker : ends) {
    if (marker) queue != nullptr ? queue->wait(*marker) : marker->synchronize();
  }
  if (stream == nullptr) context_.health().check();
  if (access.update.action != WordAction::none)
    submit({.name = Operation::signal, .update = access.update}, pe, stream, Completion::blocking);
}

std::optional<Router::Measurement> Router::find_measurement(const Access& access, int pe, bool may_measure) {
  if (pe == context_.pe() || usual_link(pe) != Link::mapped || access.bytes.columns < kShortestMeasured)
    return std::nullopt;
  const std::pair key(pe, access.name);
  if (const std::lock_guard lock(mutex_); measurements_.contains(key)) return measurements_[key];
  if (!may_measure) return std::nullopt;
  const Measurement measurement =
      measure(slice_of(access, Span{0, access.bytes.columns}.part(0, kLongestMeasured)), pe);
  const std::lock_guard lock(mutex_);
  return measurements_[key] = measurement;
}

/// The sample is the start of the caller's own transfer, which loses nothing by being made several times.
Router::Measurement Router::measure(const Access& access, int pe) {
  const auto speed_of = [&](const Shares& shares) {
    std::uint64_t shortest_ns = UINT64_MAX;
    for (int attempt = 0; attempt < 2; ++attempt) {
      const std::uint64_t started = host_clock_ns();
      stripe(access, pe, shares, nullptr, Completion::blocking_in_order);
      if (shares[index_of(Link::network)] > 0) context_.network()->quiet();
      shortest_ns = smaller(shortest_ns, host_clock_ns() - started);
    }
    return 1 / static_cast<double>(shortest_ns + 1);
  };
  constexpr double kClearGain = 1.15;
  Shares speeds{};
  for (const Link link : kLinks)
    speeds[index_of(link)] = reaches(pe, link) ? speed_of(Route(link).shares) : 0;
  const Link best = std::ranges::max(kLinks, {}, [&](Link link) { return speeds[index_of(link)]; });
  const double alone = speeds[index_of(best)];
  const double striped = speed_of(speeds);
  return {striped > alone ? speeds : Route(best).shares,
          larger(striped, alone) > kClearGain * speeds[index_of(Link::mapped)]};
}

void Router::quiet() {
  if (has_side_traffic()) {
    // The lock is held throughout, so that no other thread finds the flag cleared too early.
    const std::lock_guard lock(mutex_);
    for (std::shared_ptr<Marker>& marker : unfinished_) {
      if (marker) std::exchange(marker, nullptr)->synchronize();
    }
    // Named network transfers set the flag without the lock, so where they may occur it stays set.
    if (context_.settings().links != LinkPolicy::all)
      has_side_traffic_.store(false, std::memory_order_release);
  }
  context_.backend().quiet();
  if (context_.network() != nullptr) context_.network()->quiet();
}

}  // namespace symra::detail
