#pragma once

#include <cstddef>

namespace symra::fused {

/// What the cost model knows of one member's device and links. Rates are per second, and times in seconds.
struct Machine {
  double flops_16_bit;
  double flops_f32;
  double memory_bytes;      ///< The rate at which a GEMM or an exchange streams its own memory.
  double link_bytes;        ///< The rate at which it reads or writes the peers'.
  double allreduce_bytes;   ///< The rate at which the team's own allreduce sends.
  double block_bytes;       ///< The rate of one block of an exchange.
  std::size_t cache_bytes;  ///< What stays near from step to step. A B this small is packed only once.
  double packing;           ///< What each byte of B adds to a GEMM that may have to pack it.
  double launch;            ///< Of a GEMM or a move.
  double meeting;
  double hand_over;  ///< From one stream to the other.

  int units;              ///< Cores or multiprocessors. A block of an exchange takes one.
  bool exchange_is_free;  ///< Whether an exchange mostly waits, so that a GEMM beside it loses little.
  bool adds_parts;        ///< Whether a GEMM can add up parts as it stores.
  int tiles;              ///< The tile shapes that a plan can choose from.
  std::size_t tile_rows;  ///< What a unit computes at a time.
  std::size_t tile_columns;
  std::size_t row_alignment;  ///< In bytes, of the rows of A that a GEMM wants.
};

}  // namespace symra::fused
