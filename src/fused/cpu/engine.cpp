#include "fused/engine.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "fused/cpu/tasks.hpp"
#include "fused/cpu/threads.hpp"
#include "symra/kernel/detail/monitor.hpp"
#include "symra/launch.hpp"
#include "symra/names.hpp"

namespace symra::fused {
namespace {

/// With huge pages a stream of weights misses the TLB 512 times less often.
std::shared_ptr<void> allocate_for_streaming(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes >= kHugePage ? kHugePage : 64, bytes) != 0)
    detail::fail(ErrorCode::out_of_memory, "cannot allocate {} for the weights", format_bytes(bytes));
  if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {memory, std::free};
}

/// Rough figures for a recent server core. `symra tune` corrects what they get wrong.
Machine machine_of(int threads) {
  const double flops = 11e9 * static_cast<double>(kernels_for(DataType::f32).lanes) * threads;
  const double stream = std::min(20e9 * threads, 100e9);
  return {.flops_16_bit = suits_dnnl(DataType::bf16) ? 2 * flops : flops,
          .flops_f32 = flops,
          .memory_bytes = stream,
          .link_bytes = stream / 2,
          .allreduce_bytes = 20e9,
          .block_bytes = 20e9,
          .cache_bytes = std::min(threads, 8) * (std::size_t{4} << 20),
          .packing = 2 / stream,
          .launch = threads > 1 ? 3e-6 : 0.5e-6,
          .meeting = 1e-6,
          .hand_over = 50e-6,
          .units = threads,
          .exchange_is_free = false,
          .adds_parts = true,
          .tiles = kCpuTiles,
          .tile_rows = threads > 1 ? 48U : 1U,
          .tile_columns = kStripColumns,
          .row_alignment = 1};
}

class CpuEngine final : public Engine {
 public:
  CpuEngine(int threads, const detail::Monitor* monitor)
      : threads_(threads), machine_(machine_of(threads)), monitor_(monitor) {}

  [[nodiscard]] std::string name() const override {
    const std::string dnnl = dnnl_version_text();
    return fmt::format("{}, {}, {}, {} thread{}", detail::TeamServices::processor_name(),
                       kernels_for(DataType::f32).instruction_set, dnnl.empty() ? "no oneDNN" : dnnl,
                       threads_, threads_ > 1 ? "s" : "");
  }

  [[nodiscard]] const Machine& machine() const override { return machine_; }
  [[nodiscard]] std::size_t private_bytes() const override { return 0; }
  [[nodiscard]] Stream make_urgent_stream(const Instance& instance) override { return Stream(instance); }
  void begin_blocking_call(Stream& /*stream*/) override {}
  [[nodiscard]] bool can_reach(const void* /*operand*/) const override { return true; }
  [[nodiscard]] bool stops_after_failure() const override { return true; }

  void prepare(PreparedWeights& weights, const MatrixIn& b, OnStream /*on*/) override {
    weights.strip_bytes = gemm_of_weights(weights.type).strip_bytes(weights.type, weights.k);
    weights.memory = allocate_for_streaming(
        detail::saturating_product(detail::divide_up(weights.n, kStripColumns), weights.strip_bytes));
    perform(Packing{weights.type, weights.k, weights.n, b, static_cast<std::byte*>(weights.memory.get()),
                    weights.strip_bytes},
            threads_);
  }

  void pack_for_reuse(Product& product, OnStream on) override {
    if (product.is_prepared() || product.n == 0) return;
    const std::size_t strip_bytes = gemm_of_weights(product.type).strip_bytes(product.type, product.k);
    if (detail::divide_up(product.n, kStripColumns) > machine_.cache_bytes / strip_bytes) return;
    if (!reused_) reused_ = allocate_for_streaming(machine_.cache_bytes);
    auto* strips = static_cast<std::byte*>(reused_.get());
    submit(Packing{product.type, product.k, product.n, product.b, strips, strip_bytes}, on);
    product.strips = strips;
    product.strip_bytes = strip_bytes;
  }

  void run(const Product& product, OnStream on) override { submit(product, on); }
  void run(const Sum& sum, OnStream on) override { submit(sum, on); }
  void run(const Copy& copy, OnStream on) override { submit(copy, on); }

 private:
  template <class Task>
  void submit(const Task& task, OnStream on) const {
    if (on.stream == nullptr) return perform(task, threads_);
    detail::Launch(*on.stream, {}).run_on_cpu([this, task](Block) {
      if (detail::load_relaxed(&monitor_->broken) == 0) perform(task, threads_);
    });
  }

  int threads_;
  Machine machine_;
  const detail::Monitor* monitor_;
  std::shared_ptr<void> reused_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const Team& team, const detail::TeamServices& services,
                                        const MatmulOptions& options) {
  const int threads = options.threads != 0 ? options.threads : std::min(services.cores(), most_threads());
  return std::make_unique<CpuEngine>(threads, team.view().monitor);
}

}  // namespace symra::fused
