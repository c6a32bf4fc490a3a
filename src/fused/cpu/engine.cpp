#include "fused/engine.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/fail.hpp"
#include "fused/cpu/gemm.hpp"
#include "fused/cpu/kernels.hpp"
#include "fused/cpu/threads.hpp"
#include "symra/launch.hpp"
#include "symra/names.hpp"

namespace symra::fused {
namespace {

using detail::divide_up;

/// What a plan's `tile` chooses.
struct PartShape {
  std::size_t rows;  ///< The most of a product that one thread takes at a time.
  std::size_t strips;
  bool swaps_gemm;  ///< Weights that are not prepared go to the GEMM that is not the first choice.
};

constexpr PartShape kPartShapes[] = {{132, 4, false}, {96, 8, false}, {264, 2, false}, {132, 4, true}};

/// With huge pages a stream of weights misses the TLB 512 times less often.
std::shared_ptr<void> allocate_for_streaming(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes >= kHugePage ? kHugePage : 64, bytes) != 0)
    detail::fail(ErrorCode::out_of_memory, "cannot allocate {} for the weights", format_bytes(bytes));
  if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {memory, std::free};
}

/// With AVX2 oneDNN has no instructions that the panels lack, and it measures slower.
bool suits_dnnl(DataType type) {
  constexpr std::size_t kAvx2Lanes = 8;
  return kernels_for(type).lanes != kAvx2Lanes && dnnl_packs(type);
}

const CpuGemm& gemm_of_weights(DataType type) { return suits_dnnl(type) ? dnnl_gemm() : panel_gemm(); }

const CpuGemm& gemm_for(const Product& product) {
  if (product.weights != nullptr) return gemm_of_weights(product.type);
  const bool prefers_dnnl = suits_dnnl(product.type) && product.m > kFewRows;
  return prefers_dnnl != kPartShapes[product.tile].swaps_gemm ? dnnl_gemm() : panel_gemm();
}

PartShape part_shape_for(const Product& product) {
  PartShape shape = kPartShapes[product.tile];
  if (product.m <= 4 * kFewRows) shape.strips = 1;  // Widening A again costs less than jumping about in B.
  if (product.weights != nullptr) return shape;
  if (product.m <= kFewRows) shape.strips = 16;  // B is read in place, in long runs.
  shape.rows *= 4;                               // Each part packs B again.
  return shape;
}

void perform(const Product& product, int threads) {
  const CpuGemm& gemm = gemm_for(product);
  const PartShape shape = part_shape_for(product);
  const std::size_t strips = divide_up(product.n, kStripColumns);
  std::size_t down = divide_up(product.m, shape.rows);
  std::size_t across = divide_up(strips, shape.strips);
  // Every thread gets several parts, so that they finish together.
  const std::size_t wanted = threads > 1 ? std::size_t{4} * threads : 1;
  across = std::min(strips, std::max(across, divide_up(wanted, down)));
  if (across * down < static_cast<std::size_t>(threads))
    down = std::max(down, std::min(divide_up(threads, across), product.m / 6));
  share_out(down * across, threads, [&](std::size_t index) {
    const Rows part_strips = rows_of(strips, static_cast<int>(index / down), static_cast<int>(across));
    const std::size_t column = part_strips.first * kStripColumns;
    gemm.multiply(product.part(rows_of(product.m, static_cast<int>(index % down), static_cast<int>(down)),
                               column, std::min(part_strips.count * kStripColumns, product.n - column)));
  });
}

/// Calls `write(rows, columns, target)` for each piece of a move's first target, and copies it to the others
/// while it is in the cache.
template <class Move, class Write>
void for_each_piece(const Move& move, std::size_t piece_rows, std::size_t piece_columns, Write write) {
  constexpr std::size_t kBytesPerThread = std::size_t{64} << 10;
  const Targets& targets = move.targets;
  const std::size_t element = size_of(move.type);
  const std::size_t across = divide_up(move.columns, piece_columns);
  const std::size_t pieces = divide_up(move.rows, piece_rows) * across;
  const std::size_t runs = std::min<std::size_t>(
      move.split.blocks, divide_up(move.rows * move.columns * element * targets.count, kBytesPerThread));
  share_out(runs, move.split.blocks, [&](std::size_t run) {
    const Rows own = rows_of(pieces, static_cast<int>(run), static_cast<int>(runs));
    for (std::size_t piece = own.first; piece < own.first + own.count; ++piece) {
      const std::size_t row = piece / across * piece_rows;
      const std::size_t column = piece % across * piece_columns;
      const Rows rows{row, std::min(piece_rows, move.rows - row)};
      const Rows columns{column, std::min(piece_columns, move.columns - column)};
      auto* first = static_cast<std::byte*>(targets.first) + (((row * targets.leading) + column) * element);
      write(rows, columns, first);
      for (int target = 1; target < targets.count; ++target) {
        for (std::size_t at = 0; at < rows.count * targets.leading * element; at += targets.leading * element)
          std::memcpy(first + (target * targets.stride_bytes) + at, first + at, columns.count * element);
      }
    }
  });
}

