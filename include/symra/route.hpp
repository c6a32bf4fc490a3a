#pragma once

#include <array>

#include "symra/types.hpp"

namespace symra {

/// Which links a put or get takes. A striped one is cut into a part for each, and they all move at once.
struct Route {
  Route(Link only) { shares.at(static_cast<std::size_t>(only)) = 1; }  // NOLINT(google-explicit-constructor)

  /// The parts are in this proportion, and in this order.
  static Route striped(double mapped, double copy, double network = 0) {
    return {{mapped, copy, network}, false};
  }
  /// In proportion to the links' speeds, which the first long blocking transfer with each PE measures.
  static Route measured() { return {{}, true}; }

  bool operator==(const Route&) const = default;

  std::array<double, 3> shares{};  ///< By Link.
  bool is_measured = false;

 private:
  Route(std::array<double, 3> parts, bool measures) : shares(parts), is_measured(measures) {}
};

}  // namespace symra
