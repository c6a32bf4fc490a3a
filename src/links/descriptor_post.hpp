#pragma once

#include <map>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "base/posix.hpp"
#include "links/host_map.hpp"
#include "symra/kernel/detail/monitor.hpp"

namespace symra::detail {

/// Passes descriptors of GPU memory between PEs after start-up. Each PE has one inbox, a nameless socket
/// whose sending end all the others hold, so no outsider can reach it. Teams may use it from several threads.
class DescriptorPost {
 public:
  /// Names one exchange, alike on all who take part.
  struct Label {
    std::uint64_t team;
    std::uint64_t sequence;
  };

  /// `outboxes` are by place.
  DescriptorPost(const HostMap& hosts, FileDescriptor inbox, std::vector<FileDescriptor> outboxes)
      : hosts_(hosts), pe_(hosts.pe()), inbox_(std::move(inbox)), outboxes_(std::move(outboxes)) {}

  /// Sends `mine` to the other `pes` and returns theirs in the same order. Empty if the instance fails.
  std::vector<FileDescriptor> exchange(Monitor* monitor, Digest call, Label label, std::span<const int> pes,
                                       const FileDescriptor& mine);

 private:
  using Key = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;  // the label, and the sender

  /// Empties the inbox, and takes the descriptor for `wanted` if it has come.
  FileDescriptor collect(const Key& wanted);

  const HostMap& hosts_;
  int pe_;
  FileDescriptor inbox_;
  std::vector<FileDescriptor> outboxes_;
  std::mutex mutex_;
  std::map<Key, FileDescriptor> arrived_;
};

}  // namespace symra::detail
