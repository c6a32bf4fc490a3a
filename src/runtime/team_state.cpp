#include "runtime/team_state.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace symra::detail {

TeamState::TeamState(std::shared_ptr<Context> context, std::vector<Seat> seats, std::uint64_t last_piece,
                     std::uint64_t name)
    : context_(std::move(context)), seats_(std::move(seats)), first_piece_(last_piece), next_label_{name, 0} {
  std::ranges::copy_if(seats_, std::back_inserter(neighbours_),
                       [&](Seat seat) { return context_->hosts().is_neighbour(seat.pe); });
  TeamHeader* header = header_of(seats_[position_in(seats_)]);
  host_view_ = describe_workspaces(*header, header, context_->slots().layout(), [&](int index) {
    return reinterpret_cast<std::byte*>(header_of(neighbours_[index]));
  });
  host_view_.monitor = context_->health().monitor();
  host_view_.device = Device::cpu;
  if (neighbours_.size() < seats_.size()) span_hosts();
  view_ = host_view_;
  if (context_->gpu() == nullptr) view_.monitor = context_->monitor();
}

void TeamState::span_hosts() {
  std::vector<int> pes;
  for (const Seat seat : seats_) members_.push_back({nullptr, nullptr, pes.emplace_back(seat.pe)});
  crossing_ = make_crossing(*context_, pes, position_in(seats_), host_view_, next_label_.team);
  host_view_.own_rank = position_in(seats_);
  host_view_.member_count = static_cast<int>(seats_.size());
  host_view_.members = members_.data();
  host_view_.crossing = crossing_.get();
}

TeamHeader* TeamState::header_of(Seat neighbour) const {
  return context_->slots().header(context_->hosts().place_of(neighbour.pe), neighbour.slot);
}

int TeamState::position_in(const std::vector<Seat>& seats) const {
  return static_cast<int>(std::ranges::find(seats, context_->pe(), &Seat::pe) - seats.begin());
}

TeamState::~TeamState() {
  if (context_->is_in_forked_child()) {
    abandon(device_workspace_);
    if (device_header_) context_->keep(std::move(device_header_));
    abandon(last_queued_.marker);
    abandon(last_captured_.marker);
    return;
  }
  for (const Seat seat : neighbours_) apply_atomic(AtomicOp::add, &header_of(seat)->departures, 1);
  context_->slots().retire(seats_[rank()].slot, static_cast<int>(neighbours_.size()));
}

std::uint64_t TeamState::last_piece_in(const Context& context, int slot) {
  const TeamHeader& header = *context.slots().header(context.hosts().place(), slot);
  std::uint64_t last = context.settings().first_round / 2;
  for (unsigned lane = 0; lane < context.slots().layout().geometry.lanes; ++lane) {
    last = larger(last, header.cursors[lane].value >> 2);
  }
  return last;
}

TeamView TeamState::describe_workspaces(TeamHeader& header, TeamHeader* address,
                                        const WorkspaceLayout& layout,
                                        const std::function<std::byte*(int)>& workspace_of) const {
  const Window& heap = context_->heap(HeapKind::device).window();
  const HostMap& hosts = context_->hosts();
  const int members = static_cast<int>(neighbours_.size());
  for (unsigned lane = 0; lane < layout.geometry.lanes; ++lane) {
    header.cursors[lane].value = first_piece_ << 2;
    header.cursors[lane].swapped_cells = 0;
  }
  for (int rank = 0; rank < members; ++rank) {
    const int pe = neighbours_[rank].pe;
    const auto distance = static_cast<std::ptrdiff_t>(heap.stride) * (hosts.place_of(pe) - hosts.place());
    header.members[rank] = {workspace_of(rank) + kTeamHeaderBytes, heap.local + distance, pe};
  }
  return {.own_rank = position_in(neighbours_),
          .member_count = members,
          .members = address->members,
          .header = address,
          .monitor = context_->monitor(),
          .heap = heap.local,
          .heap_stride = heap.stride,
          .geometry = layout.geometry_for(members),
          .device = context_->settings().device,
          .algorithm = context_->settings().algorithm,
          .has_network = context_->network() != nullptr,
          .shares_cores = context_->shares_cores(),
          .crossing = nullptr};
}

