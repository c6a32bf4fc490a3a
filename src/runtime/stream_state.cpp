#include "runtime/stream_state.hpp"

#include <deque>

#include "base/fail.hpp"

namespace symra::detail {

void Usage::add(Context& context) {
  const auto is_it = [&](const std::shared_ptr<Context>& known) { return known.get() == &context; };
  if (std::ranges::none_of(contexts, is_it)) contexts.push_back(context.shared_from_this());
}

void Usage::add(const std::shared_ptr<TeamState>& team) { add_once(teams, team); }

void Usage::add(const Usage& other) {
  for (const auto& context : other.contexts) add_once(contexts, context);
  for (const auto& team : other.teams) add_once(teams, team);
  for (const auto& resource : other.resources) add_once(resources, resource);
}

void Usage::check(const char* call) const {
  for (const auto& context : contexts) in_call(context->pe(), call, [&] { context->health().check(); });
}

StreamState::~StreamState() {
  if (home_->is_in_forked_child()) {
    abandon(queue_);
    sides.abandon_queues();
    return;
  }
  pending_.add(*home_);
  const auto count_as_dropping = [&](int change) {
    for (const auto& context : pending_.contexts) {
      apply_atomic(AtomicOp::add, &context->health().status().streams_being_dropped, change);
    }
  };
  count_as_dropping(1);
  queue_.reset();  // waits for its work
  count_as_dropping(-1);
  // Nothing is thrown here, and a peer may still be reading memory that is about to be reused.
  for (const auto& context : pending_.contexts) context->health().spread_failure();
}

void StreamState::require_same_device(const Context& other, const char* what) const {
  if (&other != home_.get() && other.gpu_index() != home_->gpu_index()) {
    fail(ErrorCode::invalid_argument, "the stream and the {} are on different devices", what);
  }
}

Queue& StreamState::use(Context& context) {
  require_same_device(context, "instance");
  context.health().check();
  usage().add(context);
  return *queue_;
}

Queue& StreamState::use(const std::shared_ptr<TeamState>& team) {
  if (team->ended()) fail(ErrorCode::ended, "the team has been destroyed");
  use(team->context());
  usage().add(team);
  return *queue_;
}

void StreamState::in_turn(std::vector<std::shared_ptr<TeamState>> teams,
                          const std::function<void()>& enqueue) {
  std::ranges::sort(teams);  // one order of locking for all threads
  std::deque<TeamState::Turn> turns;
  for (const auto& team : teams) turns.emplace_back(*team, *queue_);
  enqueue();
  for (TeamState::Turn& turn : turns) turn.pass_on();
}

void StreamState::synchronize() {
  in_call(home_->pe(), "synchronize", [&] {
    if (queue_->capture_id() != 0)
      fail(ErrorCode::invalid_argument, "waiting for a stream cannot be captured");
    queue_->synchronize();
  });
  std::exchange(pending_, {}).check("synchronize");
}

Usage& StreamState::usage() { return capture && capture->open ? capture->usage : pending_; }

}  // namespace symra::detail
