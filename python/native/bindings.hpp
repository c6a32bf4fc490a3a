// The parts of `symra._core`. The package's Python classes document what they bind.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "session.hpp"
#include "symra/names.hpp"

namespace symra::python {

/// Lets a parameter be None.
inline auto maybe() { return nb::arg().none(); }

void bind_instance(nb::class_<Session>& session);
void bind_memory(nb::class_<Session>& session);
void bind_words(nb::class_<Session>& session);
void bind_team(nb::module_& module);
void bind_post(nb::module_& module);

void exchange_parts(const TeamHandle& handle, const char* name, const nb::list& outputs,
                    const nb::list& inputs);

}  // namespace symra::python
