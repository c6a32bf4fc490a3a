#pragma once

#include <cublasLt.h>

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "fused/engine.hpp"

namespace symra::fused {

/// Products on cuBLASLt. It keeps the algorithm that it found for each shape, since the search takes longer
/// than a small product. Its calls share a workspace, so they must be ordered on the GPU as they are on the
/// host.
class LtGemm {
 public:
  /// The algorithms that a plan's `tile` chooses from.
  static constexpr int kAlgorithms = 4;

  /// `gpu` is current during every call.
  LtGemm(int gpu, int multiprocessors, void* workspace, std::size_t workspace_bytes);

  /// `product.b` is used, not its strips. False if there is no algorithm for the product.
  [[nodiscard]] bool multiply(const Product& product, bool adds_to_c, cudaStream_t stream);

 private:
  using Layout = std::unique_ptr<cublasLtMatrixLayoutOpaque_t, decltype(&cublasLtMatrixLayoutDestroy)>;
  struct Recipe {
    std::unique_ptr<cublasLtMatmulDescOpaque_t, decltype(&cublasLtMatmulDescDestroy)> operation;
    Layout a;
    Layout b;
    Layout c;
    std::optional<cublasLtMatmulAlgo_t> algorithm;
  };

  [[nodiscard]] static Layout make_layout(DataType type, std::size_t rows, std::size_t columns,
                                          const MatrixIn& matrix);
  [[nodiscard]] Recipe describe(const Product& product) const;
  [[nodiscard]] std::optional<cublasLtMatmulAlgo_t> search(const Recipe& recipe,
                                                           const Product& product) const;

  cublasLtHandle_t handle_;
  int multiprocessors_;
  void* workspace_;
  std::size_t workspace_bytes_;
  std::map<std::array<std::size_t, 16>, Recipe> recipes_;
};

}  // namespace symra::fused
