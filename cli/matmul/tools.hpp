// `symra matmul` and `symra tune` are a module, so that the other commands load no GEMM.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "perf/case.hpp"
#include "symra/matmul.hpp"

namespace symra::tools {

/// As people give it. For an all-gather, `m` is the rows that each PE brings.
struct Shape {
  std::size_t m = 0;
  std::size_t k = 0;
  std::size_t n = 0;
  bool a_transposed = false;
  bool b_transposed = false;
};

struct RunOptions {
  std::optional<Device> device;
  std::optional<perf::Mode> mode;
  MatmulOptions library;
  bool unprepared = false;
  int warm_up = 1;
  int repeats = 5;
};

struct MatmulRequest {
  RunOptions run;
  MatmulOp op = MatmulOp::matmul_allreduce;
  DataType type = DataType::bf16;
  Shape shape;
  bool gathered = false;
  std::string data_folder;
};

struct TuneRequest {
  RunOptions run;
  std::vector<MatmulOp> ops;
  std::vector<DataType> types;
  std::string shapes_path;
  std::size_t first_row = 1;
  std::size_t last_row = SIZE_MAX;
  std::string csv_path;
  bool dry_run = false;
};

/// Each `check` throws for what would stop a job of `pes` on this host. A `run` is one PE's part of that job,
/// and returns its exit status.
struct MatmulTools {
  static constexpr std::string_view kName = "matmul_tools";

  void (*check_matmul)(const MatmulRequest& request, int pes);
  int (*run_matmul)(const MatmulRequest& request);
  void (*print_shapes)(const TuneRequest& request);
  void (*check_tune)(const TuneRequest& request, int pes);
  int (*run_tune)(const TuneRequest& request);
};

}  // namespace symra::tools
