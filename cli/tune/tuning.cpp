#include "tune/tuning.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "base/fail.hpp"
#include "base/posix.hpp"
#include "symra/matmul_table.hpp"
#include "symra/names.hpp"
#include "tune/search.hpp"
#include "tune/shape_file.hpp"

namespace symra::tools {
namespace {

namespace fs = std::filesystem;

ShapeFile chosen_shapes(const TuneRequest& request) {
  ShapeFile file = read_shape_file(request.shapes_path);
  std::vector<Shape>& shapes = file.shapes;
  if (request.first_row > shapes.size()) {
    detail::fail(ErrorCode::invalid_argument, "--rows starts at {}, but {} has only {} shapes",
                 request.first_row, request.shapes_path, shapes.size());
  }
  shapes.resize(std::min(shapes.size(), request.last_row));
  shapes.erase(shapes.begin(), shapes.begin() + static_cast<std::ptrdiff_t>(request.first_row - 1));
  return file;
}

void warn_of_ignored_columns(const ShapeFile& file) {
  for (const std::string& column : file.ignored_columns)
    fmt::print(stderr, "symra: ignoring the column \"{}\"\n", column);
}

/// Throws if one of them is too large.
std::vector<Task> tasks_of(const TuneRequest& request, const std::vector<Shape>& shapes, int pes,
                           int pes_here) {
  std::vector<Task> tasks;
  for (const Shape& shape : shapes) {
    for (const DataType type : request.types) {
      for (const MatmulOp op : request.ops)
        check_memory(tasks.emplace_back(Task{op, type, shape}), request.run, pes, pes_here);
    }
  }
  return tasks;
}

/// Finds out, before any work, whether the table can be read and written.
std::string usable_table(const TuneRequest& request) {
  std::string table = request.run.library.table.value_or(default_matmul_table());
  if (table.empty())
    detail::fail(ErrorCode::invalid_argument, "there is no table to keep the plans in: give --table FILE");
  for (const std::string& other : {table, request.shapes_path}) {
    if (!request.csv_path.empty() &&
        fs::weakly_canonical(fs::absolute(request.csv_path)) == fs::weakly_canonical(fs::absolute(other)))
      detail::fail(ErrorCode::invalid_argument, "--csv would overwrite {}", other);
  }
  merge_into_matmul_table(table, {});
  return table;
}

std::ofstream open_csv(const std::string& path, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  if (!file) detail::fail_errno("write " + path);
  return file;
}

/// PE 0's account of the run: the progress bar, a line per task, the trials' CSV and the table.
class Account {
 public:
  Account(const TuneRequest& request, std::size_t tasks, std::string device, int pes)
      : table_(usable_table(request)),
        csv_path_(request.csv_path.empty() ? fresh_csv_name() : request.csv_path),
        csv_(open_csv(csv_path_, std::ios::trunc)),
        tasks_(tasks),
        device_(std::move(device)),
        pes_(pes) {
    write(
        "op,dtype,pes,m,k,n,transpose_a,transpose_b,method,rows,columns,tile,overlap,blocks,chunk_bytes,"
        "rounds,median_us,outcome\n");
    fmt::print("tuning {} PE{} ({})\n", pes, pes > 1 ? "s" : "", device_);
  }

  void show_progress(const Task& task, double fraction) const {
    if (on_terminal_) fmt::print(stderr, "{} {}\x1b[K\r", bar(fraction), task.describe());
  }

  void record(const Task& task, const std::vector<Trial>& trials, const std::string& fault) {
    const Trial& winner = winner_of(trials);
    for (const Trial& trial : trials) {
      const char* outcome = &trial == &winner ? (fault.empty() ? "winner" : "wrong")
                            : trial.dropped   ? "dropped"
                                              : "slower";
      write(csv_line(task, trial, outcome));
    }
    if (on_terminal_) fmt::print(stderr, "\x1b[K");
    const double best = winner.series.median();
    if (fault.empty()) {
      const auto& [m, k, n, a_transposed, b_transposed] = task.shape;
      const MatmulEntry entry{
          {task.op, task.type, a_transposed, b_transposed, pes_, device_, task.all_rows(pes_), k, n},
          winner.plan,
          best};
      merge_into_matmul_table(table_, {&entry, 1});
      fmt::print("{} {}: {:.1f} us, untuned {:+.1f}%; {}\n", bar(1), task.describe(), best,
                 100 * ((trials.front().series.median() / best) - 1), describe(winner.plan));
    } else {
      fmt::print(stderr, "symra: {}: the check failed, so the plan is not kept: {}\n", task.describe(),
                 fault);
    }
    std::fflush(stdout);
    ++done_;
  }

