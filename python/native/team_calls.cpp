// Teams and their collectives.
#include <algorithm>

#include "bindings.hpp"

namespace symra::python {
namespace {

using Counts = std::optional<std::vector<std::size_t>>;

/// A collective's arrays, and its elements in the units that the library knows.
class Collective : public Call {
 public:
  Collective(const TeamHandle& handle, const char* name) : Call(*handle.session, name), team(handle.team) {}

  /// An input of None stands for the output.
  void take(nb::handle output_object, nb::handle input_object) {
    take(output_object, input_object, input_object.is_none() ? Use::update : Use::write);
  }

  void take(nb::handle output_object, nb::handle input_object, Use use_of_output) {
    output = local(output_object, use_of_output, "output");
    input = input_object.is_none() ? output : local(input_object, Use::read, "input");
    require_same_type(output, input);
    const std::optional<DataType> known = data_type_of(input.type());
    type = known.value_or(DataType::u8);
    units_ = known ? 1 : input.element_bytes();
  }

  /// Chooses the type and the operation that give `name`'s result on these elements.
  ReduceOp choose_reduction(std::string_view name) {
    const ReduceOp op = name == "sum" ? ReduceOp::sum : parse<ReduceOp>(name);
    const ElementType element = input.type();
    if (data_type_of(element)) [[likely]]
      return op;
    if (is_kind(element, ElementKind::Bool) && op != ReduceOp::average)
      return op == ReduceOp::sum ? ReduceOp::max : op;
    if (is_kind(element, ElementKind::Complex) && (op == ReduceOp::sum || op == ReduceOp::average)) {
      type = element.bits == 128 ? DataType::f64 : element.bits == 64 ? DataType::f32 : DataType::f16;
      units_ = 2;
      return op;
    }
    refuse_type(fmt::format("there is no {} of {}", name_of(op), describe(element)));
  }

  [[nodiscard]] std::size_t units(const Array& array) const { return array.size() * units_; }

  /// The counts in units, given that they must add up to the array's size. None means equal parts.
  std::vector<std::size_t> parts_of(const Array& array, Counts counts, const char* role) const {
    std::vector<std::size_t> parts =
        counts ? std::move(*counts) : std::vector<std::size_t>(team.size(), equal_part(array, role));
    if (std::ssize(parts) != team.size())
      refuse("{} counts were given for a team of {}", parts.size(), team.size());
    std::size_t total = 0;
    for (std::size_t& part : parts) {
      if (part > array.size()) refuse("a count of {} is more than the {} holds", part, role);
      total += part;
      part *= units_;
    }
    require_size(array, total, role);
    return parts;
  }

  [[nodiscard]] std::size_t equal_part(const Array& array, const char* role) const {
    if (array.size() % team.size() != 0)
      refuse("the {}'s {} elements do not divide among {} members", role, array.size(), team.size());
    return array.size() / team.size();
  }

  template <class Body>
  void finish(Body body) {
    queue(body);
    output.write_back();
  }

  Team team;  ///< A copy, since another thread may destroy the handle's.
  Array output;
  Array input;
  DataType type = DataType::u8;

