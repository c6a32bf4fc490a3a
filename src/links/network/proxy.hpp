#pragma once

#include <list>

#include "cpu/worker.hpp"
#include "links/network/network.hpp"
#include "symra/kernel/detail/proxy_ring.hpp"

namespace symra::detail {

/// The host thread that uses the network for a GPU's kernels. proxy_ring.hpp has the protocol.
class Proxy {
 public:
  /// `monitor` is the one for waits on the CPU.
  Proxy(Network& network, Witness& witness, Backend& backend, Gpu* gpu, Monitor* monitor);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  /// No kernel may be running.
  ~Proxy();

  [[nodiscard]] ProxyRing* ring() const { return static_cast<ProxyRing*>(ring_.get()); }

 private:
  /// A collective in host copies of its buffers. It has a thread to itself, as it waits for other programs.
  struct Job {
    bool in_use = false;
    std::uint64_t started_ns = 0;
    ProxiedCollective collective{};
    std::vector<std::size_t> receive_counts;
    std::vector<std::size_t> send_counts;
    std::vector<std::byte> input;
    std::vector<std::byte> output;
    Worker worker;
  };

  void serve();
  std::uint64_t answer(ProxySlot& slot);
  Job& begin(const ProxySlot& slot);
  void run(Job& job);
  void fail_instance_on_error(FunctionRef<void()> step);
  static bool collect(Job& job, ProxySlot& slot);

  Network& network_;
  Witness& witness_;
  Backend& backend_;
  Monitor* monitor_;
  std::shared_ptr<void> ring_;
  std::list<Job> jobs_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace symra::detail
