// An instance's life, and its profiler.
#include "bindings.hpp"

namespace symra::python {
namespace {

using Name = std::optional<std::string>;
using Time = std::optional<double>;

template <class Enum>
std::optional<Enum> parse_if_given(const Name& name) {
  return name ? std::optional(parse<Enum>(*name)) : std::nullopt;
}

std::optional<Seconds> to_seconds(Time time) { return time ? std::optional(Seconds(*time)) : std::nullopt; }

void open_session(Session* self, const std::optional<std::tuple<int, int, std::string>>& job,
                  std::vector<int> members, std::string name, const Name& device, std::optional<int> gpu,
                  const Name& algorithm, const Name& links, Time timeout, Time stall_report,
                  std::optional<std::size_t> heap_limit) {
  Options options{.members = std::move(members),
                  .name = std::move(name),
                  .device = parse_if_given<Device>(device),
                  .gpu = gpu,
                  .algorithm = parse_if_given<Algorithm>(algorithm),
                  .links = parse_if_given<LinkPolicy>(links),
                  .timeout = to_seconds(timeout),
                  .stall_report = to_seconds(stall_report),
                  .heap_limit = heap_limit};
  if (job) options.job = Job{std::get<0>(*job), std::get<1>(*job), std::get<2>(*job)};
  new (self) Session(options);
}

/// Binds `use(profiler)`, which must not run beside the instance's kernels.
template <class Use>
void bind_profiler_call(nb::class_<Session>& session, const char* name, Use use) {
  session.def(name, [use](const Session& self) {
    Call call(self, "profiler");
    call.await_stream();
    return use(call.instance().profiler());
  });
}

void bind_profiler(nb::class_<Session>& session) {
  bind_profiler_call(session, "start_profiler", [](Profiler& profiler) { profiler.start(); });
  bind_profiler_call(session, "stop_profiler", [](Profiler& profiler) { profiler.stop(); });
  bind_profiler_call(session, "reset_profiler", [](Profiler& profiler) { profiler.reset(); });
  bind_profiler_call(session, "profile_table", [](Profiler& profiler) { return profiler.table(); });
  bind_profiler_call(session, "profile_csv", [](Profiler& profiler) { return profiler.csv(); });
  bind_profiler_call(session, "profile_totals", [](Profiler& profiler) {
    nb::list rows;
    for (const RegionTotal& total : profiler.totals())
      rows.append(nb::make_tuple(total.region, total.block, total.count, total.nanoseconds));
    return rows;
  });
  session.def("write_trace", [](const Session& self, const nb::bytes& path) {
    Call call(self, "write_trace");
    const std::string name(path.c_str(), path.size());
    call.run([&] { call.instance().profiler().write_trace(name); });
  });
}

}  // namespace

void bind_instance(nb::class_<Session>& session) {
  session
      .def("__init__", open_session, maybe(), nb::arg(), nb::arg(), maybe(), maybe(), maybe(), maybe(),
           maybe(), maybe(), maybe())
      .def("follow_streams", &Session::follow_streams)
      .def("close", &Session::close)
      .def("is_closed", &Session::is_closed)
      .def("place",
           [](const Session& self) {
             const Call call(self, "Instance");
             return std::tuple(call.instance().pe(), call.instance().pe_count(), call.instance().gpu());
           })
      .def("world",
           [](const std::shared_ptr<Session>& self) {
             return TeamHandle{self, Call(*self, "world").instance().world()};
           })
      .def("host_team",
           [](const std::shared_ptr<Session>& self) {
             return TeamHandle{self, Call(*self, "host_team").instance().host_team()};
           })
      .def("check", [](const Session& self) { Call(self, "check").instance().check(); })
      .def("synchronize",
           [](const Session& self) {
             Call call(self, "synchronize");
             call.run([&] { call.instance().check(); });
           })
      .def("set_timeout",
           [](const Session& self, double seconds) {
             Call(self, "set_timeout").instance().set_timeout(Seconds(seconds));
           })
      .def("dead_pes", [](const Session& self) { return Call(self, "dead_pes").instance().dead_pes(); })
      .def("abort", [](const Session& self, std::string_view reason) {
        Call(self, "abort").instance().abort(reason);
      });
  bind_profiler(session);
}

}  // namespace symra::python
