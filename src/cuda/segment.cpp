#include "cuda/segment.hpp"

#include <fcntl.h>

#include <map>

#include "base/fail.hpp"
#include "cuda/driver.hpp"
#include "symra/names.hpp"

namespace symra::detail {
namespace {

/// A mapping keeps the memory alive, so the handle is needed only until it is mapped.
struct Handle {
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (value != 0) Driver::get().release(value);
  }

  CUmemGenericAllocationHandle value = 0;
};

class CudaSegment final : public Segment {
 public:
  CudaSegment(int device, std::size_t stride, std::size_t alignment, int place, int places)
      : place_(place), reserved_bytes_((stride * places) + alignment) {
    properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties_.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    properties_.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    check_cuda(driver_.granularity(&granule_, &properties_, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED),
               "query the GPU's page size");
    check_cuda(
        driver_.reserve(&reserved_, reserved_bytes_, 0, 0, 0),
        fmt::format("reserve {} of GPU address space (see SYMRA_HEAP_LIMIT)", format_bytes(reserved_bytes_)));
    auto* first = bit_cast<std::byte*>(round_up(reserved_, alignment));
    window_ = {first, first + (place * stride), stride, 0, static_cast<std::uint32_t>(places)};
  }

  ~CudaSegment() override {
    const OnDevice on_device(properties_.location.id);
    for (const auto& [address, bytes] : mapped_) driver_.unmap(address, bytes);
    driver_.unreserve(reserved_, reserved_bytes_);
  }

  [[nodiscard]] Window window() const override { return window_; }
  [[nodiscard]] std::size_t granule() const override { return granule_; }
  [[nodiscard]] bool commits_zeros() const override { return false; }
  /// The driver refuses what it cannot give.
  void check_room(std::size_t /*bytes*/) const override {}

  FileDescriptor commit(Span span) override {
    const OnDevice on_device(properties_.location.id);
    Handle memory;
    check_cuda(driver_.create(&memory.value, span.bytes, &properties_, 0),
               fmt::format("get the {} bytes of GPU memory that are needed", span.bytes));
    map(span, place_, memory);
    int fd = -1;
    check_cuda(driver_.export_handle(&fd, memory.value, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0),
               "share GPU memory");
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    return FileDescriptor(fd);
  }

  void attach(Span span, int place, const FileDescriptor& descriptor) override {
    const OnDevice on_device(properties_.location.id);
    Handle memory;
    check_cuda(driver_.import_handle(&memory.value, bit_cast<void*>(std::intptr_t{descriptor.get()}),
                                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR),
               "import a peer's GPU memory");
    map(span, place, memory);
  }

  void release(Span span) noexcept override {
    const OnDevice on_device(properties_.location.id);
    for (std::size_t place = 0; place < window_.pe_count; ++place) {
      if (mapped_.erase(address(span, place)) != 0) driver_.unmap(address(span, place), span.bytes);
    }
  }

 private:
  [[nodiscard]] CUdeviceptr address(Span span, std::size_t place) const {
    return address_of(window_.first) + (place * window_.stride) + span.offset;
  }

  void map(Span span, int place, const Handle& memory) {
    check_cuda(driver_.map(address(span, place), span.bytes, 0, memory.value, 0), "map GPU memory");
    mapped_.emplace(address(span, place), span.bytes);
    const CUmemAccessDesc access{properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check_cuda(driver_.set_access(address(span, place), span.bytes, &access, 1),
               "reach a peer's GPU memory (the GPUs need peer-to-peer access)");
  }

  const Driver& driver_ = Driver::get();
  int place_;
  CUmemAllocationProp properties_{};
  std::size_t granule_ = 0;
  CUdeviceptr reserved_ = 0;
  std::size_t reserved_bytes_;
  Window window_;
  std::map<CUdeviceptr, std::size_t> mapped_;
};

}  // namespace

std::unique_ptr<Segment> make_cuda_segment(int device, std::size_t stride, std::size_t alignment, int place,
                                           int places) {
  return std::make_unique<CudaSegment>(device, stride, alignment, place, places);
}

}  // namespace symra::detail
