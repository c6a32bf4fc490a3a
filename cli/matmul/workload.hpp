// One PE's operands for one operator and shape, on the host and on the device.
#pragma once

#include <optional>

#include "matmul/host_matrix.hpp"
#include "matmul/reference.hpp"
#include "matmul/tools.hpp"

namespace symra::tools {

struct Task {
  MatmulOp op;
  DataType type;
  Shape shape;
  bool gathered = false;

  [[nodiscard]] bool gathers() const { return op == MatmulOp::all_gather_matmul; }
  /// The library's `m`.
  [[nodiscard]] std::size_t all_rows(int pes) const { return gathers() ? shape.m * pes : shape.m; }
  [[nodiscard]] std::string describe() const;
};

/// Throws if `pes_here` of a job's `pes` cannot hold the task in this host's memory.
void check_memory(const Task& task, const RunOptions& options, int pes, int pes_here);

std::string describe(const MatmulPlan& plan);

class Workload {
 public:
  /// With an empty `data_folder` the operands are random. Collective.
  Workload(const Instance& instance, const FusedMatmul& fused, const Task& task, bool prepared,
           const std::filesystem::path& data_folder);

  /// Runs the call once and checks all PEs' outputs. Returns the first fault, or nothing. Collective.
  [[nodiscard]] std::string run_and_check();
  [[nodiscard]] bool checks_every_element() const { return reference_->is_complete(); }
  /// Lets PE 0 write the outputs of the last run. Collective.
  void write_outputs(const std::filesystem::path& folder) const;

  Matmul call;

 private:
  [[nodiscard]] Buffer<std::byte> upload(const HostMatrix& matrix) const;
  [[nodiscard]] HostMatrix download(const Buffer<std::byte>& memory, std::size_t rows,
                                    std::size_t columns) const;
  [[nodiscard]] HostMatrix gather_rows(const HostMatrix& own) const;

  const Instance& instance_;
  FusedMatmul fused_;
  Task task_;
  Rows own_rows_;  ///< Of C.
  std::optional<Reference> reference_;
  std::optional<HostMatrix> all_of_a_;
  Buffer<std::byte> a_;
  Buffer<std::byte> b_;
  Buffer<std::byte> c_;
  Buffer<std::byte> gathered_;
};

std::filesystem::path operand_path(const std::filesystem::path& folder, int pe, char operand);

}  // namespace symra::tools
