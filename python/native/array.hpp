// NumPy arrays, torch tensors and other DLPack objects, as the bindings see them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "symra/types.hpp"

namespace symra::python {

namespace nb = nanobind;

using ElementType = nb::dlpack::dtype;
using ElementKind = nb::dlpack::dtype_code;

/// As NumPy and PyTorch spell it.
std::string describe(ElementType type);
/// Empty for the types that Symra can move but has no arithmetic for.
std::optional<DataType> data_type_of(ElementType type);
inline bool is_kind(ElementType type, ElementKind kind) { return type.code == static_cast<int>(kind); }

/// A call that writes an array sets every element. One that updates it also depends on the old values.
enum class Use : std::uint8_t { read, write, update };

/// Keeps a Python object's memory alive. The shape and the steps are valid only while the GIL is held.
class Array {
 public:
  /// An empty array that stands for None.
  Array() = default;
  /// The object's own memory, if that holds its values as they are and allows the use.
  static std::optional<Array> view(nb::handle object, Use use);
  /// The elements back to back in row-major order: the object's own memory if possible, or else a copy.
  /// Errors begin with `call` and `role`.
  static Array packed(nb::handle object, Use use, const char* call, const char* role);
  /// As packed(), but never the own memory.
  static Array copied(nb::handle object, Use use, const char* call, const char* role);

  /// If this is a copy that was made for writing, stores it in the original.
  void write_back();

  [[nodiscard]] std::byte* data() const {
    return static_cast<std::byte*>(tensor_.data) + tensor_.byte_offset;
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] ElementType type() const { return tensor_.dtype; }
  [[nodiscard]] std::size_t element_bytes() const { return tensor_.dtype.bits * tensor_.dtype.lanes / 8U; }
  [[nodiscard]] std::size_t bytes() const { return size() * element_bytes(); }
  [[nodiscard]] nb::dlpack::device device() const { return tensor_.device; }
  [[nodiscard]] std::span<const std::int64_t> shape() const { return {tensor_.shape, dimensions()}; }
  /// The bytes from one element to the next along an axis.
  [[nodiscard]] std::int64_t step(std::size_t axis) const { return tensor_.strides[axis] * stride_bytes_; }
  [[nodiscard]] bool is_packed() const;
  /// Both must be packed.
  [[nodiscard]] bool overlaps(const Array& other) const {
    return std::max(data(), other.data()) < std::min(data() + bytes(), other.data() + other.bytes());
  }

 private:
  [[nodiscard]] std::size_t dimensions() const { return tensor_.ndim; }
  bool import_numpy(Use use);
  bool import_exported(Use use);

  nb::dlpack::dltensor tensor_;
  std::int64_t stride_bytes_ = 0;
  std::size_t size_ = 0;
  nb::object object_;
  nb::object description_;
  nb::ndarray<nb::ro> exported_;
  nb::object original_;
};

}  // namespace symra::python
