#include "bootstrap/frame.hpp"

#include <net/if.h>

#include "bootstrap/local_socket.hpp"

namespace symra::detail::bootstrap {
namespace {

constexpr std::string_view kMagic = "SYMRA/1\n";
constexpr std::size_t kPeBytes = 2;

// Writer and Reader have the same calls, so that `layout` states each format once. Numbers are little-endian.

class Writer {
 public:
  template <class T>
  void number(T value, std::size_t width, std::uint64_t /*max*/) {
    for (std::size_t i = 0; i < width; ++i)
      bytes += static_cast<char>(static_cast<std::uint64_t>(value) >> (8 * i));
  }

  void rest(std::string_view text, std::size_t max) { bytes += text.substr(0, max); }
  static void require(bool /*condition*/) {}

  std::string bytes;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : left_(bytes) {}

  /// Gives zero for a number that is cut off or too large.
  template <class T>
  void number(T& value, std::size_t width, std::uint64_t max) {
    require(left_.size() >= width);
    std::uint64_t sum = 0;
    for (std::size_t i = 0; valid_ && i < width; ++i) {
      sum |= std::uint64_t{static_cast<unsigned char>(left_[i])} << (8 * i);
    }
    require(sum <= max);
    value = static_cast<T>(valid_ ? sum : 0);
    if (valid_) left_.remove_prefix(width);
  }

  void rest(std::string& text, std::size_t max) {
    require(left_.size() <= max);
    if (valid_) text = std::exchange(left_, {});
  }

  void require(bool condition) { valid_ = valid_ && condition; }

  template <class T>
  [[nodiscard]] std::optional<T> result(T value) const {
    return valid_ && left_.empty() ? std::optional(std::move(value)) : std::nullopt;
  }

 private:
  std::string_view left_;
  bool valid_ = true;
};

void protection_layout(auto& io, auto& protection) {
  io.number(protection, 1, static_cast<int>(Protection::none));
}

void greeting_layout(auto& io, auto& greeting) {
  protection_layout(io, greeting.protection);
  io.number(greeting.label, sizeof greeting.label, UINT64_MAX);
}

template <class Body>
void layout(auto& io, Body& body, int pe_count) {
  using Type = std::remove_const_t<Body>;
  const auto pe = [&](auto& value) { io.number(value, kPeBytes, pe_count - 1); };
  if constexpr (std::is_same_v<Type, frames::Hello>) {
    io.number(body.pe, kPeBytes, kMaxPes);
    io.number(body.pe_count, kPeBytes, kMaxPes);
    io.require(body.pe < body.pe_count);
    protection_layout(io, body.protection);
    io.rest(body.password, kMaxMessageBytes);
  } else if constexpr (std::is_same_v<Type, frames::Welcome>) {
    pe(body.pe);
  } else if constexpr (std::is_same_v<Type, frames::Joined>) {
    pe(body.pe);
    pe(body.leader);
  } else if constexpr (std::is_same_v<Type, frames::Assembled>) {
    if constexpr (!std::is_const_v<Body>) body.hosts.resize(pe_count);
    for (std::size_t i = 0; i < body.hosts.size(); ++i) {
      io.number(body.hosts[i], kPeBytes, i);
      io.require(body.hosts[body.hosts[i]] == body.hosts[i]);
    }
    io.rest(body.interface, IF_NAMESIZE);
  } else if constexpr (std::is_same_v<Type, frames::Piece>) {
    pe(body.pe);
    io.rest(body.bytes, kMaxMessageBytes);
  } else if constexpr (std::is_same_v<Type, frames::Failure>) {
    io.number(body.code, 1, static_cast<int>(ErrorCode::system));
    io.require(body.code >= ErrorCode::invalid_argument);
    io.rest(body.text, kMaxMessageBytes);
  }
}

template <std::size_t... kKinds>
Frame blank_frame(std::size_t kind, std::index_sequence<kKinds...> /*kinds*/) {
  Frame blanks[] = {Frame(std::in_place_index<kKinds>)...};
  return std::move(blanks[kind]);
}

}  // namespace

std::string_view describe(Protection protection) {
  constexpr std::string_view kTexts[] = {"TLS with the job's secret", "TLS with certificates", "no TLS"};
  return kTexts[static_cast<int>(protection)];
}

std::string encode_greeting(const Greeting& greeting) {
  Writer writer{std::string(kMagic)};
  greeting_layout(writer, greeting);
  return std::move(writer.bytes);
}

std::optional<Greeting> decode_greeting(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) return std::nullopt;
  Reader reader(bytes.substr(kMagic.size()));
  Greeting greeting{};
  greeting_layout(reader, greeting);
  return reader.result(greeting);
}

std::string encode_length(std::size_t length) {
  static_assert(kMaxPacketBytes >> (8 * kLengthBytes) == 0);
  Writer writer;
  writer.number(length, kLengthBytes, kMaxPacketBytes);
  return std::move(writer.bytes);
}

std::optional<std::size_t> decode_length(std::string_view bytes) {
  Reader reader(bytes);
  std::size_t length = 0;
  reader.number(length, kLengthBytes, kMaxPacketBytes);
  reader.require(length > 0);
  return reader.result(length);
}

std::string encode_frame(const Frame& frame) {
  Writer writer;
  writer.number(frame.index(), 1, UINT8_MAX);
  std::visit([&](const auto& body) { layout(writer, body, kMaxPes); }, frame);
  return std::move(writer.bytes);
}

std::optional<Frame> decode_frame(std::string_view bytes, int pe_count) {
  constexpr std::size_t kKindCount = std::variant_size_v<Frame>;
  Reader reader(bytes);
  std::size_t kind = 0;
  reader.number(kind, 1, kKindCount - 1);
  Frame frame = blank_frame(kind, std::make_index_sequence<kKindCount>());
  std::visit([&](auto& body) { layout(reader, body, pe_count); }, frame);
  return reader.result(std::move(frame));
}

}  // namespace symra::detail::bootstrap
