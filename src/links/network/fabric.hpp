// The little of UCX that the network link uses. It is in a module of its own, since loading UCX would slow
// every job's start. Only wake() may be called while another thread is in any of these calls.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/queue.hpp"
#include "base/log.hpp"
#include "links/network/records.hpp"
#include "symra/info.hpp"

namespace symra::detail {

class Fabric : public Interface {
 public:
  /// Called from inside progress() and cut(). They must not call the fabric.
  class Events : public Interface {
   public:
    virtual void on_message(ByteView header, ByteView data) noexcept = 0;
    virtual void on_broken(int pe) noexcept = 0;
  };

  /// Told, perhaps at once, when the fabric is done with an operation's memory.
  class Pending : public Interface {
   public:
    virtual void on_done(bool succeeded) noexcept = 0;
  };

  struct Configuration {
    std::string interface;  ///< The only one on which TCP listens.
    bool on_cuda;
    LogLevel log_level;
  };

  /// Memory that peers can read and write, given the key, for as long as the registration lives.
  struct Exposure {
    std::shared_ptr<void> registration;
    std::string key;
  };

  [[nodiscard]] virtual std::string address() const = 0;
  [[nodiscard]] virtual bool has_rdma() const = 0;
  [[nodiscard]] virtual bool reaches_gpu_memory() const = 0;
  /// Each connection is made when it is first used.
  virtual void start(std::vector<std::string> addresses, Events& events) = 0;

  virtual void send(int pe, ByteView header, ByteView data, Pending& pending) = 0;
  /// 0 if there was nothing to do.
  virtual unsigned progress() = 0;
  /// A descriptor that becomes readable when there is work, or -1 if there is some already.
  virtual int arm() = 0;
  virtual void wake() = 0;
  /// Closes the connection, and ends the operations that are pending on it.
  virtual void cut(int pe) = 0;

  /// The key is empty if the memory cannot be exposed.
  virtual Exposure expose(void* memory, std::size_t bytes, bool on_gpu) = 0;
  /// Null if the key cannot be used.
  virtual std::shared_ptr<void> open_key(int pe, const std::string& key) = 0;
  /// A put is done when it is complete at the target.
  virtual void transfer(int pe, Direction direction, void* local, std::size_t bytes, std::uint64_t remote,
                        void* opened_key, Pending& pending) = 0;
};

struct UcxModule {
  static constexpr std::string_view kName = "ucx";

  using Warn = void(const char* text);

  std::unique_ptr<Fabric> (*open)(const Fabric::Configuration& configuration);
  /// For the whole process, and only once. UCX would write them to standard output.
  void (*divert_warnings)(Warn* warn);
  const char* (*version)();
};

/// Throws if this build or machine has no UCX.
std::unique_ptr<Fabric> open_fabric(const Fabric::Configuration& configuration);
FeatureInfo describe_fabric();

}  // namespace symra::detail
