#include "matmul/host_matrix.hpp"

#include <fstream>

#include "base/fail.hpp"
#include "base/posix.hpp"
#include "symra/names.hpp"

namespace symra::tools {
namespace {

template <class Visitor>
void visit_float(DataType type, Visitor visitor) {
  type == DataType::f16 ? visitor(Float16{}) : type == DataType::bf16 ? visitor(BFloat16{}) : visitor(0.0F);
}

}  // namespace

HostMatrix::HostMatrix(DataType element_type, std::size_t row_count, std::size_t column_count,
                       bool is_transposed)
    : type(element_type),
      rows(row_count),
      columns(column_count),
      transposed(is_transposed),
      bytes(rows * columns * size_of(type)) {}

void HostMatrix::fill_randomly(std::uint64_t seed) {
  visit_float(type, [&]<class T>(T) {
    // The standard engines would take longer than the products that this feeds.
    std::uint64_t state = (seed + 1) * 0x9e37'79b9'7f4a'7c15;
    for (T& value : std::span(reinterpret_cast<T*>(bytes.data()), rows * columns)) {
      state = (state * 6364136223846793005U) + 1442695040888963407U;
      value = T(static_cast<float>(static_cast<std::int32_t>(state >> 32)) * 0x1p-31F);
    }
  });
}

void HostMatrix::read(const std::filesystem::path& path) {
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
    detail::fail_errno("read " + path.string());
}

void HostMatrix::write(const std::filesystem::path& path) const {
  if (!std::ofstream(path, std::ios::binary)
           .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))
           .flush())
    detail::fail_errno("write " + path.string());
}

void HostMatrix::pick(std::span<const std::size_t> picked_rows, std::span<const std::size_t> picked_columns,
                      std::vector<double>& values) const {
  values.resize(picked_rows.size() * picked_columns.size());
  const std::size_t row_step = transposed ? 1 : columns;
  const std::size_t column_step = transposed ? rows : 1;
  visit_float(type, [&]<class T>(T) {
    const auto* elements = reinterpret_cast<const T*>(bytes.data());
    double* value = values.data();
    for (const std::size_t row : picked_rows) {
      for (const std::size_t column : picked_columns)
        *value++ = static_cast<float>(elements[(row * row_step) + (column * column_step)]);
    }
  });
}

void check_matrix_file(const std::filesystem::path& path, DataType type, std::size_t rows,
                       std::size_t columns) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) detail::fail(ErrorCode::invalid_argument, "cannot read {}: {}", path.string(), error.message());
  if (!std::ifstream(path)) detail::fail_errno("read " + path.string());
  if (const std::size_t wanted = rows * columns * size_of(type); size != wanted) {
    detail::fail(ErrorCode::invalid_argument,
                 "{} is too {}: it has {} bytes, but {} x {} elements of {} take {}", path.string(),
                 size < wanted ? "short" : "long", size, rows, columns, name_of(type), wanted);
  }
}

}  // namespace symra::tools
