// An instance's failure word, the watchdog that feeds it, and the errors that come of it.
#pragma once

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "base/settings.hpp"
#include "cpu/shared_memory.hpp"
#include "links/host_map.hpp"
#include "links/network/witness.hpp"

namespace symra::detail {

/// What a PE shows its neighbours. For a PE on another host, each keeps its own record of what it has heard.
struct PeerBlock {
  Status status;
  /// A robust mutex that the PE's watchdog holds. The kernel marks it when the process ends, however it ends;
  /// unlike a socket, it is not kept alive by a forked child.
  pthread_mutex_t life;
  PeerState state;
  bool fell_silent;
  std::uint64_t heartbeat_ns;
  WaitRecord longest_wait;       ///< With 0 ms if there is none.
  std::uint64_t last_report_ns;  ///< The first neighbour's lets one PE report a stall for its host.
  std::uint32_t reason_claimed;
  char reason[4000];  ///< Of an abort, or of a fault that is told in words.
};

/// A block in the host's control file, on pages of its own, so that CUDA can pin it.
struct alignas(kHostGranule) PeerPage : PeerBlock {};

using PeerBlocks = std::span<PeerBlock* const>;

/// How long a CPU wait spins and then yields before it sleeps.
struct WaitPace {
  std::uint32_t spins;
  std::uint32_t yield_us;
};

class Health final : public Witness {
 public:
  /// Once every PE has constructed its own, each may call watch_peers().
  Health(PeerPage* neighbours, const HostMap& hosts, const Settings& settings, WaitPace pace);
  ~Health() override { stop_watching(); }

  /// From now on, waits tend `network` and news of this PE go out over it.
  void use(Network& network);
  void watch_peers() { store_release(&watching_, true); }
  void set_timeout(Seconds timeout);

  [[nodiscard]] Status& status() const { return *monitor_.status; }
  /// For waits on the CPU.
  [[nodiscard]] Monitor* monitor() { return &monitor_; }

  [[nodiscard]] bool failed() const { return load_acquire(&status().failure) != 0; }
  void check() {
    if (failed()) [[unlikely]]
      raise();
  }
  /// For a test that found nothing: its caller may be polling, and would do so for ever after a peer's death.
  void check_polling();
  /// Tells the peers of this PE's failure, if there is one.
  void spread_failure();
  /// Does that, and then throws it.
  [[noreturn]] void raise();

  [[nodiscard]] std::vector<int> dead_pes() const;
  void abort(std::string_view reason);
  /// Ends this PE's waits, and tells the peers that it has gone.
  void leave() noexcept;
  /// For a forked child, whose calls would mix with its parent's on the same connections: to this process
  /// alone, the instance is closed.
  void disown();
  /// It must not outlive the network.
  void stop_watching() noexcept;

  void hear_state(int pe, PeerState state, bool fell_silent) noexcept override;
  void hear_failure(int pe, const Error& error) noexcept override;
  void hear_wait(int pe, WaitRecord longest) noexcept override;
  [[nodiscard]] WaitRecord longest_wait() const noexcept override;
  void fail(const Error& error) noexcept override;

 private:
  [[nodiscard]] PeerBlock& own() const { return *peers_[pe_]; }
  [[nodiscard]] bool is_neighbour(int pe) const { return status().places[pe] != Status::kElsewhere; }
  [[nodiscard]] PeerState find_state(int pe) const;
  [[nodiscard]] Error explain() const;
  void fail_with(FaultKind kind, ErrorCode code, std::string_view reason);
  [[nodiscard]] bool leaves_report_to_another_host() const;
  void keep_watch();
  void look_at_peers();
  void look_at_waits();

  Monitor monitor_;
  std::vector<PeerBlock> elsewhere_;
  std::vector<PeerBlock*> peers_;
  PeerBlock& first_neighbour_;
  int pe_;
  std::uint32_t stall_report_ms_;
  LogLevel log_level_;
  bool watching_ = false;
  std::atomic<bool> told_other_hosts_ = false;

  enum class Phase : std::uint8_t { starting, running, stopping };
  std::mutex mutex_;
  std::condition_variable phase_changed_;
  Phase phase_ = Phase::starting;
  std::thread watchdog_;
};

}  // namespace symra::detail
