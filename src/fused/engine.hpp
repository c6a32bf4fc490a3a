// What the operators ask of a device: local work that waits for no peer.
#pragma once

#include <memory>
#include <string>

#include "collectives/team_services.hpp"
#include "fused/machine.hpp"
#include "fused/moves.hpp"
#include "fused/product.hpp"

namespace symra::fused {

inline Targets only(MatrixOut matrix) { return {matrix.data, matrix.leading}; }
inline Split whole_device(const Machine& machine) { return {machine.units, MatmulPlan().chunk_bytes}; }

/// Makes every row of `c` the bias, or zeros.
inline Sum bias_alone(DataType type, std::size_t rows, std::size_t columns, const void* bias, MatrixOut c,
                      Split split) {
  return {type, rows, columns, {}, bias, only(c), split};
}

/// Without a stream, which only the CPU allows, the work is done before the call returns.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual const Machine& machine() const = 0;
  /// The bytes of the workspace that the engine keeps to itself.
  [[nodiscard]] virtual std::size_t private_bytes() const = 0;
  /// A stream for exchanges, whose work goes ahead of a GEMM's.
  [[nodiscard]] virtual Stream make_urgent_stream(const Instance& instance) = 0;
  /// Makes a blocking call's stream follow whatever the device's blocking calls follow.
  virtual void begin_blocking_call(Stream& stream) = 0;
  [[nodiscard]] virtual bool can_reach(const void* operand) const = 0;
  /// Whether work that is queued is left out once the instance has failed.
  [[nodiscard]] virtual bool stops_after_failure() const = 0;

  /// Fills in the memory of `weights`.
  virtual void prepare(PreparedWeights& weights, const MatrixIn& b, OnStream on) = 0;
  /// For a product that will be made a few rows at a time. If that pays, it gets a packed copy of its B,
  /// which lasts until the next such.
  virtual void pack_for_reuse(Product& product, OnStream on) = 0;
  virtual void run(const Product& product, OnStream on) = 0;
  virtual void run(const Sum& sum, OnStream on) = 0;
  virtual void run(const Copy& copy, OnStream on) = 0;
};

std::unique_ptr<Engine> make_cpu_engine(const Team& team, const detail::TeamServices& services,
                                        const MatmulOptions& options);

/// A module, so that a program on the CPU neither loads nor needs cuBLASLt.
struct CudaEngineModule {
  static constexpr std::string_view kName = "fused_cuda";

  std::unique_ptr<Engine> (*make)(const detail::TeamServices& team, const MatmulOptions& options, int gpu);
};

}  // namespace symra::fused
