#include "symra/info.hpp"

#include <fmt/core.h>

#include "bootstrap/launchers.hpp"
#include "cpu/backend.hpp"
#include "cpu/vector_code.hpp"
#include "links/network/fabric.hpp"

namespace symra {

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = detail::list_gpus();
  devices.insert(devices.begin(), detail::describe_cpu());
  return devices;
}

std::vector<FeatureInfo> list_links() {
  return {{"mapped", true, "loads and stores between PEs of one host"},
          {"copy", true, "CUDA's copy engines, or a helper thread, between PEs of one host"},
          detail::describe_fabric()};
}

std::vector<FeatureInfo> list_features() {
  return {
      {"vector code", true, fmt::format("{}, chosen at run time", detail::vector_code().name)},
      detail::describe_cuda(),
      detail::bootstrap::describe_pmix(),
      {"matmul on oneDNN", SYMRA_HAS_DNNL != 0, "the fused matmul's bf16, f16 and AMX arithmetic on the CPU"},
      {"matmul on cuBLASLt", SYMRA_HAS_CUBLASLT != 0, "the fused matmul on CUDA"}};
}

}  // namespace symra
