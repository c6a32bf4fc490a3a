#include "array.hpp"

#include <fmt/core.h>

#include <unordered_map>

namespace symra::python {
namespace {

/// The start of DLPack's `DLPackExchangeAPI`, major version 1. It describes a torch tensor in a few dozen
/// nanoseconds, where `__dlpack__` takes microseconds.
struct ExchangeApi {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  void* previous;
  void* allocate;
  void* export_owned;
  void* import_owned;
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);
};

/// NumPy's `PyArrayInterface`, which is several times quicker to get than its DLPack capsule.
struct NumpyInterface {
  static constexpr int kNativeOrder = 0x200;
  static constexpr int kWritable = 0x400;

  int version;
  int dimensions;
  char kind;
  int element_bytes;
  int flags;
  std::int64_t* shape;
  std::int64_t* strides;
  void* data;
};

std::optional<ElementKind> kind_of(const NumpyInterface& array) {
  switch (array.element_bytes <= 16 ? array.kind : 0) {
    case 'b': return ElementKind::Bool;
    case 'i': return ElementKind::Int;
    case 'u': return ElementKind::UInt;
    case 'f': return ElementKind::Float;
    case 'c': return ElementKind::Complex;
    default: return std::nullopt;
  }
}

struct ArrayClass {
  bool is_numpy = false;
  bool is_tensor = false;
  bool hides_memory = false;
  const ExchangeApi* exchange = nullptr;
};

nb::object helper(const char* name) { return nb::module_::import_("symra._arrays").attr(name); }

ArrayClass inspect_class(nb::handle type) {
  ArrayClass facts{type.is(nb::module_::import_("numpy").attr("ndarray")),
                   nb::cast<bool>(helper("is_tensor_class")(type)),
                   nb::cast<bool>(helper("hides_memory")(type))};
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (facts.is_tensor && PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0) {
    const auto* api = static_cast<ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    if (api->major_version == 1 && api->describe != nullptr) facts.exchange = api;
  }
  return facts;
}

const ArrayClass& class_of(nb::handle object) {
  static std::unordered_map<PyObject*, ArrayClass> known;
  const nb::handle type = object.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) [[likely]]
    return found->second;
  const ArrayClass facts = inspect_class(type);
  type.inc_ref();  // No other class may get its address.
  return known[type.ptr()] = facts;
}

/// PyTorch negates and conjugates lazily, and DLPack does not tell.
bool has_pending_sign(nb::handle tensor, ElementType type) {
  static PyObject* const is_neg = PyUnicode_InternFromString("is_neg");
  if (tensor.attr(is_neg)().is(Py_True)) return true;
  return is_kind(type, ElementKind::Complex) && tensor.attr("is_conj")().is(Py_True);
}

}  // namespace

std::string describe(ElementType type) {
  switch (static_cast<ElementKind>(type.code)) {
    case ElementKind::Int: return fmt::format("int{}", type.bits);
    case ElementKind::UInt: return fmt::format("uint{}", type.bits);
    case ElementKind::Bfloat: return fmt::format("bfloat{}", type.bits);
    case ElementKind::Complex: return fmt::format("complex{}", type.bits);
    case ElementKind::Bool: return "bool";
    default: return fmt::format("float{}", type.bits);
  }
}

std::optional<DataType> data_type_of(ElementType type) {
  if (type.lanes != 1) return std::nullopt;
  if (is_kind(type, ElementKind::Bfloat)) return DataType::bf16;
  const bool is_float = is_kind(type, ElementKind::Float);
  const bool is_signed = is_kind(type, ElementKind::Int);
  if (!is_float && !is_signed && !is_kind(type, ElementKind::UInt)) return std::nullopt;
  switch (type.bits) {
    case 8: return is_signed ? DataType::i8 : DataType::u8;
    case 16: return is_float ? DataType::f16 : is_signed ? DataType::i16 : DataType::u16;
    case 32: return is_float ? DataType::f32 : is_signed ? DataType::i32 : DataType::u32;
    case 64: return is_float ? DataType::f64 : is_signed ? DataType::i64 : DataType::u64;
    default: return std::nullopt;
  }
}

