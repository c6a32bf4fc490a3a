#include "bindings.hpp"
#include "symra/info.hpp"

namespace symra::python {
namespace {

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object exception =
        nb::module_::import_("symra._errors")
            .attr("from_native")(static_cast<int>(error.code()), nb::bytes(error.what()));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

}  // namespace
}  // namespace symra::python

NB_MODULE(_core, module) {
  using namespace symra::python;
  nb::set_leak_warnings(false);  // PyTorch holds tensors and groups past the interpreter's end.
  nb::register_exception_translator(translate_error);
  module.def("version", &symra::version);
  module.def("make_unique_id", &symra::make_unique_id);

  nb::class_<Session> session(module, "Session", nb::is_weak_referenceable());
  bind_team(module);
  bind_instance(session);
  bind_memory(session);
  bind_words(session);
  bind_post(module);
}
