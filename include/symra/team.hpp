#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "symra/array.hpp"
#include "symra/kernel/detail/digest.hpp"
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

  // The same, for arrays that know their type: pointers, Buffers, spans and vectors.
  template <class A, Number T = ElementOf<A>>
  void allreduce(A&& output, ArrayIn<T> input, std::size_t count, ReduceOp op = ReduceOp::sum,
                 OnStream on = {}) const {
    const auto [out, in] = checked<T>(output, input, {detail::Operation::allreduce, count});
    allreduce(out, in, count, data_type_of<T>(), op, on);
  }
  template <class A, Number T = ElementOf<A>>
  void reduce(ArrayOut<T> output, A&& input, std::size_t count, ReduceOp op, int root,
              OnStream on = {}) const {
    const auto [out, in] =
        checked<T>(output, std::forward<A>(input), {detail::Operation::reduce, count, root});
    reduce(out, in, count, data_type_of<T>(), op, root, on);
  }
  template <class A, Number T = ElementOf<A>>
  void reduce_scatter(A&& output, ArrayIn<T> input, std::size_t count, ReduceOp op = ReduceOp::sum,
                      OnStream on = {}) const {
    const auto [out, in] = checked<T>(output, input, {detail::Operation::reduce_scatter, count});
    reduce_scatter(out, in, count, data_type_of<T>(), op, on);
  }
  template <class A, Copyable T = ElementOf<A>>
  void all_gather(A&& output, ArrayIn<T> input, std::size_t count, OnStream on = {}) const {
    const auto [out, in] = checked<T>(output, input, {detail::Operation::all_gather, count});
    all_gather(out, in, detail::units_of<T>(count), detail::unit_type_of<T>(), on);
  }
  template <class A, Number T = ElementOf<A>>
  void all_gather(A&& output, ArrayIn<T> input, std::span<const std::size_t> counts, OnStream on = {}) const {
    const auto [out, in] = checked<T>(output, input, {detail::Operation::all_gather_uneven, 0, 0, counts});
    all_gather(out, in, counts, data_type_of<T>(), on);
  }
  template <class A, Copyable T = ElementOf<A>>
  void all_to_all(A&& output, ArrayIn<T> input, std::size_t count, OnStream on = {}) const {
    const auto [out, in] = checked<T>(output, input, {detail::Operation::all_to_all, count});
    all_to_all(out, in, detail::units_of<T>(count), detail::unit_type_of<T>(), on);
  }
  template <class A, Number T = ElementOf<A>>
  void all_to_all(A&& output, std::span<const std::size_t> receive_counts, ArrayIn<T> input,
                  std::span<const std::size_t> send_counts, OnStream on = {}) const {
    const auto [out, in] =
        checked<T>(output, input, {detail::Operation::all_to_all_uneven, 0, 0, receive_counts, send_counts});
    all_to_all(out, receive_counts, in, send_counts, data_type_of<T>(), on);
  }
  template <class A, Copyable T = ElementOf<A>>
  void broadcast(A&& output, ArrayIn<T> input, std::size_t count, int root, OnStream on = {}) const {
    const auto [out, in] = checked<T>(output, input, {detail::Operation::broadcast, count, root});
    broadcast(out, in, detail::units_of<T>(count), detail::unit_type_of<T>(), root, on);
  }

  /// The live team behind this handle; `call` names the caller in the error if there is none.
  [[nodiscard]] const std::shared_ptr<detail::TeamState>& state(const char* call) const;

 private:
  /// What decides how much of its arrays a collective uses.
  struct Parts {
    detail::Operation operation;
    std::size_t count;
    int root = 0;
    std::span<const std::size_t> receive_counts{};
    std::span<const std::size_t> send_counts{};
  };

  /// Throws if an array is too short. Pointers need no code for that.
  template <class T>
  [[nodiscard]] __attribute__((always_inline)) std::pair<void*, const void*> checked(
      ArrayOut<T> output, ArrayIn<T> input, const Parts& parts) const {
    if (output.length != detail::kUnknownLength || input.length != detail::kUnknownLength)
      check_lengths(detail::Lengths{output.length, input.length}, parts);
    return {output.data, input.data};
  }
  void check_lengths(detail::Lengths lengths, const Parts& parts) const;

  std::shared_ptr<detail::TeamState> state_;
};

}  // namespace symra
