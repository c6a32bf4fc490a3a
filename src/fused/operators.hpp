// One member's side of a FusedMatmul: it checks a call, plans it, and finds it its streams.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "fused/engine.hpp"
#include "fused/planner.hpp"

namespace symra::fused {

class Operators : public std::enable_shared_from_this<Operators> {
 public:
  Operators(const Instance& instance, const Team& team, const MatmulOptions& options);

  [[nodiscard]] int pe() const { return services_.pe(); }
  [[nodiscard]] const std::string& device_name() const { return device_name_; }
  [[nodiscard]] Planner& planner() { return *planner_; }

  [[nodiscard]] Weights prepare(DataType type, std::size_t k, std::size_t n, const MatrixIn& b);
  void run(MatmulOp op, const Matmul& given, OnStream on);
  void run_alone(const Matmul& given, OnStream on);

 private:
  void agree_on_plans(const MatmulOptions& options);
  /// Calls `enqueue` with the stream that the call is to run on, in its turn, and waits if the call blocks.
  template <class Enqueue>
  void in_turn(OnStream on, bool needs_stream, Enqueue enqueue);

  Team team_;
  detail::TeamServices services_;
  int gpu_;
  std::unique_ptr<Engine> engine_;
  std::string device_name_;
  std::optional<Planner> planner_;
  std::uint64_t identity_ = 0;  ///< Tells this from the team's other FusedMatmuls, alike on all members.
  detail::TeamMemory workspace_;

  std::mutex mutex_;  ///< For the engine and the streams.
  std::optional<Stream> blocking_stream_;
  std::optional<Stream> exchange_stream_;
};

/// Throws if the operator, the type or a size is out of range.
[[nodiscard]] Problem problem_of(MatmulOp op, const Matmul& call);

}  // namespace symra::fused
