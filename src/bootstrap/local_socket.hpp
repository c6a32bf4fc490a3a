// Unix sockets in the abstract namespace, which vanish with their process, carrying whole messages and
// file descriptors.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/posix.hpp"

namespace symra::detail {

struct Message {
  std::string bytes;
  std::vector<FileDescriptor> files;
};

inline constexpr std::size_t kMaxMessageBytes = 16 << 10;
/// Leaves room for a header.
inline constexpr std::size_t kMaxPacketBytes = kMaxMessageBytes + 64;
inline constexpr std::size_t kMaxMessageFiles = 4;

/// Empty if the name is taken.
FileDescriptor listen_at(std::string_view name);
/// Empty if no process of this user listens there yet.
FileDescriptor connect_to(std::string_view name);
/// Empty if the caller has gone again or belongs to another user.
FileDescriptor accept_from(const FileDescriptor& listener);
std::pair<FileDescriptor, FileDescriptor> make_socket_pair();

enum class Delivery : std::uint8_t { done, would_block, closed };

/// Neither call blocks.
Delivery try_send(const FileDescriptor& socket, std::string_view bytes,
                  std::span<const FileDescriptor> files);
Delivery try_receive(const FileDescriptor& socket, Message& message);

}  // namespace symra::detail
