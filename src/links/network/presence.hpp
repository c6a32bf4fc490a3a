// Who is still there. Each PE watches those it is connected to, and the next one on another host; whoever
// finds a PE dead tells all. A PE that leaves or fails tells all too, behind everything else it has sent.
#pragma once

#include "links/network/courier.hpp"
#include "links/network/witness.hpp"

namespace symra::detail {

/// All calls need the courier's lock.
class Presence {
 public:
  /// A PE is given up after `silent_ticks` without a word from it; 0 means never.
  Presence(Courier& courier, Witness& witness, const Status& status, int silent_ticks);

  void note_traffic(int pe) { peers_[pe].silent_ticks = 0; }
  /// False if the notice is malformed.
  bool on_notice(int pe, const Record& notice, ByteView text);
  void on_lost(int pe);
  void on_tick();

  /// Has every PE say what it is waiting for.
  void ask_everyone();
  void announce_death(int pe);
  /// Only the first counts.
  void announce_failure(const Error& error);
  void announce_leaving();

  [[nodiscard]] bool has_left(int pe) const { return peers_[pe].has_left; }
  /// Of this PE's failure and leaving, as far as they have been announced.
  [[nodiscard]] bool all_have_heard() const;
  /// Whether no PE can need this one any more.
  [[nodiscard]] bool all_have_left() const;

 private:
  enum class Notice : std::uint8_t { ping, pong, death, failure, leaving, heard };

  struct Peer {
    int silent_ticks = 0;
    bool has_left = false;
    int heard = 0;
    bool said_dead = false;
  };

  static Record record_of(Notice notice, std::uint64_t value = 0);
  void tell(int pe, Notice notice);
  void tell_everyone(const Record& notice, std::string_view text = {});
  void hear_of_death(int pe, bool fell_silent);
  [[nodiscard]] bool is_reachable(int pe) const { return pe != status_.pe && !courier_.is_lost(pe); }
  [[nodiscard]] bool is_silent(int pe) const;
  /// -1 if there is none.
  [[nodiscard]] int watched() const;

  Courier& courier_;
  Witness& witness_;
  const Status& status_;
  const int most_silent_ticks_;
  std::vector<Peer> peers_;
  bool failure_announced_ = false;
  int announced_ = 0;
};

}  // namespace symra::detail
