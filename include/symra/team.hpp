#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "symra/kernel/view.hpp"
#include "symra/stream.hpp"
#include "symra/types.hpp"

namespace symra {

namespace detail {
class TeamState;
}

/// An ordered set of PEs, and the collectives over it. Copies refer to the same team.
///
/// Every member makes the same collective calls in the same order; calls on one team run in that order even
/// when they are on different streams. Buffers may be anywhere, and are faster in the heap. Counts are in
/// elements and roots are ranks in the team.
class SYMRA_API Team {
 public:
  /// The handle that a split gives to PEs it leaves out.
  Team() = default;
  explicit Team(std::shared_ptr<detail::TeamState> state) : state_(std::move(state)) {}

  /// Whether this PE is a member of a team that has not been destroyed.
  explicit operator bool() const;
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// Whether all members are on this host, so that loads and stores reach them.
  [[nodiscard]] bool is_mapped() const;
  /// The instance's number for the PE at `rank`.
  [[nodiscard]] int pe_of(int rank) const;
  /// The rank of the instance's PE `pe`, or -1 if it is no member.
  [[nodiscard]] int rank_of(int pe) const;
  /// The rank in `other` of this team's member `rank`, or -1 if it has none.
  [[nodiscard]] int translate(int rank, const Team& other) const;
  /// What a kernel takes to use this team.
  [[nodiscard]] TeamView view() const;

  /// One team per colour, ordered by key and then by rank here. A negative colour joins none. Collective.
  [[nodiscard]] Team split(int colour, int key = 0) const;
  /// The team of ranks start, start + stride, ... (`size` of them). Collective.
  [[nodiscard]] Team split_strided(int start, int stride, int size) const;
  /// Lays the ranks out in rows of `row_length` and returns this PE's row and column. Collective.
  [[nodiscard]] std::pair<Team, Team> split_2d(int row_length) const;
  /// Ends the team on this PE without waiting for the others, as dropping the last handle does.
  void destroy();

  /// Completes this PE's earlier puts and returns once every member has done so.
  void barrier(OnStream on = {}) const;

  /// In place if `output == input`.
  void allreduce(void* output, const void* input, std::size_t count, DataType type, ReduceOp op,
                 OnStream on = {}) const;
  /// Only the root's `output` is used. In place if `output == input`.
  void reduce(void* output, const void* input, std::size_t count, DataType type, ReduceOp op, int root,
              OnStream on = {}) const;
  /// `input` has size() parts of `count`; rank r gets part r reduced. In place if `output` is this rank's
  /// part, or the first.
  void reduce_scatter(void* output, const void* input, std::size_t count, DataType type, ReduceOp op,
                      OnStream on = {}) const;
  /// `output` gets size() parts of `count`. In place if `input` is this rank's part.
  void all_gather(void* output, const void* input, std::size_t count, DataType type, OnStream on = {}) const;
  /// As above with counts[r] elements from rank r, packed back to back.
  void all_gather(void* output, const void* input, std::span<const std::size_t> counts, DataType type,
                  OnStream on = {}) const;
  /// Part r of `input` goes to rank r, and part r of `output` comes from it. In place if `output == input`.
  void all_to_all(void* output, const void* input, std::size_t count, DataType type, OnStream on = {}) const;
  /// As above with unequal parts, packed back to back. In place needs both sets of counts to be equal.
  void all_to_all(void* output, std::span<const std::size_t> receive_counts, const void* input,
                  std::span<const std::size_t> send_counts, DataType type, OnStream on = {}) const;
  /// Copies the root's `input` to every `output`, the root's included. In place if `output == input`.
  void broadcast(void* output, const void* input, std::size_t count, DataType type, int root,
                 OnStream on = {}) const;

  template <Number T>
  void allreduce(T* output, const T* input, std::size_t count, ReduceOp op = ReduceOp::sum,
                 OnStream on = {}) const {
    allreduce(output, input, count, data_type_of<T>(), op, on);
  }
  template <Number T>
  void reduce(Value<T>* output, const T* input, std::size_t count, ReduceOp op, int root,
              OnStream on = {}) const {
    reduce(output, input, count, data_type_of<T>(), op, root, on);
  }
  template <Number T>
  void reduce_scatter(T* output, const T* input, std::size_t count, ReduceOp op = ReduceOp::sum,
                      OnStream on = {}) const {
    reduce_scatter(output, input, count, data_type_of<T>(), op, on);
  }
  template <Copyable T>
  void all_gather(T* output, const T* input, std::size_t count, OnStream on = {}) const {
    all_gather(output, input, detail::units_of<T>(count), detail::unit_type_of<T>(), on);
  }
  template <Number T>
  void all_gather(T* output, const T* input, std::span<const std::size_t> counts, OnStream on = {}) const {
    all_gather(output, input, counts, data_type_of<T>(), on);
  }
  template <Copyable T>
  void all_to_all(T* output, const T* input, std::size_t count, OnStream on = {}) const {
    all_to_all(output, input, detail::units_of<T>(count), detail::unit_type_of<T>(), on);
  }
  template <Number T>
  void all_to_all(T* output, std::span<const std::size_t> receive_counts, const T* input,
                  std::span<const std::size_t> send_counts, OnStream on = {}) const {
    all_to_all(output, receive_counts, input, send_counts, data_type_of<T>(), on);
  }
  template <Copyable T>
  void broadcast(T* output, const Value<T>* input, std::size_t count, int root, OnStream on = {}) const {
    broadcast(output, input, detail::units_of<T>(count), detail::unit_type_of<T>(), root, on);
  }

  /// The live team behind this handle; `call` names the caller in the error if there is none.
  [[nodiscard]] const std::shared_ptr<detail::TeamState>& state(const char* call) const;

 private:
  std::shared_ptr<detail::TeamState> state_;
};

}  // namespace symra
