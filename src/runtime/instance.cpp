#include "symra/instance.hpp"

#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "runtime/heap_calls.hpp"
#include "runtime/instance_state.hpp"

namespace symra {
namespace {

using detail::Context;
using detail::in_call;
using detail::InstanceState;
using detail::TeamState;

/// A team that every PE knows of without asking. Its members all hold `slot`, which also names it.
Team make_built_in_team(const std::shared_ptr<Context>& context, const std::vector<int>& pes, int slot) {
  std::vector<TeamState::Seat> seats;
  seats.reserve(pes.size());
  for (const int pe : pes) seats.push_back({pe, slot});
  auto team =
      std::make_shared<TeamState>(context, std::move(seats), context->settings().first_round / 2, slot);
  if (context->gpu() != nullptr) team->make_device_workspace();
  return Team(std::move(team));
}

std::unique_ptr<InstanceState> start(const detail::Settings& settings, const Options& options) {
  const detail::Membership membership(settings, options);
  if (settings.job.pe == 0) detail::warn_of_unknown_variables(settings.log_level);
  auto state = std::make_unique<InstanceState>();
  detail::Rendezvous rendezvous(membership, settings);
  rendezvous.run([&] {
    state->context = Context::open(settings, membership, rendezvous);
    state->context->slots().acquire();  // slot 0, the world's
    if (!state->context->hosts().is_one_host())
      state->context->slots().acquire(true);  // slot 1, the host team's
    rendezvous.all_gather({});
  });
  Context& context = *state->context;
  context.start_watching();

  std::vector<int> everyone(context.pe_count());
  std::iota(everyone.begin(), everyone.end(), 0);
  state->world = make_built_in_team(state->context, everyone, 0);
  state->host_team = context.hosts().is_one_host()
                         ? state->world
                         : make_built_in_team(state->context, context.hosts().neighbours(), 1);
  state->profiler = detail::make_profiler(state->world.state("Instance"));
  if (settings.profile_all ||
      std::count(settings.profile_pes.begin(), settings.profile_pes.end(), settings.job.pe) > 0) {
    state->profiler->start();
  }
  detail::log(
      settings.log_level, detail::LogLevel::info,
      fmt::format("PE {} of {} is ready on {}", context.pe(), context.pe_count(),
                  context.gpu() != nullptr ? fmt::format("GPU {}", context.gpu()->index()) : "the CPU"));
  return state;
}

template <class Body>
auto heap_call(const Instance& instance, const char* call, Body body) {
  TeamState& world = *instance.state(call).world.state(call);
  return in_call(world.context().pe(), call, [&] { return body(world); });
}

}  // namespace

Instance::Instance(const Options& options) {
  const detail::Settings settings = detail::read_settings(options);
  state_ = in_call(settings.job.pe, "Instance", [&] { return start(settings, options); });
  attach(state_->context.get());
}

Instance::Instance(Instance&& other) noexcept { *this = std::move(other); }

Instance& Instance::operator=(Instance&& other) noexcept {
  if (this == &other) return *this;
  close();
  state_ = std::move(other.state_);
  other.attach(nullptr);
  attach(state_ ? state_->context.get() : nullptr);
  return *this;
}

Instance::~Instance() {
  if (state_ && std::uncaught_exceptions() > state_->exceptions_at_start &&
      !state_->context->is_in_forked_child()) {
    state_->context->health().abort("it was destroyed by an exception");
  }
  close();
}

void Instance::close() noexcept {
  attach(nullptr);
  if (!state_) return;
  if (state_->context->is_in_forked_child()) {
    abandon(state_);
    return;
  }
  state_->context->close();
  state_.reset();
}

InstanceState& Instance::state(const char* call) const {
  if (!state_) [[unlikely]]
    detail::fail(ErrorCode::ended, "{}: the instance has been closed", call);
  return *state_;
}

int Instance::pe() const { return state("pe").context->pe(); }
int Instance::pe_count() const { return state("pe_count").context->pe_count(); }
Device Instance::device() const { return state("device").context->settings().device; }
const Team& Instance::world() const { return state("world").world; }
const Team& Instance::host_team() const { return state("host_team").host_team; }
View Instance::view() const { return state("view").context->view(); }
Profiler& Instance::profiler() const { return *state("profiler").profiler; }

int Instance::gpu() const { return state("gpu").context->gpu_index(); }
bool Instance::reaches(int pe, Link link) const {
  return state("reaches").context->router().reaches(pe, link);
}

void Instance::set_timeout(Seconds timeout) const {
  const Context& context = *state("set_timeout").context;
  if (!(timeout.count() >= 0))
    detail::fail(ErrorCode::invalid_argument, "PE {}: set_timeout: the time is negative", context.pe());
  context.health().set_timeout(timeout);
}

void* Instance::allocate_bytes(std::size_t bytes, const AllocationOptions& options) const {
  return heap_call(*this, "allocate",
                   [&](TeamState& world) { return allocate_together(world, bytes, options); });
}

void* Instance::resize(void* block, std::size_t bytes) const {
  return heap_call(*this, "resize", [&](TeamState& world) { return resize_together(world, block, bytes); });
}

void Instance::free(void* block) const {
  heap_call(*this, "free", [&](TeamState& world) { free_together(world, block); });
}

std::shared_ptr<void> Instance::allocate_owned(std::size_t bytes, const AllocationOptions& options) const {
  void* block = allocate_bytes(bytes, options);
  if (block == nullptr) return nullptr;
  detail::Heap& heap = state_->context->heap(options.heap);
  heap.set_owned(heap.offset_of(block));
  return {block, [context = state_->context, &heap](void* dropped) { heap.drop(heap.offset_of(dropped)); }};
}

std::shared_ptr<void> Instance::allocate_local_bytes(std::size_t bytes) const {
  const Context& context = *state("allocate_local").context;
  return in_call(context.pe(), "allocate_local",
                 [&] { return bytes == 0 ? nullptr : context.backend().allocate(bytes); });
}

void Instance::copy_bytes(void* target, const void* source, std::size_t bytes) const {
  const Context& context = *state("copy").context;
  in_call(context.pe(), "copy", [&] {
    context.check_copy(target, source, bytes);
    context.backend().copy(target, source, bytes, detail::Completion::blocking_in_order);
  });
}

void Instance::check() const {
  const Context& context = *state("check").context;
  in_call(context.pe(), "check", [&] { context.health().check(); });
}

std::vector<int> Instance::dead_pes() const { return state("dead_pes").context->health().dead_pes(); }

void Instance::abort(std::string_view reason) const { state("abort").context->health().abort(reason); }

}  // namespace symra
