// What processes say to each other at start-up. The decoders check every length and number.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "symra/error.hpp"

namespace symra::detail::bootstrap {

/// How connections between hosts are secured.
enum class Protection : std::uint8_t { secret, certificates, none };

std::string_view describe(Protection protection);

/// Opens a TCP connection, both ways and in the clear. It tells apart instances that share a port.
struct Greeting {
  static constexpr std::size_t kBytes = 17;

  Protection protection;
  std::uint64_t label;
};

std::string encode_greeting(const Greeting& greeting);
std::optional<Greeting> decode_greeting(std::string_view bytes);

/// On TCP, each frame follows its length.
inline constexpr std::size_t kLengthBytes = 2;

std::string encode_length(std::size_t length);
std::optional<std::size_t> decode_length(std::string_view bytes);

namespace frames {

/// From a caller.
struct Hello {
  int pe;
  int pe_count;
  Protection protection;
  /// Inside a host, the job's secret. Between hosts, which TLS vouches for, the label.
  std::string password;
};

/// To a caller that has been admitted.
struct Welcome {
  int pe;
};

/// Towards the root: `pe` has joined on the host that `leader` leads.
struct Joined {
  int pe;
  int leader;
};

/// From the root: all have joined.
struct Assembled {
  std::vector<int> hosts;  ///< For each PE, the lowest on its host.
  std::string interface;   ///< The sender's.
};

/// One PE's part of an all-gather.
struct Piece {
  int pe;
  std::string bytes;
};

/// All pieces have been received.
struct Receipt {};

struct Failure {
  ErrorCode code;
  std::string text;
};

}  // namespace frames

using Frame = std::variant<frames::Hello, frames::Welcome, frames::Joined, frames::Assembled, frames::Piece,
                           frames::Receipt, frames::Failure>;

std::string encode_frame(const Frame& frame);
/// Empty unless `bytes` are a frame that makes sense in an instance of `pe_count` PEs.
std::optional<Frame> decode_frame(std::string_view bytes, int pe_count);

}  // namespace symra::detail::bootstrap
