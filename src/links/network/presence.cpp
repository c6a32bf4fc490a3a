#include "links/network/presence.hpp"

#include <utility>

namespace symra::detail {

Presence::Presence(Courier& courier, Witness& witness, const Status& status, int silent_ticks)
    : courier_(courier),
      witness_(witness),
      status_(status),
      most_silent_ticks_(silent_ticks),
      peers_(status.pe_count) {}

Record Presence::record_of(Notice notice, std::uint64_t value) {
  return {.kind = RecordKind::notice, .action = static_cast<std::uint8_t>(notice), .value = value};
}

void Presence::tell(int pe, Notice notice) {
  const WaitRecord wait = witness_.longest_wait();
  Record record = record_of(notice, wait.call.bits);
  record.offset = wait.waited_ms;
  record.extra = static_cast<std::uint32_t>(wait.from);
  courier_.write(pe, record);
}

void Presence::tell_everyone(const Record& notice, std::string_view text) {
  for (int pe = 0; pe < status_.pe_count; ++pe) {
    if (is_reachable(pe)) courier_.write(pe, notice, text.data());
  }
}

bool Presence::on_notice(int pe, const Record& notice, ByteView text) {
  const auto is_pe = [&](std::uint64_t number) { return number < peers_.size(); };
  switch (static_cast<Notice>(notice.action)) {
    case Notice::ping: tell(pe, Notice::pong); [[fallthrough]];
    case Notice::pong:
      witness_.hear_wait(
          pe, {{notice.value}, static_cast<int>(notice.extra), static_cast<std::uint32_t>(notice.offset)});
      return true;
    case Notice::death:
      if (is_pe(notice.value)) hear_of_death(static_cast<int>(notice.value), notice.extra != 0);
      return is_pe(notice.value);
    case Notice::failure:
      if (notice.value == 0 || notice.value > static_cast<unsigned>(ErrorCode::system)) return false;
      if (is_pe(notice.extra)) hear_of_death(static_cast<int>(notice.extra), false);
      witness_.hear_failure(pe, {static_cast<ErrorCode>(notice.value),
                                 {reinterpret_cast<const char*>(text.data()), text.size()}});
      tell(pe, Notice::heard);
      return true;
    case Notice::leaving:
      peers_[pe].has_left = true;
      witness_.hear_state(pe, PeerState::left, false);
      tell(pe, Notice::heard);
      return true;
    case Notice::heard: ++peers_[pe].heard; return true;
  }
  return false;
}

// The connection stays, since what the PE sent before it died may still be on its way.
void Presence::hear_of_death(int pe, bool fell_silent) {
  if (pe == status_.pe || peers_[pe].has_left) return;
  peers_[pe].said_dead = true;
  witness_.hear_state(pe, PeerState::died, fell_silent);
}

void Presence::announce_death(int pe) {
  if (peers_[pe].has_left || peers_[pe].said_dead) return;
  Record notice = record_of(Notice::death, pe);
  notice.extra = is_silent(pe) ? 1 : 0;
  hear_of_death(pe, is_silent(pe));
  tell_everyone(notice);
}

void Presence::on_lost(int pe) {
  announce_death(pe);
  if (const int next = watched(); next >= 0 && !courier_.is_connected(next)) tell(next, Notice::ping);
}

// Time is counted in ticks, so a job that is suspended as a whole does not fall apart when it goes on.
void Presence::on_tick() {
  const int next = watched();
  for (int pe = 0; pe < status_.pe_count; ++pe) {
    if (!is_reachable(pe) || (pe != next && !courier_.is_connected(pe))) continue;
    // One ping is enough, however long its answer takes.
    const bool has_fallen_quiet = ++peers_[pe].silent_ticks == 2;
    if (is_silent(pe)) {
      courier_.drop(pe);
    } else if (has_fallen_quiet || !courier_.is_connected(pe)) {
      tell(pe, Notice::ping);
    }
  }
}

void Presence::ask_everyone() {
  for (int pe = 0; pe < status_.pe_count; ++pe) {
    if (is_reachable(pe) && status_.places[pe] == Status::kElsewhere) tell(pe, Notice::ping);
  }
}

void Presence::announce_failure(const Error& error) {
  if (std::exchange(failure_announced_, true)) return;
  const std::string_view text = std::string_view(error.what()).substr(0, kMaxPayloadBytes);
  Record notice = record_of(Notice::failure, static_cast<unsigned>(error.code()));
  notice.extra = std::uint64_t{load_acquire(&status_.first_dead)} - 1;
  notice.payload_bytes = static_cast<std::uint32_t>(text.size());
  tell_everyone(notice, text);
  ++announced_;
}

void Presence::announce_leaving() {
  tell_everyone(record_of(Notice::leaving));
  ++announced_;
}

bool Presence::all_have_heard() const {
  for (int pe = 0; pe < status_.pe_count; ++pe) {
    if (is_reachable(pe) && !peers_[pe].said_dead && peers_[pe].heard < announced_) return false;
  }
  return true;
}

bool Presence::all_have_left() const {
  for (int pe = 0; pe < status_.pe_count; ++pe) {
    if (is_reachable(pe) && !peers_[pe].said_dead && !peers_[pe].has_left) return false;
  }
  return all_have_heard();
}

bool Presence::is_silent(int pe) const {
  return most_silent_ticks_ != 0 && peers_[pe].silent_ticks > most_silent_ticks_;
}

int Presence::watched() const {
  for (int distance = 1; distance < status_.pe_count; ++distance) {
    const int pe = (status_.pe + distance) % status_.pe_count;
    if (is_reachable(pe) && status_.places[pe] == Status::kElsewhere) return pe;
  }
  return -1;
}

}  // namespace symra::detail