void perform(const Sum& sum, int /*threads*/) {
  for_each_piece(
      sum, 1, sum.split.chunk_bytes / size_of(sum.type), [&](Rows row, Rows columns, std::byte* target) {
        const float* sources =
            sum.source_count == 0 ? nullptr : sum.sources + (row.first * sum.source_leading) + columns.first;
        kernels_for(sum.type).sum(sources, sum.source_count, sum.source_stride,
                                  static_cast<const std::byte*>(offset(sum.bias, columns.first, sum.type)),
                                  target, columns.count);
      });
}

void perform(const Copy& copy, int /*threads*/) {
  constexpr std::size_t kSquare = 64;
  const std::size_t element = size_of(copy.type);
  const MatrixIn whole{copy.source, copy.source_leading, copy.source_transposed};
  for_each_piece(
      copy, whole.transposed ? kSquare : 1, whole.transposed ? kSquare : copy.split.chunk_bytes / element,
      [&](Rows rows, Rows columns, std::byte* target) {
        const auto* source =
            static_cast<const std::byte*>(offset(whole, rows.first, columns.first, copy.type).data);
        if (whole.transposed) {
          kernels_for(copy.type).transpose({source, whole.leading, columns.count, rows.count}, target,
                                           copy.targets.leading);
        } else {
          std::memcpy(target, source, columns.count * element);
        }
      });
}

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(int threads) : threads_(threads) {}

  [[nodiscard]] std::string name() const override {
    const std::string dnnl = dnnl_version_text();
    return fmt::format("{}, {}, {}, {} thread{}", detail::TeamServices::processor_name(),
                       kernels_for(DataType::f32).instruction_set, dnnl.empty() ? "no oneDNN" : dnnl,
                       threads_, threads_ > 1 ? "s" : "");
  }

  [[nodiscard]] Machine machine() const override {
    const double flops = 11e9 * static_cast<double>(kernels_for(DataType::f32).lanes) * threads_;
    const double stream = std::min(20e9 * threads_, 100e9);
    return {.flops_16_bit = suits_dnnl(DataType::bf16) ? 2 * flops : flops,
            .flops_f32 = flops,
            .memory_bytes = stream,
            .link_bytes = stream / 2,
            .block_bytes = 20e9,
            .launch = threads_ > 1 ? 3e-6 : 1e-6,
            .meeting = 1e-6,
            .hand_over = 50e-6,
            .units = threads_,
            .exchange_is_free = false,
            .tiles = std::size(kPartShapes),
            .tile_rows = 6,
            .tile_columns = kStripColumns,
            .row_alignment = 1};
  }

  [[nodiscard]] std::size_t private_bytes() const override { return 0; }
  [[nodiscard]] Stream make_urgent_stream(const Instance& instance) override { return Stream(instance); }
  void begin_blocking_call(Stream& /*stream*/) override {}
  [[nodiscard]] bool can_reach(const void* /*operand*/) const override { return true; }

  void prepare(PreparedWeights& weights, const MatrixIn& b, OnStream /*on*/) override {
    const CpuGemm& gemm = gemm_of_weights(weights.type);
    const std::size_t strips = divide_up(weights.n, kStripColumns);
    weights.stride = gemm.strip_bytes(weights.type, weights.k);
    weights.memory = allocate_for_streaming(detail::saturating_product(strips, weights.stride));
    share_out(strips, threads_, [&](std::size_t strip) {
      const std::size_t column = strip * kStripColumns;
      gemm.pack(weights.type, weights.k, std::min(kStripColumns, weights.n - column),
                offset(b, 0, column, weights.type),
                static_cast<std::byte*>(weights.memory.get()) + (strip * weights.stride));
    });
  }

  void run(const Product& product, OnStream on) override { submit(product, on); }
  void run(const Sum& sum, OnStream on) override { submit(sum, on); }
  void run(const Copy& copy, OnStream on) override { submit(copy, on); }

 private:
  template <class Task>
  void submit(const Task& task, OnStream on) const {
    if (on.stream == nullptr) return perform(task, threads_);
    detail::Launch(*on.stream, {}).run_on_cpu([task, threads = threads_](Block) { perform(task, threads); });
  }

  int threads_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const detail::TeamServices& team, const MatmulOptions& options) {
  return std::make_unique<CpuEngine>(options.threads != 0 ? options.threads
                                                          : std::min(team.cores(), most_threads()));
}

}  // namespace symra::fused
