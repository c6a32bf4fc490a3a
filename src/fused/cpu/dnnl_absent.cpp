#include "fused/cpu/gemm.hpp"

namespace symra::fused {

const CpuGemm& dnnl_gemm() { return panel_gemm(); }

bool dnnl_packs(DataType /*type*/) { return false; }

std::string dnnl_version_text() { return {}; }

}  // namespace symra::fused
