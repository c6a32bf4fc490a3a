#include "runtime/context.hpp"

#include <unistd.h>

#include "base/fail.hpp"
#include "cpu/backend.hpp"
#include "cpu/limits.hpp"
#include "runtime/fault_text.hpp"
#include "runtime/roster.hpp"

namespace symra::detail {
namespace {

/// How many blocks of a CPU kernel can be in collectives at once.
constexpr int kCpuLanes = 16;

/// The descriptors in an introduction: every PE's heap, on CUDA its inbox, and last PE 0's control file.
constexpr std::size_t kHeapFile = 0;
constexpr std::size_t kInboxFile = 1;

std::vector<FileDescriptor> take_files(std::vector<Message>& messages, std::size_t index) {
  std::vector<FileDescriptor> files;
  files.reserve(messages.size());
  for (Message& message : messages) files.push_back(std::move(message.files.at(index)));
  return files;
}

void recommend_mps(const Settings& settings, int sharers) {
  static std::once_flag said;
  std::call_once(said, [&] {
    log(settings.log_level, LogLevel::warning,
        fmt::format(
            "{} PEs share a GPU without MPS, so they take turns and each exchange costs milliseconds. "
            "Start the job with `symra run --mps`.",
            sharers));
  });
}

}  // namespace

std::shared_ptr<Context> Context::open(const Settings& settings, const Membership& membership,
                                       Rendezvous& rendezvous) {
  const auto destroy = [](Context* context) {
    if (!context->is_in_forked_child()) delete context;
  };
  std::shared_ptr<Context> context(new Context(settings, membership), destroy);
  context->connect(rendezvous);
  return context;
}

Context::Context(Settings settings, const Membership& membership)
    : settings_(std::move(settings)), pe_(membership.pe), pe_count_(membership.size()), process_(getpid()) {
  if (settings_.device == Device::cuda) {
    if (pe_count_ > kMaxCudaPes) {
      fail(ErrorCode::limit_exceeded, "a CUDA instance holds at most {} PEs, not {}", kMaxCudaPes, pe_count_);
    }
    gpu_ = open_gpu(settings_.gpu, settings_.job.pe);
  }
  backend_ = gpu_ ? gpu_ : open_cpu();
}

void Context::connect(Rendezvous& rendezvous) {
  MemoryFile heap_file("symra-heap");
  Message introduction{Introduction(settings_, gpu_.get()).bytes(), {}};
  introduction.files.push_back(heap_file.duplicate());
  FileDescriptor inbox;
  if (gpu_) std::tie(inbox, introduction.files.emplace_back()) = make_socket_pair();
  if (pe_ == 0) {
    const MemoryFile control("symra-control");
    control.commit({(pe_count_ * sizeof(PeerBlock)) - 1, 1});
    introduction.files.push_back(control.duplicate());
  }
  std::vector<Message> all = rendezvous.all_gather(std::move(introduction));
  const Roster roster(all, pe_);

  const WorkspaceLayout layout = WorkspaceLayout::for_cpu(pe_count_, gpu_ ? 1 : kCpuLanes);
  const std::size_t host_limit = roster.heap_limit(Device::cpu);
  control_file_.emplace(std::move(all.front().files.back()));
  // CUDA pins addresses, not pages, so each of its PEs needs a mapping of its own.
  mapping_ =
      HostMapping::open(*control_file_, take_files(all, kHeapFile),
                        {TeamSlots::file_bytes(pe_count_, layout), round_up(host_limit, kMaxAlignment)},
                        !gpu_ && roster.has_threads_as_pes());
  const std::span peers(reinterpret_cast<PeerBlock*>(mapping_->control()), pe_count_);
  const double cpu_quota = Limits().cpu_quota();
  cores_ = roster.core_share(cpu_quota);
  health_ =
      std::make_unique<Health>(peers, pe_, settings_, roster.patience(settings_.job.pe_count, cpu_quota));
  monitor_ = health_->monitor();
  slots_ = std::make_unique<TeamSlots>(*control_file_, mapping_->control(), pe_, pe_count_, layout);
  Window* windows = health_->status().heaps;
  const int host = gpu_ ? 1 : 0;
  heaps_[host] = std::make_unique<Heap>(make_host_segment(mapping_, std::move(heap_file), pe_, gpu_),
                                        host_limit, windows[host]);

  if (gpu_) {
    const std::size_t limit = roster.heap_limit(Device::cuda);
    heaps_[0] = std::make_unique<Heap>(
        gpu_->make_segment(round_up(limit, kMaxAlignment), kMaxAlignment, pe_, pe_count_), limit, windows[0]);
    post_ = std::make_unique<DescriptorPost>(pe_, std::move(inbox), take_files(all, kInboxFile));
    keep(gpu_->pin(&peers[pe_], sizeof(PeerBlock)));
    monitor_ = static_cast<Monitor*>(keep(gpu_->allocate(sizeof(Monitor))));
    const Monitor monitor{&health_->status(), nullptr, 0, 0, 0};
    gpu_->copy(monitor_, &monitor, sizeof monitor);
    gpu_->set_sharers(roster.gpu_sharers());
    atomics_ = roster.atomic_reach([&](const GpuFacts& peer) { return gpu_->has_atomics_on(peer); });
    cuda_layout_ = WorkspaceLayout::for_cuda(pe_count_, roster.cuda_lanes());
    if (roster.should_recommend_mps()) recommend_mps(settings_, roster.gpu_sharers());
  }
}

void Context::close() noexcept {
  // The puts may be queued behind a kernel that waits for a peer.
  apply_atomic(AtomicOp::add, &health_->status().streams_being_dropped, 1);
  try {
    backend_->quiet();
  } catch (const Error& error) {
    health_->abort(error.what());
  }
  health_->leave();
}

View Context::view() const {
  const Window* windows = health_->status().heaps;
  return {windows[0].snapshot(), windows[1].snapshot(), monitor(), pe_, atomics_};
}

std::span<const HeapKind> Context::heap_kinds() const {
  static constexpr HeapKind kKinds[] = {HeapKind::device, HeapKind::host};
  return {kKinds, gpu_ ? 2U : 1U};
}

std::byte* Context::locate(const void* address, std::size_t bytes, int pe) const {
  for (const HeapKind kind : heap_kinds()) {
    const void* remote = heap(kind).window().find(address, bytes, pe);
    // A CPU may touch a gap between blocks and do no harm, but a GPU would fault.
    if (remote != nullptr && (!gpu_ || heap(kind).is_backed(address, bytes))) {
      return static_cast<std::byte*>(const_cast<void*>(remote));
    }
  }
  if (bytes == 0 && pe >= 0 && pe < pe_count_) return nullptr;
  throw Error(ErrorCode::invalid_argument,
              describe_bad_access(health_->status().heaps, address_of(address), bytes, pe));
}

void Context::check_atomics(const void* word, int pe) const {
  if (!atomics_.includes(heap(HeapKind::device).window().reserves(word), pe)) {
    throw Error(ErrorCode::unsupported, describe_missing_atomics(pe));
  }
}

void Context::check_copy(const void* target, const void* source, std::size_t bytes) const {
  if (bytes == SIZE_MAX) fail(ErrorCode::invalid_argument, "the size overflows");
  for (const void* buffer : {target, source}) {
    if (buffer == nullptr && bytes != 0) fail(ErrorCode::invalid_argument, "a buffer is null");
    check_buffer(buffer, bytes);
  }
}

bool Context::is_in_forked_child() const { return getpid() != process_; }

void Context::refuse_capturing_thread() const {
  if (capturing_.load() == std::this_thread::get_id()) {
    fail(ErrorCode::invalid_argument,
         "a blocking call cannot be captured: give it the stream, or make it before the capture");
  }
}

}  // namespace symra::detail
