// Team's queries and splits.
#include "symra/team.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "runtime/fault_text.hpp"
#include "runtime/team_state.hpp"

namespace symra {
namespace {

using detail::fail;
using detail::in_call;
using detail::TeamState;

/// The arguments that all members must pass alike.
struct Pattern {
  enum class Kind : std::uint8_t { colour, strided, grid };

  Kind kind;
  int start = 0;
  int stride = 0;
  int size = 0;

  bool operator==(const Pattern&) const = default;

  [[nodiscard]] std::string describe() const {
    if (kind == Kind::colour) return "split by colour";
    if (kind == Kind::grid) return fmt::format("split_2d({})", size);
    return fmt::format("split_strided({}, {}, {})", start, stride, size);
  }

  void check(int parent_size) const {
    const std::int64_t last = start + (std::int64_t{stride} * (size - std::int64_t{1}));
    const bool fits = start >= 0 && start < parent_size && last >= 0 && last < parent_size;
    if (kind != Kind::colour &&
        (size < 1 || (kind == Kind::strided && (!fits || (stride == 0 && size > 1))))) {
      fail(ErrorCode::invalid_argument, "{} does not fit a team of {}", describe(), parent_size);
    }
  }
};

/// Small enough to travel in a mailbox.
struct Application {
  Pattern pattern;
  int colour;
  int key;
  int slot;
  bool failed;
  std::uint64_t last_piece;
  std::uint64_t team_number;
};

std::vector<Application> exchange_applications(TeamState& parent, const Application& mine,
                                               const std::optional<Error>& failure) {
  std::vector<Application> all = parent.gather(detail::Operation::split, mine);
  std::vector<std::uint8_t> failed;
  for (int rank = 0; rank < parent.size(); ++rank) {
    if (all[rank].pattern != all[0].pattern) {
      fail(ErrorCode::mismatch, "PEs disagree on a split: PE {} calls {}, but PE {} calls {}",
           parent.host_view().pe_of(0), all[0].pattern.describe(), parent.host_view().pe_of(rank),
           all[rank].pattern.describe());
    }
    failed.push_back(all[rank].failed ? 1 : 0);
  }
  mine.pattern.check(parent.size());
  parent.share_failure(detail::Operation::split, failure, failed);
  return all;
}

Team form_team(TeamState& parent, const std::vector<Application>& all, int colour) {
  std::vector<int> ranks(parent.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::erase_if(ranks, [&](int rank) { return all[rank].colour != colour; });
  std::ranges::stable_sort(ranks, [&](int a, int b) { return all[a].key < all[b].key; });
  std::vector<TeamState::Seat> seats;
  std::uint64_t last_piece = 0;
  for (const int rank : ranks) {
    seats.push_back({parent.host_view().pe_of(rank), all[rank].slot});
    last_piece = std::max(last_piece, all[rank].last_piece);
  }
  const std::uint64_t name = ((all[ranks.front()].team_number + 1) * kMaxPes) + seats.front().pe;
  auto team =
      std::make_shared<TeamState>(parent.context().shared_from_this(), std::move(seats), last_piece, name);
  if (parent.context().gpu() != nullptr) team->make_device_workspace();
  return Team(std::move(team));
}

Team split_team(TeamState& parent, Pattern pattern, int colour, int key) {
  detail::Context& context = parent.context();
  parent.open(detail::Operation::split);
  Application mine{pattern, colour, key, -1, false, 0, context.next_team_number()};
  std::optional<Error> failure;
  try {
    if (colour >= 0) {
      mine.slot = context.slots().acquire();
      mine.last_piece = TeamState::last_piece_in(context, mine.slot);
    }
  } catch (const Error& error) {
    failure = error;
    mine.failed = true;
  }
  std::vector<Application> all;
  try {
    all = exchange_applications(parent, mine, failure);
  } catch (...) {
    if (mine.slot >= 0) context.slots().retire(mine.slot, 0);
    throw;
  }
  return colour >= 0 ? form_team(parent, all, colour) : Team();
}

}  // namespace

const std::shared_ptr<TeamState>& Team::state(const char* call) const {
  if (!state_) [[unlikely]] {
    fail(ErrorCode::ended, "{}: this PE is not a member of the team, or has destroyed it", call);
  }
  if (state_->ended()) [[unlikely]]
    fail(ErrorCode::ended, "PE {}: {}: the team has been destroyed", state_->context().pe(), call);
  return state_;
}

Team::operator bool() const { return state_ && !state_->ended(); }
int Team::rank() const { return state("rank")->rank(); }
int Team::size() const { return state("size")->size(); }
bool Team::is_mapped() const { return state("is_mapped")->view().is_mapped(); }
int Team::rank_of(int pe) const { return state("rank_of")->host_view().rank_of(pe); }

int Team::pe_of(int rank) const {
  const TeamState& team = *state("pe_of");
  if (rank < 0 || rank >= team.size()) {
    fail(ErrorCode::invalid_argument, "PE {}: pe_of: rank {} is out of range for a team of {}",
         team.context().pe(), rank, team.size());
  }
  return team.host_view().pe_of(rank);
}

int Team::translate(int rank, const Team& other) const {
  return state("translate")->host_view().translate(rank, other.state("translate")->host_view());
}

TeamView Team::view() const {
  const TeamState& team = *state("view");
  in_call(team.context().pe(), "view", [&] { team.context().health().check(); });
  return team.view();
}

void Team::check_lengths(detail::Lengths lengths, const Parts& parts) const {
  const char* name = operation_name(parts.operation);
  const TeamState& team = *state(name);
  // The collective itself refuses a list of counts that does not fit the team.
  for (const auto counts : {parts.receive_counts, parts.send_counts}) {
    if (!counts.empty() && std::ssize(counts) != team.size()) return;
  }
  detail::Call call{.operation = parts.operation,
                    .root = parts.root,
                    .count = parts.count,
                    .receive_counts = parts.receive_counts.empty() ? nullptr : parts.receive_counts.data(),
                    .send_counts = parts.send_counts.empty() ? nullptr : parts.send_counts.data()};
  const detail::Totals totals = total_parts(call, team.rank(), team.size());
  if (const detail::Lengths used{totals.output, totals.input}; used.exceed(lengths)) {
    fail(ErrorCode::invalid_argument, "PE {}: {}: {}", team.context().pe(), name,
         describe_overrun(lengths, used));
  }
}

Team Team::split(int colour, int key) const {
  TeamState& parent = *state("split");
  return in_call(parent.context().pe(), "split",
                 [&] { return split_team(parent, {Pattern::Kind::colour}, colour, key); });
}

Team Team::split_strided(int start, int stride, int size) const {
  TeamState& parent = *state("split_strided");
  const std::int64_t distance = std::int64_t{parent.rank()} - start;
  const std::int64_t position = stride == 0 ? 0 : distance / stride;
  const bool is_member = position * stride == distance && position >= 0 && position < size;
  return in_call(parent.context().pe(), "split_strided", [&] {
    return split_team(parent, {Pattern::Kind::strided, start, stride, size}, is_member ? 0 : -1,
                      static_cast<int>(position));
  });
}

std::pair<Team, Team> Team::split_2d(int row_length) const {
  TeamState& parent = *state("split_2d");
  const Pattern pattern{.kind = Pattern::Kind::grid, .size = row_length};
  const int length = std::max(row_length, 1);
  return in_call(parent.context().pe(), "split_2d", [&] {
    Team row = split_team(parent, pattern, parent.rank() / length, 0);
    return std::pair(std::move(row), split_team(parent, pattern, parent.rank() % length, 0));
  });
}

void Team::destroy() {
  TeamState& team = *state("destroy");
  if (team.is_built_in())
    fail(ErrorCode::invalid_argument,
         "PE {}: destroy: the world team and the host team end with their instance", team.context().pe());
  team.end();
  state_.reset();
}

}  // namespace symra