bool Array::import_numpy(Use use) {
  static PyObject* const name = PyUnicode_InternFromString("__array_struct__");
  description_ = nb::getattr(object_, name);
  const auto& array = *static_cast<NumpyInterface*>(PyCapsule_GetPointer(description_.ptr(), nullptr));
  const int needed = NumpyInterface::kNativeOrder | (use != Use::read ? NumpyInterface::kWritable : 0);
  const std::optional<ElementKind> kind = kind_of(array);
  if (!kind || (array.flags & needed) != needed) return false;
  const ElementType type{static_cast<std::uint8_t>(*kind), static_cast<std::uint8_t>(8 * array.element_bytes),
                         1};
  tensor_ = {array.data, {nb::device::cpu::value, 0}, array.dimensions, type, array.shape, array.strides, 0};
  return true;
}

bool Array::import_exported(Use use) {
  if (use == Use::read) {
    if (!nb::try_cast(object_, exported_, false)) return false;
  } else {
    nb::ndarray<> writable;
    if (!nb::try_cast(object_, writable, false)) return false;
    exported_ = nb::ndarray<nb::ro>(writable);
  }
  if (!exported_.is_valid()) return false;
  tensor_ = {exported_.data_handle(),
             {exported_.device_type(), exported_.device_id()},
             static_cast<std::int32_t>(exported_.ndim()),
             exported_.dtype(),
             const_cast<std::int64_t*>(exported_.shape_ptr()),
             const_cast<std::int64_t*>(exported_.stride_ptr()),
             exported_.byte_offset()};
  return true;
}

std::optional<Array> Array::view(nb::handle object, Use use) {
  const ArrayClass& facts = class_of(object);
  if (facts.hides_memory) return std::nullopt;
  std::optional<Array> array(std::in_place);
  array->object_ = nb::borrow(object);
  if (facts.is_numpy) {
    if (!array->import_numpy(use)) return std::nullopt;
  } else if (facts.exchange == nullptr) {
    if (!array->import_exported(use)) return std::nullopt;
  } else if (facts.exchange->describe(object.ptr(), &array->tensor_) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  if (facts.is_tensor && has_pending_sign(object, array->type())) return std::nullopt;
  array->stride_bytes_ = facts.is_numpy ? 1 : static_cast<std::int64_t>(array->element_bytes());
  array->size_ = 1;
  for (const std::int64_t extent : array->shape()) array->size_ *= extent;
  return array;
}

Array Array::packed(nb::handle object, Use use, const char* call, const char* role) {
  std::optional<Array> array = view(object, use);
  if (array && array->is_packed()) [[likely]]
    return std::move(*array);
  return copied(object, use, call, role);
}

Array Array::copied(nb::handle object, Use use, const char* call, const char* role) {
  const std::string name = fmt::format("{}: the {}", call, role);
  const nb::object copy = helper("packed_like")(object, use != Use::write, use != Use::read, name.c_str());
  std::optional<Array> array = view(copy, use);
  if (!array) {
    const nb::object dtype = copy.attr("dtype");
    throw nb::type_error(
        fmt::format("{} holds {}, which is no type of number", name, nb::str(nb::handle(dtype)).c_str())
            .c_str());
  }
  if (use != Use::read) array->original_ = nb::borrow(object);
  return std::move(*array);
}

void Array::write_back() {
  if (original_.is_valid()) [[unlikely]]
    helper("assign")(std::exchange(original_, {}), object_);
}

bool Array::is_packed() const {
  if (size_ == 0) return true;
  auto expected = static_cast<std::int64_t>(element_bytes());
  for (std::size_t axis = dimensions(); axis-- > 0; expected *= shape()[axis]) {
    if (shape()[axis] != 1 && step(axis) != expected) return false;
  }
  // NumPy allows arrays at any address.
  return (reinterpret_cast<std::uintptr_t>(data()) & (std::min<std::size_t>(element_bytes(), 8) - 1)) == 0;
}

}  // namespace symra::python
