#include "matmul/workload.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "cpu/limits.hpp"
#include "symra/names.hpp"

namespace symra::tools {
namespace {

HostMatrix row_major(const HostMatrix& matrix) {
  if (!matrix.transposed) return matrix;
  HostMatrix upright(matrix.type, matrix.rows, matrix.columns);
  const std::size_t element = size_of(matrix.type);
  for (std::size_t index = 0; index < matrix.rows * matrix.columns; ++index) {
    const std::size_t stored = (index % matrix.columns * matrix.rows) + (index / matrix.columns);
    std::memcpy(&upright.bytes[index * element], &matrix.bytes[stored * element], element);
  }
  return upright;
}

/// The first PE's text that is not empty. Collective.
std::string first_text(const Team& team, const std::string& own) {
  using Line = std::array<char, 200>;
  Line mine{};
  own.copy(mine.data(), mine.size() - 1);
  std::vector<Line> all(team.size());
  team.all_gather(all.data(), &mine, 1);
  const auto first = std::ranges::find_if(all, [](const Line& line) { return line[0] != 0; });
  return first == all.end() ? "" : fmt::format("on PE {}, {}", first - all.begin(), first->data());
}

}  // namespace

std::string Task::describe() const {
  return fmt::format("{} {} {},{},{}{}{}", name_of(op), name_of(type), shape.m, shape.k, shape.n,
                     shape.a_transposed ? " trans-a" : "", shape.b_transposed ? " trans-b" : "");
}

std::string describe(const MatmulPlan& plan) {
  const auto bound = [](std::size_t size) { return size == SIZE_MAX ? "all" : std::to_string(size); };
  return fmt::format("{}, steps of {} rows x {} columns{}, tile {}, {} block{}, chunks of {}",
                     name_of(plan.method), bound(plan.rows), bound(plan.columns),
                     plan.overlap ? " overlapped" : "", plan.tile, plan.blocks, plan.blocks > 1 ? "s" : "",
                     format_bytes(plan.chunk_bytes));
}

void check_memory(const Task& task, const RunOptions& options, int pes, int pes_here) {
  const auto m = static_cast<double>(task.all_rows(pes));
  const auto k = static_cast<double>(task.shape.k);
  const auto n = static_cast<double>(task.shape.n);
  const double padded_n = n + 256;
  // The host's copies, the device's, the prepared weights and the unfused pair's buffer; and the reference.
  const double elements = (m * k * (task.gathers() ? 5 : 2)) + (k * ((2 * n) + padded_n)) + (m * n * 4);
  const double reference = 16 * (m * k * n <= 3e8 ? m * n : 32 * (m + n));
  const double needed = pes_here * ((elements * static_cast<double>(size_of(task.type))) + reference +
                                    static_cast<double>(options.library.workspace_bytes));
  const std::size_t available = detail::Limits().available_memory();
  if (needed <= static_cast<double>(available)) return;
  detail::fail(ErrorCode::out_of_memory,
               "{} is too large: {} PE{} would need {:.1f} GiB of memory, and {} is available",
               task.describe(), pes_here, pes_here > 1 ? "s" : "", needed * 0x1p-30, format_bytes(available));
}

std::filesystem::path operand_path(const std::filesystem::path& folder, int pe, char operand) {
  return folder / fmt::format("pe_{}_{}.bin", pe, operand);
}

Workload::Workload(const Instance& instance, const FusedMatmul& fused, const Task& task, bool prepared,
                   const std::filesystem::path& data_folder)
    : instance_(instance), fused_(fused), task_(task), own_rows_{0, task.all_rows(instance.pe_count())} {
  const auto& [m, k, n, a_transposed, b_transposed] = task.shape;
  const std::size_t all_rows = own_rows_.count;
  const int pe = instance.pe();
  if (task.op == MatmulOp::matmul_reduce_scatter) own_rows_ = rows_of(m, pe, instance.pe_count());
  c_ = instance.allocate_local<std::byte>(own_rows_.count * n * size_of(task.type));
  gathered_ = instance.allocate_local<std::byte>(task.gathered ? all_rows * k * size_of(task.type) : 0);

  HostMatrix a(task.type, m, k, a_transposed);
  HostMatrix b(task.type, k, n, b_transposed);
  for (const auto& [matrix, name] : {std::pair(&a, 'a'), std::pair(&b, 'b')})
    data_folder.empty() ? matrix->fill_randomly((2 * pe) + name)
                        : matrix->read(operand_path(data_folder, pe, name));
  a_ = upload(a);
  b_ = upload(b);
  call = {.type = task.type,
          .m = all_rows,
          .k = k,
          .n = n,
          .a = {a_.data(), 0, a_transposed},
          .b = {b_.data(), 0, b_transposed},
          .c = {c_.data()},
          .gathered = {gathered_.data()}};
  if (prepared) {
    call.weights = fused.prepare(task.type, k, n, std::exchange(call.b, {}));
    b_ = {};
  }

  if (task.gathers()) all_of_a_ = gather_rows(row_major(a));
  reference_.emplace(task.gathers() ? *all_of_a_ : a, b);
  if (!task.gathers()) reference_->add_up(instance.world());
}

Buffer<std::byte> Workload::upload(const HostMatrix& matrix) const {
  Buffer<std::byte> memory = instance_.allocate_local<std::byte>(matrix.bytes.size());
  instance_.copy(memory.data(), matrix.bytes.data(), memory.size());
  return memory;
}

HostMatrix Workload::download(const Buffer<std::byte>& memory, std::size_t rows, std::size_t columns) const {
  HostMatrix matrix(task_.type, rows, columns);
  instance_.copy(matrix.bytes.data(), memory.data(), matrix.bytes.size());
  return matrix;
}

HostMatrix Workload::gather_rows(const HostMatrix& own) const {
  HostMatrix all(task_.type, call.m, own.columns);
  std::vector<std::size_t> counts(instance_.pe_count());
  for (int pe = 0; pe < instance_.pe_count(); ++pe)
    counts[pe] = rows_of(call.m, pe, instance_.pe_count()).count * own.columns;
  instance_.world().all_gather(all.bytes.data(), own.bytes.data(), counts, task_.type);
  return all;
}

std::string Workload::run_and_check() {
  for (const Buffer<std::byte>* output : {&c_, &gathered_}) {
    const std::vector not_numbers(output->size(), std::byte{0xff});
    instance_.copy(output->data(), not_numbers.data(), not_numbers.size());
  }
  fused_.run(task_.op, call);
  std::string fault = reference_->find_fault(download(c_, own_rows_.count, call.n), own_rows_.first);
  if (task_.gathered && download(gathered_, call.m, call.k).bytes != all_of_a_->bytes)
    fault = "the gathered A differs from the PEs' own";
  return first_text(instance_.world(), fault);
}

void Workload::write_outputs(const std::filesystem::path& folder) const {
  HostMatrix c = download(c_, own_rows_.count, call.n);
  if (task_.op == MatmulOp::matmul_reduce_scatter) c = gather_rows(c);
  if (instance_.pe() != 0) return;
  c.write(folder / "output.bin");
  if (task_.gathered) download(gathered_, call.m, call.k).write(folder / "output_gather_a.bin");
}

}  // namespace symra::tools
