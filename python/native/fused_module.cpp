// `symra._fused`. It is a module of its own, so that only its users load the GEMM libraries.
#include "bindings.hpp"
#include "symra/matmul.hpp"

namespace symra::python {
namespace {

struct Operators {
  TeamHandle team;
  FusedMatmul fused;
};

struct Prepared {
  Weights weights;
  ElementType type;
  std::size_t rows;
  std::size_t columns;
};

struct Matrix {
  Array array;
  std::size_t rows;
  std::size_t columns;
  std::size_t leading = 0;
  bool transposed = false;

  [[nodiscard]] MatrixIn in() const { return {array.data(), leading, transposed}; }
  [[nodiscard]] MatrixOut out() const { return {array.data(), leading}; }
};

/// Takes a matrix where it lies if its rows are contiguous, or its columns and `may_transpose`.
Matrix take_matrix(Call& call, nb::handle object, Use use, const char* role, bool may_transpose = false) {
  const std::optional<Array> view = Array::view(object, use);
  if (view && view->shape().size() == 2 && !view->is_packed()) {
    const auto shape = view->shape();
    const auto element = static_cast<std::int64_t>(view->element_bytes());
    for (const int inner : {1, 0}) {
      const std::int64_t pitch = view->step(1 - inner);
      if (view->step(inner) == element && pitch % element == 0 && pitch / element >= shape[inner] &&
          (inner == 1 || may_transpose)) {
        return {call.in_place(object, use, role), static_cast<std::size_t>(shape[0]),
                static_cast<std::size_t>(shape[1]), static_cast<std::size_t>(pitch / element), inner == 0};
      }
    }
  }
  Array array = call.local(object, use, role);
  const auto shape = array.shape();
  if (shape.size() != 2) call.refuse("the {} must have 2 dimensions, not {}", role, shape.size());
  return {std::move(array), static_cast<std::size_t>(shape[0]), static_cast<std::size_t>(shape[1])};
}

DataType matrix_type(const Call& call, ElementType element) {
  const std::optional<DataType> type = data_type_of(element);
  if (!type || is_integer(*type) || type == DataType::f64)
    call.refuse_type(fmt::format("a matrix holds float16, bfloat16 or float32, not {}", describe(element)));
  return *type;
}

void require_shape(const Call& call, const Matrix& matrix, std::size_t rows, std::size_t columns,
                   const char* role) {
  if (matrix.rows != rows || matrix.columns != columns)
    call.refuse("the {} is {} x {}, but must be {} x {}", role, matrix.rows, matrix.columns, rows, columns);
}

void make_operators(Operators* self, const TeamHandle& handle, std::optional<std::size_t> workspace_bytes,
                    std::optional<std::string> table, int threads) {
  Call call(*handle.session, "FusedMatmul");
  MatmulOptions options{.table = std::move(table), .threads = threads};
  options.workspace_bytes = workspace_bytes.value_or(options.workspace_bytes);
  std::optional<FusedMatmul> fused;
  call.run([&, team = handle.team] { fused.emplace(call.instance(), team, options); });
  new (self) Operators{handle, std::move(*fused)};
}

Prepared prepare(const Operators& self, nb::handle object) {
  Call call(*self.team.session, "prepare");
  const Matrix b = take_matrix(call, object, Use::read, "matrix b", true);
  const DataType type = matrix_type(call, b.array.type());
  Prepared prepared{{}, b.array.type(), b.rows, b.columns};
  call.run([&] { prepared.weights = self.fused.prepare(type, b.rows, b.columns, b.in()); });
  return prepared;
}

/// Empty for the local product.
std::optional<MatmulOp> operator_named(std::string_view name) {
  if (name == "matmul_allreduce") return MatmulOp::matmul_allreduce;
  if (name == "all_gather_matmul") return MatmulOp::all_gather_matmul;
  if (name == "matmul_reduce_scatter") return MatmulOp::matmul_reduce_scatter;
  return std::nullopt;
}

void multiply(const Operators& self, const char* name, nb::handle c_object, nb::handle a_object,
              nb::handle b_object, nb::handle bias_object, nb::handle gathered_object) {
  Call call(*self.team.session, name);
  const std::optional<MatmulOp> op = operator_named(name);
  const Matrix a = take_matrix(call, a_object, Use::read, "matrix a");
  Matrix c = take_matrix(call, c_object, Use::write, "output");
  call.require_same_type(a.array, c.array);
  Matmul product{.type = matrix_type(call, a.array.type()),
                 .m = op == MatmulOp::all_gather_matmul ? c.rows : a.rows,
                 .k = a.columns,
                 .a = a.in(),
                 .c = c.out()};

  Matrix b{};
  if (nb::isinstance<Prepared>(b_object)) {
    const auto& prepared = nb::cast<const Prepared&>(b_object);
    if (prepared.type != a.array.type())
      call.refuse_type(
          fmt::format("the weights hold {}, not {}", describe(prepared.type), describe(a.array.type())));
    b = {{}, prepared.rows, prepared.columns};
    product.weights = prepared.weights;
  } else {
    b = take_matrix(call, b_object, Use::read, "matrix b", true);
    call.require_same_type(a.array, b.array);
    product.b = b.in();
  }
  product.n = b.columns;

  const Team& team = self.team.team;
  const std::size_t share = rows_of(product.m, team.rank(), team.size()).count;
  require_shape(call, a, op == MatmulOp::all_gather_matmul ? share : product.m, product.k, "matrix a");
  require_shape(call, b, product.k, product.n, "matrix b");
  require_shape(call, c, op == MatmulOp::matmul_reduce_scatter ? share : product.m, product.n, "output");

  Array bias;
  if (!bias_object.is_none()) {
    bias = call.local(bias_object, Use::read, "bias");
    call.require_same_type(a.array, bias);
    call.require_size(bias, product.n, "bias");
    product.bias = bias.data();
  }
  Matrix gathered{};
  if (!gathered_object.is_none()) {
    gathered = take_matrix(call, gathered_object, Use::write, "gathered matrix");
    call.require_same_type(a.array, gathered.array);
    require_shape(call, gathered, product.m, product.k, "gathered matrix");
    product.gathered = gathered.out();
  }

  call.queue([&](OnStream on) { op ? self.fused.run(*op, product, on) : self.fused.matmul(product, on); });
  c.array.write_back();
  gathered.array.write_back();
}

}  // namespace
}  // namespace symra::python

NB_MODULE(_fused, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  using namespace symra::python;
  nb::module_::import_("symra._core");
  const nb::class_<Prepared> weights(module, "Weights",
                                     "A matrix b, laid out as its device multiplies fastest.");
  nb::class_<Operators>(module, "Operators")
      .def("__init__", make_operators, nb::arg(), maybe(), maybe(), nb::arg())
      .def("prepare", prepare)
      .def("multiply", multiply, nb::arg(), nb::arg(), nb::arg(), nb::arg(), maybe(), maybe());
}
