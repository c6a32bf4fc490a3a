#pragma once

#include <algorithm>
#include <vector>

#include "symra/kernel/view.hpp"

namespace symra::detail {

/// Which PEs map each other's memory. Those of this PE's host, itself included, are its neighbours, and a
/// neighbour's position among them is its place.
class HostMap {
 public:
  /// `hosts` gives for each PE the lowest PE on its host.
  HostMap(std::vector<int> hosts, int pe) : hosts_(std::move(hosts)), pe_(pe) {
    for (int other = 0; other < pe_count(); ++other) {
      if (is_neighbour(other)) neighbours_.push_back(other);
    }
  }

  [[nodiscard]] int pe() const { return pe_; }
  [[nodiscard]] int pe_count() const { return static_cast<int>(hosts_.size()); }
  [[nodiscard]] int host_of(int pe) const { return hosts_[pe]; }
  [[nodiscard]] bool is_neighbour(int pe) const { return hosts_[pe] == hosts_[pe_]; }
  [[nodiscard]] const std::vector<int>& neighbours() const { return neighbours_; }
  [[nodiscard]] int neighbour_count() const { return static_cast<int>(neighbours_.size()); }
  [[nodiscard]] bool is_one_host() const { return neighbour_count() == pe_count(); }
  [[nodiscard]] int place_of(int neighbour) const {
    return static_cast<int>(std::ranges::lower_bound(neighbours_, neighbour) - neighbours_.begin());
  }
  [[nodiscard]] int place() const { return place_of(pe_); }

  /// From a window that is indexed by place to one of the consecutive neighbours around this PE.
  [[nodiscard]] Window narrow(Window window) const {
    int first = pe_;
    int end = pe_;
    while (first > 0 && is_neighbour(first - 1)) --first;
    while (end < pe_count() && is_neighbour(end)) ++end;
    window.first += place_of(first) * window.stride;
    window.first_pe = first;
    window.pe_count = end - first;
    window.from_zero = first == 0 ? end : 0;
    return window;
  }

 private:
  std::vector<int> hosts_;
  std::vector<int> neighbours_;
  int pe_;
};

}  // namespace symra::detail
