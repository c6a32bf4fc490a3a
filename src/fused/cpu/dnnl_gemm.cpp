// oneDNN's matmul, one thread and one strip at a time. Its fast kernels are those that ask for packed
// weights: they use the processor's bf16, f16 and AMX instructions, and want A and the sums to be dense.
#include <algorithm>
#include <cstring>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>

#include "base/fail.hpp"
#include "fused/cpu/gemm.hpp"
#include "fused/cpu/scratch.hpp"
#include "fused/cpu/threads.hpp"

namespace symra::fused {
namespace {

using Description = dnnl::matmul::primitive_desc;
using Layout = dnnl::memory::desc;
using Dimension = dnnl::memory::dim;

const dnnl::engine& processor() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::memory::data_type dnnl_type(DataType type) {
  using enum dnnl::memory::data_type;
  return type == DataType::f16 ? f16 : type == DataType::bf16 ? bf16 : f32;
}

dnnl::memory::dims dimensions(std::size_t first, std::size_t second) {
  return {static_cast<Dimension>(first), static_cast<Dimension>(second)};
}

Layout strided(DataType type, std::size_t rows, std::size_t columns, std::size_t leading,
               bool transposed = false) {
  return {dimensions(rows, columns), dnnl_type(type),
          transposed ? dimensions(1, leading) : dimensions(leading, 1)};
}

/// Empty if oneDNN cannot multiply these operands.
Description describe_matmul(DataType type, std::size_t m, std::size_t k, std::size_t n, const Layout& b) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const Layout a = strided(type, m, k, k);
  const Layout sums = strided(DataType::f32, m, n, n);
  constexpr bool kMayBeEmpty = true;
#if DNNL_VERSION_MAJOR >= 3
  return {processor(), a, b, sums, attributes, kMayBeEmpty};
#else
  return {{a, b, sums}, attributes, processor(), kMayBeEmpty};
#endif
}

bool is_fast(const Description& matmul) {
  return matmul && !std::string_view(matmul.impl_info_str()).starts_with("ref");
}

/// The layout that oneDNN wants for a whole strip, whatever M will be. A narrower strip is padded to it.
Layout strip_layout(DataType type, std::size_t k) {
  constexpr std::size_t kTypicalRows = 128;
  const Layout any(dimensions(k, kStripColumns), dnnl_type(type), dnnl::memory::format_tag::any);
  const Description matmul = describe_matmul(type, kTypicalRows, k, kStripColumns, any);
  return is_fast(matmul) ? matmul.weights_desc() : strided(type, k, kStripColumns, kStripColumns);
}

bool packs_weights(DataType type) {
  constexpr std::size_t kTypicalDepth = 1024;
  return strip_layout(type, kTypicalDepth) != strided(type, kTypicalDepth, kStripColumns, kStripColumns);
}

dnnl::memory view(const Layout& layout, const void* data) {
  return {layout, processor(), const_cast<void*>(data)};
}

void execute(const dnnl::primitive& primitive, const std::unordered_map<int, dnnl::memory>& arguments) {
  thread_local dnnl::stream stream(processor());
  primitive.execute(stream, arguments);
  stream.wait();
}

/// A matmul of one shape, for the calling thread.
class Primitive {
 public:
  explicit Primitive(const Description& matmul) : primitive_(matmul) {
    arguments_ = {{DNNL_ARG_SRC, view(matmul.src_desc(), nullptr)},
                  {DNNL_ARG_WEIGHTS, view(matmul.weights_desc(), nullptr)},
                  {DNNL_ARG_DST, view(matmul.dst_desc(), nullptr)},
                  {DNNL_ARG_SCRATCHPAD, view(matmul.scratchpad_desc(), nullptr)}};
    scratchpad_bytes_ = matmul.scratchpad_desc().get_size();
  }

  void run(const void* a, const void* b, float* sums) {
    thread_local Scratch scratchpad;
    arguments_[DNNL_ARG_SRC].set_data_handle(const_cast<void*>(a));
    arguments_[DNNL_ARG_WEIGHTS].set_data_handle(const_cast<void*>(b));
    arguments_[DNNL_ARG_DST].set_data_handle(sums);
    arguments_[DNNL_ARG_SCRATCHPAD].set_data_handle(scratchpad.get<std::byte>(scratchpad_bytes_));
    execute(primitive_, arguments_);
  }

