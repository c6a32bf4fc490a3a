// A tensor-parallel block of two linear layers, in which each PE holds a share of the tokens and of the
// hidden features. It is captured once and replayed for each batch.
#include <cstdio>
#include <symra/matmul.hpp>
#include <vector>

namespace {

constexpr std::size_t kTokens = 37;
constexpr std::size_t kWidth = 64;
constexpr std::size_t kOwnHidden = 96;

/// Stored as a torch.nn.Linear stores them, with a row per output. Every weight is `value`.
symra::Weights make_layer(const symra::Instance& symra, const symra::FusedMatmul& fused, std::size_t inputs,
                          std::size_t outputs, float value) {
  const std::vector<float> values(outputs * inputs, value);
  const auto weights = symra.allocate_local<float>(values.size());
  symra.copy(weights.data(), values.data(), values.size());
  return fused.prepare(symra::DataType::f32, inputs, outputs, {.data = weights.data(), .transposed = true});
}

}  // namespace

int main() {
  const symra::Instance symra;
  const symra::FusedMatmul fused(symra, symra.world());
  const symra::Rows own = symra::rows_of(kTokens, symra.pe(), symra.pe_count());
  const auto tokens = symra.allocate_local<float>(own.count * kWidth);
  const auto hidden = symra.allocate_local<float>(kTokens * kOwnHidden);

  const symra::Matmul up{.m = kTokens,
                         .k = kWidth,
                         .n = kOwnHidden,
                         .a = {tokens.data()},
                         .weights = make_layer(symra, fused, kWidth, kOwnHidden, 1.0F / kWidth),
                         .c = {hidden.data()}};
  const symra::Matmul down{.m = kTokens,
                           .k = kOwnHidden,
                           .n = kWidth,
                           .a = {hidden.data()},
                           .weights = make_layer(symra, fused, kOwnHidden, kWidth, 1),
                           .c = {tokens.data()}};
  symra::Stream stream(symra);
  const symra::Graph block = stream.capture([&] {
    fused.all_gather_matmul(up, stream);
    fused.matmul_reduce_scatter(down, stream);
  });

  bool right = true;
  std::vector<float> values(tokens.size());
  for (std::size_t batch = 0; batch < 3; ++batch) {
    const auto input = [&](std::size_t index) { return batch + own.first + (index / kWidth); };
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = input(i);
    stream.copy(tokens.data(), values.data(), values.size());
    stream.replay(block);
    stream.copy(values.data(), tokens.data(), values.size());
    stream.synchronize();
    for (std::size_t i = 0; i < values.size(); ++i)
      right &= values[i] == input(i) * kOwnHidden * symra.pe_count();
  }
  std::printf("PE %d: its %zu tokens are %s\n", symra.pe(), own.count, right ? "right" : "wrong");
  return right ? 0 : 1;
}