  void close() const { fmt::print("plans: {}\ntrials: {}\n", table_, csv_path_); }

 private:
  static std::string fresh_csv_name() {
    const std::time_t now = std::time(nullptr);
    char stamp[32];
    std::strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", std::localtime(&now));
    return fmt::format("tune-{}-{}.csv", stamp, getpid());
  }

  /// `fraction` is of the task at hand.
  [[nodiscard]] std::string bar(double fraction) const {
    constexpr int kWidth = 20;
    const double whole = (static_cast<double>(done_) + fraction) / static_cast<double>(tasks_);
    return fmt::format("[{:.<{}}] {:3.0f}%", std::string(static_cast<std::size_t>(whole * kWidth), '#'),
                       kWidth, 100 * whole);
  }

  [[nodiscard]] std::string csv_line(const Task& task, const Trial& trial, const char* outcome) const {
    const auto& [m, k, n, a_transposed, b_transposed] = task.shape;
    const MatmulPlan& plan = trial.plan;
    return fmt::format("{},{},{},{},{},{},{:d},{:d},{},{},{},{},{:d},{},{},{},{:.3f},{}\n", name_of(task.op),
                       name_of(task.type), pes_, m, k, n, a_transposed, b_transposed, name_of(plan.method),
                       std::min(plan.rows, m), std::min(plan.columns, n), plan.tile, plan.overlap,
                       plan.blocks, plan.chunk_bytes, trial.series.microseconds.size(), trial.series.median(),
                       outcome);
  }

  void write(const std::string& text) {
    if (!(csv_ << text << std::flush)) detail::fail_errno("write " + csv_path_);
  }

  std::string table_;
  std::string csv_path_;
  std::ofstream csv_;
  std::size_t tasks_;
  std::size_t done_ = 0;
  std::string device_;
  int pes_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace

void print_shapes(const TuneRequest& request) {
  const ShapeFile file = chosen_shapes(request);
  warn_of_ignored_columns(file);
  fmt::print("M,K,N,Transpose A,Transpose B\n");
  for (const auto& [m, k, n, a_transposed, b_transposed] : file.shapes)
    fmt::print("{},{},{},{:d},{:d}\n", m, k, n, a_transposed, b_transposed);
}

void check_tune(const TuneRequest& request, int pes) {
  const ShapeFile file = chosen_shapes(request);
  if (!fs::is_regular_file(request.shapes_path))
    detail::fail(ErrorCode::invalid_argument, "every PE reads {}, so it must be a file, not a pipe",
                 request.shapes_path);
  tasks_of(request, file.shapes, pes, pes);
  usable_table(request);
  if (!request.csv_path.empty()) open_csv(request.csv_path, std::ios::app);
}

int run_tune(const TuneRequest& request) {
  const ShapeFile file = chosen_shapes(request);
  const Instance instance({.device = request.run.device});
  const std::vector<Task> tasks =
      tasks_of(request, file.shapes, instance.pe_count(), instance.host_team().size());
  const FusedMatmul fused(instance, instance.world(), request.run.library);
  std::optional<Account> account;
  if (instance.pe() == 0) {
    warn_of_ignored_columns(file);
    account.emplace(request, tasks.size(), fused.device_name(), instance.pe_count());
  }
  Timer timer(instance, request.run.mode);
  bool all_right = true;
  for (const Task& task : tasks) {
    Workload workload(instance, fused, task, !request.run.unprepared, {});
    const std::vector<Trial> trials =
        search(fused, task.op, workload.call, timer, request.run, [&](double fraction) {
          if (account) account->show_progress(task, fraction);
        });
    workload.call.plan = winner_of(trials).plan;
    const std::string fault = workload.run_and_check();
    all_right &= fault.empty();
    if (account) account->record(task, trials, fault);
  }
  if (!account) return 0;
  account->close();
  return all_right ? 0 : 1;
}

}  // namespace symra::tools
