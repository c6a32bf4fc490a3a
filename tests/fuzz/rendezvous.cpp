// Whatever a decoder accepts is within bounds, and is the one encoding of what it decodes to.
#include <algorithm>
#include <cstdlib>

#include "bootstrap/frame.hpp"
#include "bootstrap/local_socket.hpp"

namespace symra::detail::bootstrap {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

struct IsInBounds {
  [[nodiscard]] bool is_pe(int pe) const { return pe >= 0 && pe < pe_count; }

  bool operator()(const frames::Hello& hello) const {
    return hello.pe >= 0 && hello.pe < hello.pe_count && hello.pe_count <= kMaxPes &&
           !describe(hello.protection).empty();
  }
  bool operator()(const frames::Welcome& welcome) const { return is_pe(welcome.pe); }
  bool operator()(const frames::Joined& joined) const { return is_pe(joined.pe) && is_pe(joined.leader); }
  bool operator()(const frames::Assembled& assembled) const {
    const std::vector<int>& hosts = assembled.hosts;
    const auto is_lowest_there = [&](int host) {
      return std::ranges::find(hosts, host) - hosts.begin() == host;
    };
    return std::ssize(hosts) == pe_count && std::ranges::all_of(hosts, is_lowest_there);
  }
  bool operator()(const frames::Piece& piece) const {
    return is_pe(piece.pe) && piece.bytes.size() <= kMaxMessageBytes;
  }
  bool operator()(const frames::Receipt& /*receipt*/) const { return true; }
  bool operator()(const frames::Failure& failure) const {
    return failure.code >= ErrorCode::invalid_argument && failure.code <= ErrorCode::system;
  }

  int pe_count;
};

void decode_every_way(std::string_view bytes) {
  if (const auto greeting = decode_greeting(bytes)) {
    require(bytes.size() == Greeting::kBytes && encode_greeting(*greeting) == bytes);
    require(!describe(greeting->protection).empty());
  }
  if (const auto length = decode_length(bytes)) {
    require(*length > 0 && *length <= kMaxPacketBytes && encode_length(*length) == bytes);
  }
  for (const int pe_count : {1, 5, kMaxPes}) {
    if (const auto frame = decode_frame(bytes, pe_count)) {
      require(std::visit(IsInBounds{pe_count}, *frame));
      require(bytes.size() <= kMaxPacketBytes && encode_frame(*frame) == bytes);
    }
  }
}

}  // namespace
}  // namespace symra::detail::bootstrap

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  symra::detail::bootstrap::decode_every_way({reinterpret_cast<const char*>(data), size});
  return 0;
}
