#include "matmul/command.hpp"

#include <memory>

#include "base/module.hpp"
#include "base/text.hpp"
#include "matmul/tools.hpp"
#include "tool_options.hpp"

namespace symra::cli {
namespace {

using tools::MatmulTools;

constexpr std::string_view kFloatNames[] = {"f16", "bf16", "f32"};

DataType parse_float_type(std::string_view text) {
  return parse<DataType>(kFloatNames[parse_choice(text, kFloatNames)]);
}

/// The numbers between any of `separators`. One that is left out is `missing`.
std::vector<std::size_t> parse_counts(std::string_view text, std::string_view separators,
                                      std::size_t missing = 0) {
  std::vector<std::size_t> counts;
  for (std::size_t first = 0; first <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, first), text.size());
    const std::string_view part = detail::trim(text.substr(first, end - first));
    const auto count = detail::parse_quantity<int>(part);
    if (part.empty() ? missing == 0 : !count || !count->unit.empty() || count->number < 1) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("\"{}\" is not a whole number from 1 to 2^31 - 1", part));
    }
    counts.push_back(part.empty() ? missing : count->number);
    first = end + 1;
  }
  return counts;
}

void add_run_options(CLI::App& command, tools::RunOptions& run) {
  add_choice<Device>(command, "--device", run.device, "Overrides SYMRA_DEVICE");
  add_choice<perf::Mode>(command, "--mode", run.mode, "By default blocking on the CPU and stream on CUDA");
  command.add_flag("--unprepared", run.unprepared,
                   "Pass B itself to every call, instead of prepared weights");
  command.add_option("--warm-up", run.warm_up, "The untimed rounds")
      ->check(CLI::Range(0, 1 << 20))
      ->capture_default_str();
  command.add_option("--repeats", run.repeats, "The timed rounds")
      ->check(CLI::Range(1, 1 << 20))
      ->capture_default_str();
  add_parsed(
      command, "--table", "The tuning table, or none; overrides SYMRA_MATMUL_TABLE",
      [&run](const std::string& path) { run.library.table = detail::to_lower(path) == "none" ? "" : path; })
      ->type_name("FILE");
  add_parsed(command, "--workspace", "Its size on each PE",
             [&run](const std::string& text) { run.library.workspace_bytes = parse_bytes(text); })
      ->type_name("SIZE")
      ->default_str("64M");
  command
      .add_option("--threads", run.library.threads,
                  "For each PE on the CPU; by default its share of the cores")
      ->check(CLI::Range(1, 1024));
}

void add_matmul_command(CLI::App& app, std::span<char* const> command_line, int& exit_status) {
  const auto job = std::make_shared<OwnJob>();
  const auto request = std::make_shared<tools::MatmulRequest>();
  CLI::App& command = *app.add_subcommand(
      "matmul", "Check and time a fused matmul beside the GEMM alone and the unfused pair");
  job->add_options(command);
  add_choice<MatmulOp>(command, "--op", request->op, "The operator")->default_str("matmul-allreduce");
  add_parsed(command, "--dtype", "The operands' type: f16, bf16, f32",
             [request](const std::string& text) { request->type = parse_float_type(text); })
      ->type_name("NAME")
      ->default_str("bf16");
  add_parsed(command, "--shape", "Each PE's A is M x K, and its B is K x N",
             [request](const std::string& text) {
               const std::vector<std::size_t> sizes = parse_counts(text, ",xX");
               if (sizes.size() != 3)
                 throw Error(ErrorCode::invalid_argument, "give three sizes, as in 16,4096,4096");
               std::tie(request->shape.m, request->shape.k, request->shape.n) =
                   std::tie(sizes[0], sizes[1], sizes[2]);
             })
      ->type_name("M,K,N")
      ->required();
  command.add_flag("--trans-a", request->shape.a_transposed, "A is stored column-major");
  command.add_flag("--trans-b", request->shape.b_transposed, "B is stored column-major");
  command.add_flag("--gathered", request->gathered, "Let allgather-matmul return the gathered A too");
  command
      .add_option("--data", request->data_folder,
                  "Read pe_<r>_a.bin and pe_<r>_b.bin there, and write output.bin")
      ->type_name("DIR");
  add_run_options(command, request->run);
  command.callback([job, request, command_line, &exit_status] {
    if (request->gathered && request->op != MatmulOp::all_gather_matmul)
      throw CLI::ValidationError("--gathered", "it needs --op allgather-matmul");
    const auto& tools = detail::module<MatmulTools>();
    if (job->is_to_start()) tools.check_matmul(*request, job->pe_count);
    exit_status = job->is_to_start() ? job->start(command_line) : tools.run_matmul(*request);
  });
}

void add_search_options(CLI::App& command, tools::TuneRequest& request) {
  const auto as_list = [](CLI::Option* option) {
    return option->type_name("LIST")->delimiter(',')->take_all();
  };
  command
      .add_option("--shapes", request.shapes_path,
                  "A CSV file with the header M,K,N[,Transpose A,Transpose B]")
      ->type_name("FILE")
      ->required();
  add_parsed(command, "--rows", "Only these of the file's shapes, counted from 1",
             [&request](const std::string& text) {
               const std::vector<std::size_t> bounds = parse_counts(text, ":-", SIZE_MAX);
               request.first_row = bounds.front() == SIZE_MAX ? 1 : bounds.front();
               request.last_row = bounds.back();
               if (bounds.size() > 2 || request.first_row > request.last_row)
                 throw Error(ErrorCode::invalid_argument, "give a range such as 3:8, 3: or 3");
             })
      ->type_name("FIRST:LAST");
  as_list(add_parsed(command, "--op",
                     fmt::format("Any of {}; by default all", fmt::join(names_of(MatmulOp{}), ", ")),
                     [&request](const std::string& text) { request.ops.push_back(parse<MatmulOp>(text)); }));
  as_list(add_parsed(command, "--dtype", "Any of f16, bf16, f32", [&request](const std::string& text) {
    request.types.push_back(parse_float_type(text));
  }))->default_str("bf16");
  command
      .add_option("--csv", request.csv_path, "Where every trial goes; by default a new file tune-<time>.csv")
      ->type_name("FILE");
}

void add_tune_command(CLI::App& app, std::span<char* const> command_line, int& exit_status) {
  const auto job = std::make_shared<OwnJob>();
  const auto request = std::make_shared<tools::TuneRequest>();
  CLI::App& command =
      *app.add_subcommand("tune", "Find the fused matmuls' best plans, and keep them in the tuning table");
  job->add_options(command);
  add_search_options(command, *request);
  command.add_flag("--dry-run", request->dry_run, "Only print the shapes as they are understood");
  add_run_options(command, request->run);
  command.callback([job, request, command_line, &exit_status] {
    const auto& tools = detail::module<MatmulTools>();
    if (request->dry_run) return tools.print_shapes(*request);
    if (request->ops.empty())
      request->ops = {MatmulOp::matmul_allreduce, MatmulOp::all_gather_matmul,
                      MatmulOp::matmul_reduce_scatter};
    if (request->types.empty()) request->types = {DataType::bf16};
    if (job->is_to_start()) tools.check_tune(*request, job->pe_count);
    exit_status = job->is_to_start() ? job->start(command_line) : tools.run_tune(*request);
  });
}

}  // namespace

void add_matmul_commands(CLI::App& app, std::span<char* const> command_line, int& exit_status) {
  add_matmul_command(app, command_line, exit_status);
  add_tune_command(app, command_line, exit_status);
}

}  // namespace symra::cli
