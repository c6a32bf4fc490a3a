#include "transfer.hpp"

namespace symra::python {

Transfer::Transfer(Call& call, nb::handle target, nb::handle source, detail::Direction direction)
    : puts_(direction == detail::Direction::put) {
  remote = puts_ ? call.in_place(target, Use::write, "target") : call.in_place(source, Use::read, "source");
  local = puts_ ? call.local(source, Use::read, "source") : call.local(target, Use::write, "target");
  call.require_same_type(remote, local);
  call.require_size(local, remote.size(), puts_ ? "source" : "target");

  run_bytes_ = remote.size() == 0 ? 0 : remote.element_bytes();
  std::size_t local_step = run_bytes_;
  for (std::size_t axis = remote.shape().size(); axis-- > 0 && run_bytes_ != 0;) {
    const std::size_t extent = remote.shape()[axis];
    const std::ptrdiff_t step = remote.step(axis);
    if (extent == 1) continue;
    if (puts_ && step == 0) call.refuse("the target's elements share memory");
    if (axes_.empty() && std::cmp_equal(step, run_bytes_)) {
      run_bytes_ *= extent;
    } else {
      axes_.push_back({extent, step, local_step});
    }
    local_step *= extent;
  }
}

void Transfer::run(const Instance& instance, int pe, OnStream on) const {
  move({instance, pe, on}, axes_, remote.data(), local.data());
}

void Transfer::move(const Destination& to, std::span<const Axis> axes, std::byte* there,
                    std::byte* here) const {
  if (axes.empty()) {
    return puts_ ? to.instance.put(there, here, run_bytes_, to.pe, to.on)
                 : to.instance.get(here, there, run_bytes_, to.pe, to.on);
  }
  const auto [extent, remote_step, local_step] = axes.back();
  if (axes.size() == 1 && remote_step > 0) {
    const std::size_t pitch = remote_step;
    return puts_ ? to.instance.put_2d(there, here, {extent, run_bytes_, pitch, local_step}, to.pe, to.on)
                 : to.instance.get_2d(here, there, {extent, run_bytes_, local_step, pitch}, to.pe, to.on);
  }
  for (std::size_t index = 0; index < extent; ++index, there += remote_step, here += local_step)
    move(to, axes.first(axes.size() - 1), there, here);
}

}  // namespace symra::python
