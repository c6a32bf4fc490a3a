// cuBLASLt is column-major, where a row-major C = A·B reads as Cᵀ = Bᵀ·Aᵀ. So B is its first operand.
#include "fused/cuda/lt_gemm.hpp"

#include <algorithm>
#include <mutex>

#include "base/fail.hpp"

namespace symra::fused {
namespace {

void check_lt(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  detail::fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::out_of_memory : ErrorCode::system,
               "cuBLASLt cannot {}: {}", action, cublasLtGetStatusString(status));
}

/// One per GPU, for good: destroying a handle waits for every kernel, and so for peers.
cublasLtHandle_t handle_of(int gpu) {
  static std::mutex mutex;
  static std::map<int, cublasLtHandle_t> handles;
  const std::lock_guard lock(mutex);
  if (handles[gpu] == nullptr) check_lt(cublasLtCreate(&handles[gpu]), "start");
  return handles[gpu];
}

/// 0 for a null pointer.
std::uint32_t alignment_of(const void* pointer) {
  constexpr std::uintptr_t kLargestThatMatters = 256;
  const std::uintptr_t bits = detail::address_of(pointer) | kLargestThatMatters;
  return pointer == nullptr ? 0 : static_cast<std::uint32_t>(bits & (0 - bits));
}

template <class T>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, const T& value) {
  check_lt(
      cublasLtMatmulDescSetAttribute(operation, attribute, static_cast<const void*>(&value), sizeof value),
      "describe a product");
}

template <class T>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute,
         const T& value) {
  check_lt(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value),
           "describe a search");
}

}  // namespace

LtGemm::LtGemm(int gpu, int multiprocessors, void* workspace, std::size_t workspace_bytes)
    : handle_(handle_of(gpu)),
      multiprocessors_(multiprocessors),
      workspace_(workspace),
      workspace_bytes_(workspace_bytes) {}

LtGemm::Layout LtGemm::make_layout(DataType type, std::size_t rows, std::size_t columns,
                                   const MatrixIn& matrix) {
  const cudaDataType cuda_type = type == DataType::f16    ? CUDA_R_16F
                                 : type == DataType::bf16 ? CUDA_R_16BF
                                                          : CUDA_R_32F;
  if (!matrix.transposed) std::swap(rows, columns);
  cublasLtMatrixLayout_t layout = nullptr;
  check_lt(cublasLtMatrixLayoutCreate(&layout, cuda_type, rows, columns,
                                      static_cast<std::int64_t>(matrix.leading)),
           "describe a matrix");
  return {layout, cublasLtMatrixLayoutDestroy};
}

LtGemm::Recipe LtGemm::describe(const Product& product) const {
  cublasLtMatmulDesc_t operation = nullptr;
  check_lt(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F), "describe a product");
  Recipe recipe{{operation, cublasLtMatmulDescDestroy},
                make_layout(product.type, product.m, product.k, product.a),
                make_layout(product.type, product.k, product.n, product.b),
                make_layout(product.c_type, product.m, product.n, {product.c.data, product.c.leading}),
                {}};
  set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA, product.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB, product.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (product.spare_blocks != 0 && product.spare_blocks < multiprocessors_)
    set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET,
                      multiprocessors_ - product.spare_blocks);
  if (product.bias != nullptr) {
    set<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias);  // The search looks at its alignment.
  }
  recipe.algorithm = search(recipe, product);
  return recipe;
}

std::optional<cublasLtMatmulAlgo_t> LtGemm::search(const Recipe& recipe, const Product& product) const {
  cublasLtMatmulPreferenceOpaque_t preference;
  check_lt(cublasLtMatmulPreferenceInit(&preference), "describe a search");
  set<std::uint64_t>(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes_);
  // The other ways to split K would round the parts to the output's type.
  set<std::uint32_t>(&preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                     CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(product.b.data));
  set(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(product.a.data));
  set(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(product.c.data));
  set(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(product.c.data));
  cublasLtMatmulHeuristicResult_t results[kAlgorithms] = {};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_, recipe.operation.get(), recipe.b.get(), recipe.a.get(), recipe.c.get(), recipe.c.get(),
      &preference, product.tile + 1, results, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return std::nullopt;
  check_lt(status, "find an algorithm");
  while (found-- > 0) {
    if (results[found].state == CUBLAS_STATUS_SUCCESS) return results[found].algo;
  }
  return std::nullopt;
}

bool LtGemm::multiply(const Product& product, bool adds_to_c, cudaStream_t stream) {
  constexpr std::size_t kMostRemembered = 1024;
  const auto number = [](auto value) { return static_cast<std::size_t>(value); };
  const std::array<std::size_t, 16> key{product.m,
                                        product.k,
                                        product.n,
                                        number(product.type),
                                        number(product.c_type),
                                        number(product.tile),
                                        number(product.spare_blocks),
                                        product.a.leading,
                                        product.b.leading,
                                        product.c.leading,
                                        number(product.a.transposed),
                                        number(product.b.transposed),
                                        alignment_of(product.a.data),
                                        alignment_of(product.b.data),
                                        alignment_of(product.c.data),
                                        alignment_of(product.bias)};
  auto known = recipes_.find(key);
  if (known == recipes_.end()) {
    if (recipes_.size() == kMostRemembered) recipes_.clear();
    known = recipes_.emplace(key, describe(product)).first;
  }
  const Recipe& recipe = known->second;
  if (!recipe.algorithm) return false;
  if (product.bias != nullptr) set(recipe.operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias);
  const float one = 1;
  const float kept = adds_to_c ? 1 : 0;
  check_lt(
      cublasLtMatmul(handle_, recipe.operation.get(), &one, product.b.data, recipe.b.get(), product.a.data,
                     recipe.a.get(), &kept, product.c.data, recipe.c.get(), product.c.data, recipe.c.get(),
                     &*recipe.algorithm, workspace_, workspace_bytes_, stream),
      "multiply");
  return true;
}

}  // namespace symra::fused
