// Errors, the current device, and the driver calls that the runtime API has no form of.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <string_view>

namespace symra::detail {

[[noreturn]] void fail_cuda(cudaError_t error, std::string_view action);

/// `action` completes "cannot ...".
inline void check_cuda(cudaError_t error, std::string_view action) {
  if (error != cudaSuccess) [[unlikely]]
    fail_cuda(error, action);
}
void check_cuda(CUresult result, std::string_view action);

/// Makes a GPU current for a scope, if it is not.
class OnDevice {
 public:
  explicit OnDevice(int device) noexcept;
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();

 private:
  int previous_ = -1;
};

/// Lets this thread make, for a scope, calls that another's graph capture would forbid although they are no
/// part of it.
class BesideCaptures {
 public:
  BesideCaptures() noexcept { cudaThreadExchangeStreamCaptureMode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Looked up at run time, so that nothing links against the driver.
struct Driver {
  static const Driver& get();

  decltype(&cuGetErrorString) error_string;
  decltype(&cuMemGetAllocationGranularity) granularity;
  decltype(&cuMemAddressReserve) reserve;
  decltype(&cuMemAddressFree) unreserve;
  decltype(&cuMemCreate) create;
  decltype(&cuMemRelease) release;
  decltype(&cuMemExportToShareableHandle) export_handle;
  decltype(&cuMemImportFromShareableHandle) import_handle;
  decltype(&cuMemMap) map;
  decltype(&cuMemUnmap) unmap;
  decltype(&cuMemSetAccess) set_access;
};

}  // namespace symra::detail
