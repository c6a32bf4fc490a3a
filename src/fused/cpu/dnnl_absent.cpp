#include "fused/cpu/gemm.hpp"

namespace symra::fused {

const CpuGemm* dnnl_gemm(DataType /*type*/, bool /*prepared*/) { return nullptr; }

std::string describe_dnnl() { return "built without oneDNN, so without bf16 and AMX arithmetic"; }

}  // namespace symra::fused