 private:
  std::size_t units_ = 1;
};

void allreduce(const TeamHandle& handle, nb::handle output, nb::handle input, std::string_view name) {
  Collective call(handle, "allreduce");
  call.take(output, input);
  const ReduceOp op = call.choose_reduction(name);
  call.require_size(call.output, call.input.size(), "output");
  call.finish([&](OnStream on) {
    call.team.allreduce(call.output.data(), call.input.data(), call.units(call.input), call.type, op, on);
  });
}

void reduce(const TeamHandle& handle, nb::handle output, nb::handle input, int root, std::string_view name) {
  Collective call(handle, "reduce");
  if (call.team.rank() == root) {
    call.take(output, input);
    call.require_size(call.output, call.input.size(), "output");
  } else {
    call.take(output, input, Use::read);
  }
  const ReduceOp op = call.choose_reduction(name);
  call.finish([&](OnStream on) {
    call.team.reduce(call.output.data(), call.input.data(), call.units(call.input), call.type, op, root, on);
  });
}

void reduce_scatter(const TeamHandle& handle, nb::handle output, nb::handle input, std::string_view name) {
  Collective call(handle, "reduce_scatter");
  call.take(output, input);
  const ReduceOp op = call.choose_reduction(name);
  call.require_size(call.input, call.output.size() * call.team.size(), "input");
  call.finish([&](OnStream on) {
    call.team.reduce_scatter(call.output.data(), call.input.data(), call.units(call.output), call.type, op,
                             on);
  });
}

void all_gather(const TeamHandle& handle, nb::handle output, nb::handle input, const Counts& counts) {
  Collective call(handle, "all_gather");
  call.take(output, input);
  if (!counts) {
    call.require_size(call.output, call.input.size() * call.team.size(), "output");
    return call.finish([&](OnStream on) {
      call.team.all_gather(call.output.data(), call.input.data(), call.units(call.input), call.type, on);
    });
  }
  const std::vector<std::size_t> parts = call.parts_of(call.output, counts, "output");
  call.require_size(call.input, (*counts)[call.team.rank()], "input");
  call.finish([&](OnStream on) {
    call.team.all_gather(call.output.data(), call.input.data(), parts, call.type, on);
  });
}

/// Whether every part of every member has one length, for which the library has a faster way. A member knows
/// only its own parts, so all ask, where that costs next to nothing.
bool are_all_equal(const Team& team, std::span<const std::size_t> received,
                   std::span<const std::size_t> sent) {
  if (!team.is_mapped()) return false;
  constexpr std::size_t kVarious = SIZE_MAX;
  const auto are_all = [](auto& lengths, std::size_t length) {
    return std::ranges::count(lengths, length) == std::ssize(lengths);
  };
  const std::size_t own = are_all(received, sent[0]) && are_all(sent, sent[0]) ? sent[0] : kVarious;
  std::vector<std::size_t> lengths(team.size(), own);
  // In the form with counts, so that a peer's call without any is a mismatch and does not get these as data.
  const std::vector<std::size_t> ones(team.size(), 1);
  team.all_to_all(lengths.data(), ones, lengths.data(), ones);
  return own != kVarious && are_all(lengths, own);
}

void all_to_all(const TeamHandle& handle, nb::handle output, nb::handle input, const Counts& receive_counts,
                const Counts& send_counts) {
  Collective call(handle, "all_to_all");
  call.take(output, input);
  if (!receive_counts && !send_counts) {
    call.require_size(call.output, call.equal_part(call.input, "input") * call.team.size(), "output");
    return call.finish([&](OnStream on) {
      call.team.all_to_all(call.output.data(), call.input.data(), call.units(call.input) / call.team.size(),
                           call.type, on);
    });
  }
  const std::vector<std::size_t> received = call.parts_of(call.output, receive_counts, "output");
  const std::vector<std::size_t> sent = call.parts_of(call.input, send_counts, "input");
  // The library would refuse these only after the peers have been asked.
  if (received[call.team.rank()] != sent[call.team.rank()])
    call.refuse("the part that this member sends to itself has two different lengths");
  if (call.input.overlaps(call.output) && (call.input.data() != call.output.data() || received != sent))
    call.input = Array::copied(input.is_none() ? output : input, Use::read, "all_to_all", "input");
  call.finish([&](OnStream on) {
    if (on.stream == nullptr && are_all_equal(call.team, received, sent)) {
      call.team.all_to_all(call.output.data(), call.input.data(), sent[0], call.type);
    } else {
      call.team.all_to_all(call.output.data(), received, call.input.data(), sent, call.type, on);
    }
  });
}

void broadcast(const TeamHandle& handle, nb::handle output, nb::handle input, int root) {
  Collective call(handle, "broadcast");
  const bool is_root = call.team.rank() == root;
  // A GPU stages a host array, and copies even the root's back.
  const Use roots_use = call.instance().gpu() < 0 ? Use::read : Use::update;
  call.take(output, input, is_root && input.is_none() ? roots_use : Use::write);
  if (is_root) call.require_size(call.input, call.output.size(), "input");
  call.finish([&](OnStream on) {
    call.team.broadcast(call.output.data(), call.input.data(), call.units(call.output), call.type, root, on);
  });
}

void barrier(const TeamHandle& handle) {
  Call call(*handle.session, "barrier");
  call.queue([team = handle.team](OnStream on) { team.barrier(on); });
}

/// Runs `split(parent)`.
template <class Split>
auto split_team(const TeamHandle& handle, Split split) {
  Call call(*handle.session, "split");
  decltype(split(handle.team)) result;
  call.run([&, parent = handle.team] { result = split(parent); });
  return result;
}

std::optional<TeamHandle> beside(const TeamHandle& parent, const Team& team) {
  if (!team) return std::nullopt;
  return TeamHandle{parent.session, team};
}

}  // namespace

void bind_team(nb::module_& module) {
  nb::class_<TeamHandle>(module, "Team")
      .def("rank", [](const TeamHandle& self) { return self.team.rank(); })
      .def("pes",
           [](const TeamHandle& self) {
             std::vector<int> pes(self.team.size());
             for (int rank = 0; rank < self.team.size(); ++rank) pes[rank] = self.team.pe_of(rank);
             return pes;
           })
      .def("split",
           [](const TeamHandle& self, int colour, int key) {
             return beside(self, split_team(self, [=](const Team& team) { return team.split(colour, key); }));
           })
      .def("split_strided",
           [](const TeamHandle& self, int start, int stride, int size) {
             return beside(self, split_team(self, [=](const Team& team) {
                             return team.split_strided(start, stride, size);
                           }));
           })
      .def("split_2d",
           [](const TeamHandle& self, int row_length) {
             const auto [row, column] =
                 split_team(self, [=](const Team& team) { return team.split_2d(row_length); });
             return std::pair(TeamHandle{self.session, row}, TeamHandle{self.session, column});
           })
      .def("destroy",
           [](TeamHandle& self) {
             Call(*self.session, "destroy").await_stream();
             self.team.destroy();
           })
      .def("barrier", barrier)
      .def("exchange", exchange_parts)
      .def("allreduce", allreduce, maybe(), maybe(), nb::arg())
      .def("reduce", reduce, maybe(), maybe(), nb::arg(), nb::arg())
      .def("reduce_scatter", reduce_scatter)
      .def("all_gather", all_gather, nb::arg(), nb::arg(), maybe())
      .def("all_to_all", all_to_all, maybe(), maybe(), maybe(), maybe())
      .def("broadcast", broadcast, maybe(), maybe(), nb::arg());
}

}  // namespace symra::python