 private:
  dnnl::matmul primitive_;
  std::unordered_map<int, dnnl::memory> arguments_;
  std::size_t scratchpad_bytes_;
};

/// Null if oneDNN has no fast kernel for the part, which has one strip if its weights are prepared.
Primitive* primitive_for(const Product& part) {
  constexpr std::size_t kMostRemembered = 256;
  thread_local std::map<std::array<std::size_t, 6>, std::optional<Primitive>> known;
  const bool prepared = part.is_prepared();
  const std::size_t n = prepared ? kStripColumns : part.n;
  const std::array<std::size_t, 6> key{
      static_cast<std::size_t>(part.type),     part.m, part.k, n, prepared ? 0 : part.b.leading,
      !prepared && part.b.transposed ? 1U : 0U};
  auto found = known.find(key);
  if (found == known.end()) {
    if (known.size() == kMostRemembered) known.clear();
    const Layout b = prepared ? strip_layout(part.type, part.k)
                              : strided(part.type, part.k, n, part.b.leading, part.b.transposed);
    const Description matmul = describe_matmul(part.type, part.m, part.k, n, b);
    const bool serves =
        prepared ? static_cast<bool>(matmul) : is_fast(matmul);  // No one else can read its layout.
    found = known.emplace(key, serves ? std::optional<Primitive>(matmul) : std::nullopt).first;
  }
  return found->second ? &*found->second : nullptr;
}

/// Copies `rows` x `columns` into rows that are `leading` apart.
void copy_upright(const MatrixIn& from, std::size_t rows, std::size_t columns, DataType type, std::byte* to,
                  std::size_t leading) {
  if (from.transposed) return kernels_for(type).transpose(stored_block(from, rows, columns), to, leading);
  for (std::size_t row = 0; row < rows; ++row)
    std::memcpy(to + (row * leading * size_of(type)), offset(from, row, 0, type).data,
                columns * size_of(type));
}

template <class Body>
auto with_own_errors(Body body) {
  try {
    return body();
  } catch (const dnnl::error& error) {
    detail::fail(error.status == dnnl_out_of_memory ? ErrorCode::out_of_memory : ErrorCode::system,
                 "oneDNN: {}", error.what());
  }
}

class DnnlGemm final : public CpuGemm {
 public:
  [[nodiscard]] std::size_t strip_bytes(DataType type, std::size_t k) const override {
    std::size_t bytes = 0;
    share_out(1, 1, [&](std::size_t) {
      bytes = with_own_errors([&] { return strip_layout(type, k).get_size(); });
    });
    return bytes;
  }

  void pack(DataType type, std::size_t k, std::size_t columns, const MatrixIn& b,
            std::byte* strip) const override {
    std::vector<std::byte> padded(k * kStripColumns * size_of(type));
    copy_upright(b, k, columns, type, padded.data(), kStripColumns);
    with_own_errors([&] {
      const dnnl::memory from = view(strided(type, k, kStripColumns, kStripColumns), padded.data());
      const dnnl::memory to = view(strip_layout(type, k), strip);
      execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
    });
  }

  void multiply(const Product& part) const override {
    constexpr std::size_t kMostCopiedBytes = std::size_t{4} << 20;
    const bool is_dense = !part.a.transposed && part.a.leading == part.k;
    const std::size_t most_rows =
        is_dense ? part.m : detail::divide_up(kMostCopiedBytes, part.k * size_of(part.type));
    for (std::size_t row = 0; row < part.m; row += most_rows) {
      Product rows = part.part({part_of({0, part.m}, row, most_rows), {0, part.n}});
      if (!is_dense) {
        thread_local Scratch dense;
        auto* room = dense.get<std::byte>(rows.m * rows.k * size_of(rows.type));
        copy_upright(rows.a, rows.m, rows.k, rows.type, room, rows.k);
        rows.a = {room, rows.k};
      }
      with_own_errors([&] { multiply_dense(rows); });
    }
  }

 private:
  static void multiply_dense(const Product& part) {
    thread_local Scratch scratch;
    const bool prepared = part.is_prepared();
    Primitive* primitive = primitive_for(part);
    if (primitive == nullptr && !prepared) return panel_gemm().multiply(part);
    if (primitive == nullptr)
      detail::fail(ErrorCode::unsupported, "oneDNN cannot multiply weights that it packed");
    const std::size_t width = prepared ? kStripColumns : part.n;
    auto* sums = scratch.get<float>(part.m * width);
    for (std::size_t column = 0; column < part.n; column += width) {
      primitive->run(part.a.data, prepared ? part.strip_at(column) : part.b.data, sums);
      finish(part.part({{0, part.m}, part_of({0, part.n}, column, width)}), sums, width);
    }
  }
};

}  // namespace

const CpuGemm& dnnl_gemm() {
  static const DnnlGemm gemm;
  return gemm;
}

bool dnnl_packs(DataType type) {
  static const std::array packs = with_own_errors([] {
    return std::array{packs_weights(DataType::f16), packs_weights(DataType::bf16),
                      packs_weights(DataType::f32)};
  });
  return packs[static_cast<int>(type) - static_cast<int>(DataType::f16)];
}

std::string dnnl_version_text() {
  return fmt::format("oneDNN {}.{}", dnnl::version()->major, dnnl::version()->minor);
}

}  // namespace symra::fused
