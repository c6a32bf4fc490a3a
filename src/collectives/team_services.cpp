#include "collectives/team_services.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "cpu/backend.hpp"
#include "cpu/limits.hpp"
#include "runtime/stream_state.hpp"
#include "symra/names.hpp"

namespace symra::detail {
namespace {

/// This member's span of the host's control file, and the addresses at which it sees every member's.
class HostTeamMemory {
 public:
  HostTeamMemory(Context& context, std::size_t bytes, int members)
      : context_(context.shared_from_this()),
        own_{unused_offset(context), bytes},
        addresses_(bytes * members, kHostGranule) {}
  HostTeamMemory(const HostTeamMemory&) = delete;
  HostTeamMemory& operator=(const HostTeamMemory&) = delete;
  ~HostTeamMemory() {
    if (!context_->is_in_forked_child()) context_->control_file().release(own_);
  }

  [[nodiscard]] Span own() const { return own_; }
  [[nodiscard]] const Reservation& addresses() const { return addresses_; }

 private:
  /// Past the teams' slots the file is sparse, so each PE takes spans in turn without asking the others.
  static std::size_t unused_offset(Context& context) {
    const std::size_t index = (context.next_team_number() * context.pe_count()) + context.pe();
    return TeamSlots::file_bytes(context.hosts().neighbour_count(), context.slots().layout()) +
           (index * TeamMemory::kMaxBytes);
  }

  std::shared_ptr<Context> context_;
  Span own_;
  Reservation addresses_;
};

TeamMemory share_on_host(TeamState& team, Operation operation, std::size_t bytes) {
  Context& context = team.context();
  std::shared_ptr<HostTeamMemory> memory;
  team.agree(operation, [&] {
    if (const std::size_t available = Limits().available_memory(); bytes * team.size() > available) {
      fail(ErrorCode::out_of_memory, "{} is needed on each of {} PEs, but only {} of memory is available",
           format_bytes(bytes), team.size(), format_bytes(available));
    }
    memory = std::make_shared<HostTeamMemory>(context, bytes, team.size());
  });
  const std::vector<Span> spans = team.gather(operation, memory->own());
  team.agree(operation, [&] {
    context.control_file().commit(memory->own());
    for (std::size_t rank = 0; rank < spans.size(); ++rank)
      memory->addresses().map({rank * bytes, bytes}, context.control_file().descriptor(), spans[rank].offset);
  });
  std::byte* first = memory->addresses().data();
  return {memory,
          {first, first + (team.rank() * bytes), bytes, bytes, static_cast<std::uint32_t>(spans.size())}};
}

TeamMemory share_on_gpu(TeamState& team, Operation operation, std::size_t bytes) {
  constexpr std::size_t kGpuPage = std::size_t{2} << 20;
  const Span whole{0, round_up(bytes, kGpuPage)};
  std::unique_ptr<Segment> segment;
  team.agree(operation, [&] {
    segment = team.context().gpu()->make_segment(whole.bytes, kGpuPage, team.rank(), team.size());
  });
  team.commit(operation, *segment, whole);
  const Window window = segment->window();
  const auto destroy = [context = team.context().shared_from_this()](Segment* dropped) {
    if (!context->is_in_forked_child()) delete dropped;
  };
  return {{segment.release(), destroy}, window};
}

}  // namespace

TeamServices::TeamServices(const Team& team, Operation operation)
    : team_(team.state(operation_name(operation))), operation_(operation) {}

int TeamServices::pe() const { return team_->context().pe(); }
int TeamServices::cores() const { return team_->context().cores(); }
std::string TeamServices::processor_name() { return describe_cpu().name; }
bool TeamServices::is_mapped() const { return team_->view().is_mapped(); }
void TeamServices::abort(std::string_view reason) const { team_->context().health().abort(reason); }

std::shared_ptr<void> TeamServices::allocate(std::size_t bytes) const {
  return team_->context().backend().allocate(bytes);
}

void TeamServices::agree(const std::function<void()>& step) const {
  team_->open(operation_);
  team_->agree(operation_, step);
}

std::vector<std::string> TeamServices::gather(std::string_view mine) const {
  team_->open(operation_);
  return team_->gather_texts(operation_, mine);
}

TeamMemory TeamServices::share(std::size_t bytes) const {
  team_->open(operation_);
  if (is_mapped()) {
    return team_->context().gpu() != nullptr
               ? share_on_gpu(*team_, operation_, bytes)
               : share_on_host(*team_, operation_, round_up(bytes, kHostGranule));
  }
  TeamMemory memory;
  team_->agree(operation_, [&] { memory.owner = allocate(bytes); });
  memory.window.local = static_cast<std::byte*>(memory.owner.get());
  return memory;
}

void TeamServices::meet(Digest digest, OnStream on) const {
  const Work work = plan_work(team_->view(), {Operation::barrier}, digest);
  if (on.stream == nullptr) return team_->run_on_host(work);
  Queue& queue = on.stream->state().use(team_);
  TeamState::Turn turn(*team_, queue);
  queue.enqueue(team_->view(), work, {});
  turn.pass_on();
}

void TeamServices::take_turn(OnStream on) const {
  if (on.stream != nullptr) return TeamState::Turn(*team_, on.stream->state().use(team_)).pass_on();
  if (team_->ended()) fail(ErrorCode::ended, "the team has been destroyed");
  team_->context().health().check();
  team_->context().refuse_if_capturing();
  team_->follow_queued();
}

void TeamServices::keep(Stream& stream, const std::shared_ptr<const void>& resource) {
  Usage::add_once(stream.state().usage().resources, resource);
}

void TeamServices::drain(Stream& stream) { stream.state().queue().synchronize(); }

}  // namespace symra::detail
