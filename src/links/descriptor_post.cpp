#include "links/descriptor_post.hpp"

#include <cstring>

#include "bootstrap/local_socket.hpp"
#include "symra/kernel/detail/wait.hpp"

namespace symra::detail {

std::vector<FileDescriptor> DescriptorPost::exchange(Monitor* monitor, Digest call, Label label,
                                                     std::span<const int> pes, const FileDescriptor& mine) {
  const std::uint64_t words[] = {label.team, label.sequence, static_cast<std::uint64_t>(pe_)};
  const std::string_view bytes(reinterpret_cast<const char*>(words), sizeof words);
  for (const int pe : pes) {
    // Emptying the inbox meanwhile keeps PEs with full inboxes from waiting for each other.
    const auto sent = [&] {
      collect({0, 0, UINT64_MAX});
      return try_send(outboxes_[hosts_.place_of(pe)], bytes, {&mine, 1}) == Delivery::done;
    };
    if (pe != pe_ && !wait(monitor, {call, pe}, sent)) return {};
  }
  std::vector<FileDescriptor> theirs(pes.size());
  for (std::size_t i = 0; i < pes.size(); ++i) {
    const auto received = [&] {
      return static_cast<bool>(theirs[i] = collect({label.team, label.sequence, pes[i]}));
    };
    if (pes[i] != pe_ && !wait(monitor, {call, pes[i]}, received)) return {};
  }
  return theirs;
}

FileDescriptor DescriptorPost::collect(const Key& wanted) {
  const std::lock_guard lock(mutex_);
  for (Message message; try_receive(inbox_, message) == Delivery::done;) {
    std::uint64_t words[3];
    if (message.bytes.size() != sizeof words || message.files.size() != 1) continue;
    std::memcpy(words, message.bytes.data(), sizeof words);
    arrived_[{words[0], words[1], words[2]}] = std::move(message.files.front());
  }
  auto found = arrived_.extract(wanted);
  return found ? std::move(found.mapped()) : FileDescriptor();
}

}  // namespace symra::detail
