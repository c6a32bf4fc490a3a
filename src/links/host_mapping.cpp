#include "links/host_mapping.hpp"

#include <sys/mman.h>

#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "cpu/limits.hpp"
#include "symra/names.hpp"

namespace symra::detail {
namespace {

class HostSegment final : public Segment {
 public:
  HostSegment(std::shared_ptr<HostMapping> mapping, MemoryFile heap, int place, int sharers,
              std::shared_ptr<Gpu> gpu)
      : mapping_(std::move(mapping)),
        heap_(std::move(heap)),
        place_(place),
        sharers_(sharers),
        gpu_(std::move(gpu)) {}

  [[nodiscard]] Window window() const override { return mapping_->window(place_); }
  [[nodiscard]] std::size_t granule() const override { return kHostGranule; }
  // A peer's stray put can leave data in a span that was released; commit() clears it.
  [[nodiscard]] bool commits_zeros() const override { return true; }

  /// Shared memory that cannot be had does not fail; it wakes the out-of-memory killer. So ask first.
  void check_room(std::size_t bytes) const override {
    const std::size_t total = saturating_product(bytes, sharers_);
    const std::size_t available = Limits().available_memory();
    if (total > available - (available / 32)) {
      fail(ErrorCode::out_of_memory,
           "{} bytes are needed on each of {} PEs, {} in all, but only {} of memory is available", bytes,
           sharers_, format_bytes(total), format_bytes(available));
    }
  }

  FileDescriptor commit(Span span) override {
    heap_.release(span);
    heap_.commit(span);
    attach(span, place_, {});
    return {};
  }

  void attach(Span span, int place, const FileDescriptor& /*memory*/) override {
    if (gpu_)
      pins_.emplace(span.offset,
                    gpu_->pin(window().first + (place * window().stride) + span.offset, span.bytes));
  }

  void release(Span span) noexcept override {
    pins_.erase(span.offset);
    heap_.release(span);
    // UCX keeps RDMA registrations, and with them the old pages, until it sees a call that it knows drops
    // pages.
    const Window all = window();
    for (std::size_t place = 0; place < all.pe_count; ++place)
      madvise(all.first + (place * all.stride) + span.offset, span.bytes, MADV_DONTNEED);
  }

 private:
  std::shared_ptr<HostMapping> mapping_;
  MemoryFile heap_;
  int place_;
  int sharers_;
  std::shared_ptr<Gpu> gpu_;
  std::multimap<std::size_t, std::shared_ptr<void>> pins_;
};

}  // namespace

std::shared_ptr<HostMapping> HostMapping::open(const MemoryFile& control,
                                               const std::vector<FileDescriptor>& heaps, Layout layout,
                                               bool share) {
  if (!share) return std::make_shared<HostMapping>(control, heaps, layout);
  static std::mutex mutex;
  static std::map<std::uint64_t, std::weak_ptr<HostMapping>> by_control_file;
  const std::lock_guard lock(mutex);
  std::erase_if(by_control_file, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<HostMapping>& known = by_control_file[control.identity()];
  std::shared_ptr<HostMapping> mapping = known.lock();
  if (!mapping) known = mapping = std::make_shared<HostMapping>(control, heaps, layout);
  return mapping;
}

HostMapping::HostMapping(const MemoryFile& control, const std::vector<FileDescriptor>& heaps, Layout layout)
    : places_(heaps.size()),
      heap_stride_(layout.heap_stride),
      control_(layout.control_bytes, kHostGranule),
      heaps_(saturating_product(places_, heap_stride_), kMaxAlignment) {
  control_.map({0, layout.control_bytes}, control.descriptor());
  for (std::size_t place = 0; place < places_; ++place)
    heaps_.map({place * heap_stride_, heap_stride_}, heaps[place]);
}

Window HostMapping::window(int place) const {
  return {heaps_.data(), heaps_.data() + (place * heap_stride_), heap_stride_, 0,
          static_cast<std::uint32_t>(places_)};
}

std::unique_ptr<Segment> make_host_segment(std::shared_ptr<HostMapping> mapping, MemoryFile heap, int place,
                                           int sharers, std::shared_ptr<Gpu> gpu) {
  return std::make_unique<HostSegment>(std::move(mapping), std::move(heap), place, sharers, std::move(gpu));
}

}  // namespace symra::detail
