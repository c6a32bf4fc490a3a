// Puts and gets on arrays with strides.
#pragma once

#include <vector>

#include "session.hpp"

namespace symra::python {

/// A put or a get between a packed local array and a symmetric one with any strides.
class Transfer {
 public:
  Transfer(Call& call, nb::handle target, nb::handle source, detail::Direction direction);

  /// Needs no GIL.
  void run(const Instance& instance, int pe, OnStream on) const;
  [[nodiscard]] bool is_contiguous() const { return axes_.empty(); }

  Array remote;
  Array local;

 private:
  /// The steps are in bytes.
  struct Axis {
    std::size_t extent;
    std::ptrdiff_t remote_step;
    std::size_t local_step;
  };
  struct Destination {
    const Instance& instance;
    int pe;
    OnStream on;
  };

  void move(const Destination& to, std::span<const Axis> axes, std::byte* there, std::byte* here) const;

  bool puts_;
  std::size_t run_bytes_;   ///< Of the innermost stretch that is contiguous on both sides.
  std::vector<Axis> axes_;  ///< The others, from the inside out.
};

}  // namespace symra::python
