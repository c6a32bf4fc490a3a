#include <fmt/core.h>
#include <sys/mman.h>

#include "aclshmem/view_space.hpp"
#include "base/posix.hpp"
#include "shmem/remap.hpp"

namespace symra::aclshmem {
namespace {

class HostViewSpace final : public ViewSpace {
 public:
  explicit HostViewSpace(std::size_t bytes) : start_(reserve(nullptr, bytes, 0)), bytes_(bytes) {}
  ~HostViewSpace() override { munmap(start_, bytes_); }

  [[nodiscard]] std::byte* start() const override { return start_; }

  void map(const SecondView& view) override {
    if (!shmem::remap(view.heap, view.address, view.bytes, shmem::Pages::shared))
      detail::fail_errno("map the heap again");
  }

  /// A heap is one file, so later blocks show by themselves.
  void follow(const SecondView& /*view*/, std::span<const std::byte* const> /*blocks*/) override {}

  void unmap(const SecondView& view) override { reserve(view.address, view.bytes, MAP_FIXED); }

 private:
  static std::byte* reserve(void* address, std::size_t bytes, int flags) {
    void* reserved =
        mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    if (reserved == MAP_FAILED) detail::fail_errno(fmt::format("reserve {} bytes of address space", bytes));
    return static_cast<std::byte*>(reserved);
  }

  std::byte* start_;
  std::size_t bytes_;
};

}  // namespace

std::unique_ptr<ViewSpace> reserve_on_host(std::size_t bytes) {
  return std::make_unique<HostViewSpace>(bytes);
}

}  // namespace symra::aclshmem
