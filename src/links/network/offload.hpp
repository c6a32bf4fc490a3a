// Transfers by UCX's own remote memory access, for hardware that serves them without the target's processor.
#pragma once

#include <map>

#include "links/network/courier.hpp"
#include "symra/kernel/detail/monitor.hpp"

namespace symra::detail {

/// All calls but is_idle() need the courier's lock.
class Offload {
 public:
  Offload(Courier& courier, Monitor* monitor);

  /// Registers a span of this PE's heap, and returns what peers need to reach it: nothing if they cannot.
  std::string expose(HeapKind heap, Span span, bool on_gpu);
  /// `keys` are what each PE's expose() has returned.
  void learn(HeapKind heap, Span span, std::vector<std::string> keys);
  void withdraw(HeapKind heap, Span span);
  void withdraw_all();

  /// Starts a contiguous transfer with `remote`, unless that has no key. Its update is left to the caller.
  bool start(const Access& access, HeapKind heap, Span remote);
  [[nodiscard]] bool is_idle(int pe) const { return flights_[pe].count.load(std::memory_order_acquire) == 0; }

 private:
  struct Exposed {
    std::size_t bytes;
    std::shared_ptr<void> registration;
    std::vector<std::string> keys;  ///< By PE: the span's address there, and UCX's key.
    std::vector<std::shared_ptr<void>> opened;
  };

  /// The transfers that are under way with one PE.
  struct Flights final : Fabric::Pending {
    void on_done(bool succeeded) noexcept override;

    Monitor* monitor = nullptr;
    int pe = 0;
    std::atomic<int> count = 0;
  };

  Courier& courier_;
  const Status& status_;
  std::vector<Flights> flights_;
  std::map<std::pair<HeapKind, std::size_t>, Exposed> spans_;
};

}  // namespace symra::detail
