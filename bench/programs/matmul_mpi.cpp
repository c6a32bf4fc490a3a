// oneDNN's matmul on weights that it has laid out once, beside an MPI collective. A task's operation is
// OPERATOR,TYPE,M,K,N, with M counting all PEs' rows. Where oneDNN lacks the type, it gets f32 operands.
#include <mpi.h>

#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>
#include <sstream>

#include "harness/harness.hpp"
#include "perf/sampling.hpp"

namespace {

using symra::bench::Harness;
using symra::bench::Task;
using Memory = dnnl::memory;
using Tag = Memory::format_tag;
using Type = Memory::data_type;

constexpr float kWeight = 0.5F;

struct Problem {
  explicit Problem(std::string text) {
    std::ranges::replace(text, ',', ' ');
    std::istringstream(text) >> op >> type >> m >> k >> n;
  }

  std::string op;
  std::string type;
  Memory::dim m = 0;
  Memory::dim k = 0;
  Memory::dim n = 0;
};

class Pair {
 public:
  Pair(const Problem& problem, Tag weights_layout, int pes) : problem_(problem), pes_(pes) {
    dnnl::matmul::primitive_desc found = describe(problem.type == "f16"    ? Type::f16
                                                  : problem.type == "bf16" ? Type::bf16
                                                                           : Type::f32,
                                                  weights_layout);
    if (!found || std::string_view(found.impl_info_str()).starts_with("ref"))
      found = describe(Type::f32, weights_layout);
    matmul_ = dnnl::matmul(found);
    own_a_ = filled(found.src_desc(), problem.m, problem.k, 1);
    a_ = gathers() ? Memory(found.src_desc(), engine_) : own_a_;
    b_ = filled(found.weights_desc(), problem.k, problem.n, kWeight);
    c_ = Memory(found.dst_desc(), engine_);
    result_.resize(problem.m * problem.n);
  }

  void run() {
    const int a_bytes = static_cast<int>(a_.get_desc().get_size()) / pes_;
    const auto count = static_cast<int>(result_.size());
    if (gathers())
      MPI_Allgather(own_a_.get_data_handle(), a_bytes, MPI_BYTE, a_.get_data_handle(), a_bytes, MPI_BYTE,
                    MPI_COMM_WORLD);
    matmul_.execute(stream_, {{DNNL_ARG_SRC, a_}, {DNNL_ARG_WEIGHTS, b_}, {DNNL_ARG_DST, c_}});
    stream_.wait();
    if (problem_.op == "matmul-allreduce")
      MPI_Allreduce(MPI_IN_PLACE, c_.get_data_handle(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    if (scatters())
      MPI_Reduce_scatter_block(c_.get_data_handle(), result_.data(), count / pes_, MPI_FLOAT, MPI_SUM,
                               MPI_COMM_WORLD);
  }

  [[nodiscard]] bool is_right() const {
    const float first = scatters() ? result_[0] : *static_cast<const float*>(c_.get_data_handle());
    return first == kWeight * static_cast<float>(problem_.k * (gathers() ? 1 : pes_));
  }

 private:
  [[nodiscard]] bool gathers() const { return problem_.op == "allgather-matmul"; }
  [[nodiscard]] bool scatters() const { return problem_.op == "matmul-reduce-scatter"; }

  [[nodiscard]] dnnl::matmul::primitive_desc describe(Type type, Tag weights_layout) const {
    const Memory::desc a({problem_.m, problem_.k}, type, Tag::ab);
    const Memory::desc b({problem_.k, problem_.n}, type, weights_layout);
    const Memory::desc c({problem_.m, problem_.n}, Type::f32, Tag::ab);
#if DNNL_VERSION_MAJOR >= 3
    return {engine_, a, b, c, dnnl::primitive_attr(), true};
#else
    return {{a, b, c}, engine_, true};
#endif
  }

  Memory filled(const Memory::desc& layout, Memory::dim rows, Memory::dim columns, float value) {
    std::vector<float> values(rows * columns, value);
    Memory plain({{rows, columns}, Type::f32, Tag::ab}, engine_, values.data());
    Memory result(layout, engine_);
    dnnl::reorder(plain, result).execute(stream_, plain, result);
    stream_.wait();
    return result;
  }

  const Problem& problem_;
  int pes_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::matmul matmul_;
  Memory own_a_;
  Memory a_;
  Memory b_;
  Memory c_;
  std::vector<float> result_;
};

double median_microseconds(Harness& harness, const Task& task, Tag weights_layout) {
  constexpr int kRounds = 3;
  const Problem problem(task.operation);
  Pair pair(problem, weights_layout, harness.pe_count());
  pair.run();
  std::vector<double> times(kRounds);
  for (double& time : times) time = harness.time_aligned([&] { pair.run(); });
  if (!pair.is_right()) fail(task, "wrong result");
  MPI_Allreduce(MPI_IN_PLACE, times.data(), kRounds, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return symra::perf::percentile(times, 0.5);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int pe = 0;
  int pes = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &pe);
  MPI_Comm_size(MPI_COMM_WORLD, &pes);
  Harness harness(argc, argv, pe, pes);
  for (const Task& task : harness.tasks()) {
    const double own_choice = median_microseconds(harness, task, Tag::any);
    harness.report(task, std::min(own_choice, median_microseconds(harness, task, Tag::ba)));
  }
  MPI_Finalize();
}
