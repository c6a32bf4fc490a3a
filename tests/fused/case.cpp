#include "fused/case.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "symra/kernel/detail/digest.hpp"

namespace symra::tests {
namespace {

constexpr std::byte kSpoiled{0xff};  // NaN in every type

void store(DataType type, double value, std::byte* to) {
  visit(type, [&](auto zero) {
    const auto rounded = static_cast<decltype(zero)>(static_cast<float>(value));
    std::memcpy(to, &rounded, sizeof rounded);
  });
}

double load(DataType type, const std::byte* from) {
  return visit(type, [&](auto value) -> double {
    std::memcpy(static_cast<void*>(&value), from, sizeof value);
    return static_cast<float>(value);
  });
}

/// From -1 to 1, and using all the digits of the type.
double random_value(DataType type, std::initializer_list<std::uint64_t> key) {
  std::uint64_t hash = detail::kHashSeed;
  for (const std::uint64_t part : key) hash = detail::mix(detail::mix(hash, part) * 0x9e37'79b9'7f4a'7c15, 0);
  std::byte bytes[sizeof(float)];
  store(type, (static_cast<double>(hash >> 40) * 0x1p-23) - 1, bytes);
  return load(type, bytes);
}

}  // namespace

std::string MatmulSpec::describe() const {
  const MatmulPlan shown = plan.value_or(MatmulPlan());
  return fmt::format(
      "{} {} m {} k {} n {} transposes {} {} prepared {} bias {} gathered {} padding {}; plan {} rows {} "
      "columns {} overlap {}",
      name_of(op), name_of(type), m, k, n, a_transposed, b_transposed, prepared, biased, gathered, padding,
      plan ? name_of(shown.method) : "automatic", shown.rows, shown.columns, shown.overlap);
}

MatmulCase::MatmulCase(const Instance& instance, const Team& team, const FusedMatmul& fused,
                       const MatmulSpec& spec)
    : instance_(instance),
      fused_(fused),
      spec_(spec),
      rank_(team.rank()),
      size_(team.size()),
      share_(rows_of(spec.m, rank_, size_)),
      a_(make_operand(spec.op == MatmulOp::all_gather_matmul ? share_.count : spec.m, spec.k,
                      spec.a_transposed)),
      b_(make_operand(spec.k, spec.n, spec.b_transposed)),
      bias_(make_operand(1, spec.n, false)),
      c_(make_operand(spec.op == MatmulOp::matmul_reduce_scatter ? share_.count : spec.m, spec.n, false)),
      gathered_(make_operand(spec.m, spec.k, false)) {
  call = {.type = spec.type,
          .m = spec.m,
          .k = spec.k,
          .n = spec.n,
          .a = {first_of(a_), a_.leading, spec.a_transposed},
          .b = {first_of(b_), b_.leading, spec.b_transposed},
          .bias = spec.biased ? first_of(bias_) : nullptr,
          .c = {first_of(c_), c_.leading},
          .plan = spec.plan};
  if (spec.gathered && spec.op == MatmulOp::all_gather_matmul)
    call.gathered = {first_of(gathered_), gathered_.leading};
  upload(instance, b_.memory.data(),
         image(b_, [&](std::size_t row, std::size_t column) { return b_value(rank_, row, column); }));
  if (spec.prepared) {
    call.weights = fused.prepare(spec.type, spec.k, spec.n, std::exchange(call.b, {}));
    b_.memory = {};
  }
  fill(0);
}

MatmulCase::Operand MatmulCase::make_operand(std::size_t rows, std::size_t columns, bool transposed) const {
  const std::size_t leading = (transposed ? rows : columns) + spec_.padding;
  const std::size_t elements = spec_.padding + ((transposed ? columns : rows) * leading) + 1;
  return {rows, columns, transposed, leading,
          instance_.allocate_local<std::byte>(elements * size_of(spec_.type))};
}

std::byte* MatmulCase::first_of(const Operand& operand) const {
  return operand.memory.data() + (spec_.padding * size_of(spec_.type));
}

std::vector<std::byte> MatmulCase::image(const Operand& operand, const Values& values) const {
  std::vector<std::byte> bytes(operand.memory.size(), kSpoiled);
  for (std::size_t row = 0; row < operand.rows && values; ++row) {
    for (std::size_t column = 0; column < operand.columns; ++column) {
      const std::size_t index =
          operand.transposed ? (column * operand.leading) + row : (row * operand.leading) + column;
      store(spec_.type, values(row, column), &bytes[(spec_.padding + index) * size_of(spec_.type)]);
    }
  }
  return bytes;
}

/// An all-gather's members have rows of one A.
double MatmulCase::a_value(int rank, std::size_t row, std::size_t column) const {
  const std::uint64_t owner = spec_.op == MatmulOp::all_gather_matmul ? 0 : rank;
  return random_value(spec_.type, {1, round_, owner, row, column});
}

double MatmulCase::b_value(int rank, std::size_t row, std::size_t column) const {
  return random_value(spec_.type, {2, static_cast<std::uint64_t>(rank), row, column});
}

double MatmulCase::bias_value(std::size_t column) const {
  const std::uint64_t owner = spec_.op == MatmulOp::matmul_allreduce ? 0 : rank_;
  return spec_.biased ? random_value(spec_.type, {3, round_, owner, column}) : 0;
}

void MatmulCase::fill(std::uint64_t round) {
  round_ = round;
  const std::size_t first = spec_.op == MatmulOp::all_gather_matmul ? share_.first : 0;
  upload(instance_, a_.memory.data(),
         image(a_, [&](std::size_t row, std::size_t column) { return a_value(rank_, first + row, column); }));
  upload(instance_, bias_.memory.data(),
         image(bias_, [&](std::size_t, std::size_t column) { return bias_value(column); }));
  for (const Operand* output : {&c_, &gathered_})
    upload(instance_, output->memory.data(), image(*output, {}));
}

std::vector<double> MatmulCase::reference() const {
  const std::size_t first = spec_.op == MatmulOp::matmul_reduce_scatter ? share_.first : 0;
  std::vector<double> sums(c_.rows * spec_.n);
  std::vector<double> b_row(spec_.n);
  for (int rank = 0; rank < size_; ++rank) {
    if (spec_.op == MatmulOp::all_gather_matmul && rank != rank_) continue;
    for (std::size_t k = 0; k < spec_.k; ++k) {
      for (std::size_t column = 0; column < spec_.n; ++column) b_row[column] = b_value(rank, k, column);
      for (std::size_t row = 0; row < c_.rows; ++row) {
        const double factor = a_value(rank, first + row, k);
        for (std::size_t column = 0; column < spec_.n; ++column)
          sums[(row * spec_.n) + column] += factor * b_row[column];
      }
    }
  }
  return sums;
}

void MatmulCase::compare(const char* name, const Operand& operand, const Values& values, double slack) const {
  const std::size_t element = size_of(spec_.type);
  const double half_step = spec_.type == DataType::f16    ? 0x1p-11
                           : spec_.type == DataType::bf16 ? 0x1p-8
                                                          : 0x1p-24;
  std::vector<std::byte> bytes = download(instance_, operand.memory);
  for (std::size_t row = 0; row < operand.rows && values; ++row) {
    for (std::size_t column = 0; column < operand.columns; ++column) {
      std::byte* at = &bytes[(spec_.padding + (row * operand.leading) + column) * element];
      const double wanted = values(row, column);
      const double seen = load(spec_.type, at);
      if (!(std::abs(seen - wanted) <= (slack == 0 ? 0 : slack + (half_step * std::abs(wanted))))) {
        FAIL() << name << "[" << row << "][" << column << "] is " << seen << ", not " << wanted << ": "
               << spec_.describe();
      }
      std::fill_n(at, element, kSpoiled);
    }
  }
  EXPECT_TRUE(bytes == image(operand, {}))
      << "something beside " << name << " was written: " << spec_.describe();
}

void MatmulCase::check() const {
  // This allows for fp32 sums and one rounding. Members' products that were rounded to 16 bits would fail.
  const double slack = 2e-7 * static_cast<double>((spec_.k * size_) + 1);
  const std::vector<double> sums = reference();
  compare(
      "c", c_,
      [&](std::size_t row, std::size_t column) {
        return sums[(row * spec_.n) + column] + bias_value(column);
      },
      slack);
  const Values all_rows = [&](std::size_t row, std::size_t column) { return a_value(0, row, column); };
  compare("gathered", gathered_, call.gathered.data != nullptr ? all_rows : Values(), 0);
}

void check_matmul(const Instance& instance, const Team& team, const FusedMatmul& fused,
                  const MatmulSpec& spec) {
  const MatmulCase one(instance, team, fused, spec);
  one.run();
  one.check();
}

}  // namespace symra::tests