void TeamState::make_device_workspace() {
  constexpr std::size_t kGpuPage = std::size_t{2} << 20;
  Gpu& gpu = *context_->gpu();
  if (crossing_) {
    // Its kernels only look members up, and count their blocks.
    return agree(Operation::split, [&] {
      const auto header = std::make_unique<TeamHeader>();
      std::ranges::copy(members_, header->members);
      device_header_ = gpu.allocate(sizeof(TeamHeader));
      gpu.copy(device_header_.get(), header.get(), sizeof(TeamHeader));
      view_.header = static_cast<TeamHeader*>(device_header_.get());
      view_.members = view_.header->members;
      view_.monitor = context_->monitor();
      view_.device = Device::cuda;
    });
  }
  const WorkspaceLayout& layout = context_->cuda_layout();
  const Span whole{0, round_up(layout.bytes(), kGpuPage)};
  agree(Operation::split,
        [&] { device_workspace_ = gpu.make_segment(whole.bytes, kGpuPage, rank(), size()); });
  commit(Operation::split, *device_workspace_, whole);
  agree(Operation::split, [&] {
    const Window window = device_workspace_->window();
    const auto header = std::make_unique<TeamHeader>();
    view_ = describe_workspaces(*header, reinterpret_cast<TeamHeader*>(window.local), layout,
                                [&](int rank) { return window.first + (rank * window.stride); });
    gpu.zero(window.local, whole.bytes);
    gpu.copy(window.local, header.get(), sizeof(TeamHeader));
  });
}

TeamState::Turn::Turn(TeamState& team, Queue& queue)
    : team_(team), queue_(queue), lock_(team.order_mutex_), capture_(queue.capture_id()) {
  const LastUse& last = capture_ != 0 ? team.last_captured_ : team.last_queued_;
  if (last.queue != nullptr && last.queue != &queue && last.capture == capture_) queue.wait(*last.marker);
}

void TeamState::Turn::pass_on() {
  LastUse& last = capture_ != 0 ? team_.last_captured_ : team_.last_queued_;
  if (!last.marker) last.marker = queue_.make_marker();
  queue_.record(*last.marker);
  last.queue = &queue_;
  last.capture = capture_;
  if (capture_ == 0) team_.has_queued_.store(true, std::memory_order_relaxed);
}

void TeamState::settle() {
  const std::lock_guard lock(order_mutex_);
  last_queued_.marker->synchronize();
  has_queued_.store(false, std::memory_order_relaxed);
}

void TeamState::run_on_gpu(const Work& work, BufferSizes sizes) {
  context_->gpu()->run_blocking([&](Queue& queue) {
    Turn turn(*this, queue);
    queue.enqueue(view_, work, sizes);
    turn.pass_on();
  });
  context_->health().check();
}

void TeamState::open(Operation operation) {
  context_->health().check();
  context_->refuse_if_capturing();
  context_->router().quiet();
  if (context_->gpu() != nullptr)
    run_on_gpu(plan_work(view_, {Operation::barrier}, Digest::of(operation)), {});
}

void TeamState::gather_bytes(Operation operation, void* all, const void* mine, std::size_t bytes) {
  const Call call{.operation = operation, .count = bytes, .output = all, .input = mine};
  run_on_host(plan_work(host_view_, call, Digest::of(operation, {}, {}, 0, bytes)));
}

std::vector<std::string> TeamState::gather_texts(Operation operation, std::string_view mine) {
  const std::vector<std::size_t> lengths = gather(operation, mine.size());
  std::vector<char> padded(std::ranges::max(lengths) + 1);
  std::ranges::copy(mine, padded.begin());
  const std::vector<char> all = gather_arrays(operation, padded);
  std::vector<std::string> texts;
  texts.reserve(lengths.size());
  for (const std::size_t length : lengths) texts.emplace_back(&all[texts.size() * padded.size()], length);
  return texts;
}

void TeamState::agree(Operation operation, const std::function<void()>& step) {
  std::optional<Error> failure;
  try {
    step();
  } catch (const Error& error) {
    failure = error;
  }
  share_failure(operation, failure, gather<std::uint8_t>(operation, failure ? 1 : 0));
}

void TeamState::share_failure(Operation operation, const std::optional<Error>& own,
                              const std::vector<std::uint8_t>& failed) {
  const auto first = std::ranges::find(failed, 1) - failed.begin();
  if (first == size()) return;
  struct Account {
    ErrorCode code;
    char text[511];
  } account{};
  if (own) {
    account.code = own->code();
    std::string_view(own->what()).copy(account.text, sizeof account.text - 1);
  }
  account = gather(operation, account)[first];
  fail(account.code, "{} (on PE {})", account.text, seats_[first].pe);
}

void TeamState::commit(Operation operation, Segment& segment, Span span) {
  FileDescriptor memory;
  agree(operation, [&] { segment.check_room(span.bytes); });
  agree(operation, [&] { memory = segment.commit(span); });
  agree(operation, [&] {
    std::vector<FileDescriptor> theirs(neighbours_.size());
    if (memory) {
      std::vector<int> pes(neighbours_.size());
      std::ranges::transform(neighbours_, pes.begin(), &Seat::pe);
      ++next_label_.sequence;
      theirs = context_->post().exchange(context_->health().monitor(), Digest::of(operation), next_label_,
                                         pes, memory);
      context_->health().check();
    }
    for (int member = 0; member < std::ssize(neighbours_); ++member) {
      if (member != position_in(neighbours_)) segment.attach(span, member, theirs[member]);
    }
  });
}

}  // namespace symra::detail
