// How the PEs of a new instance come to share their memory and links.
#include <sys/random.h>
#include <unistd.h>

#include "base/fail.hpp"
#include "cpu/backend.hpp"
#include "cpu/limits.hpp"
#include "links/network/proxy.hpp"
#include "runtime/context.hpp"
#include "runtime/network_exit.hpp"
#include "runtime/roster.hpp"

namespace symra::detail {
namespace {

/// How many blocks of a CPU kernel can be in collectives at once.
constexpr int kCpuLanes = 16;

/// The descriptors in an introduction: every PE's heap, on CUDA its inbox, and last, from the first PE of
/// each host, the host's control file.
constexpr std::size_t kHeapFile = 0;
constexpr std::size_t kInboxFile = 1;

std::vector<FileDescriptor> take_files(std::vector<Message>& messages, const HostMap& hosts,
                                       std::size_t index) {
  std::vector<FileDescriptor> files;
  files.reserve(hosts.neighbours().size());
  for (const int pe : hosts.neighbours()) files.push_back(std::move(messages[pe].files.at(index)));
  return files;
}

HostMap map_hosts(const Settings& settings, const std::vector<int>& real_hosts, int pe) {
  const std::vector<int>& pretend = settings.pretend_hosts;
  const auto share_a_host = [&](std::size_t a, std::size_t b) {
    if (settings.links == LinkPolicy::network) return a == b;
    return real_hosts[a] == real_hosts[b] &&
           (pretend.empty() || pretend[a % pretend.size()] == pretend[b % pretend.size()]);
  };
  std::vector<int> hosts(real_hosts.size());
  for (std::size_t other = 0; other < hosts.size(); ++other) {
    while (!share_a_host(hosts[other], other)) ++hosts[other];
  }
  return {std::move(hosts), pe};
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
  std::shared_ptr<Context> context(
      new Context(settings, map_hosts(settings, rendezvous.hosts(), membership.pe)), destroy);
  context->connect(rendezvous);
  return context;
}

Context::Context(Settings settings, HostMap hosts)
    : settings_(std::move(settings)),
      hosts_(std::move(hosts)),
      pe_(hosts_.pe()),
      pe_count_(hosts_.pe_count()),
      process_(getpid()),
      router_(std::make_unique<Router>(*this)) {
  if (settings_.device == Device::cuda) {
    if (pe_count_ > kMaxCudaPes) {
      fail(ErrorCode::limit_exceeded, "a CUDA instance holds at most {} PEs, not {}", kMaxCudaPes, pe_count_);
    }
    gpu_ = open_gpu(settings_.gpu, settings_.job.pe);
  }
  backend_ = gpu_ ? gpu_ : open_cpu();
}

void Context::connect(Rendezvous& rendezvous) {
  const int neighbours = hosts_.neighbour_count();
  const int place = hosts_.place();
  MemoryFile heap_file("symra-heap");
  Message introduction{Introduction(settings_, gpu_.get()).bytes(), {}};
  introduction.files.push_back(heap_file.duplicate());
  FileDescriptor inbox;
  if (gpu_) std::tie(inbox, introduction.files.emplace_back()) = make_socket_pair();
  if (place == 0) {
    const MemoryFile control("symra-control");
    control.commit({(neighbours * sizeof(PeerPage)) - 1, 1});
    introduction.files.push_back(control.duplicate());
  }
  std::vector<Message> all = rendezvous.all_gather(std::move(introduction));
  const Roster roster(all, pe_);
  if (settings_.links == LinkPolicy::mapped && !hosts_.is_one_host())
    fail(ErrorCode::invalid_setting, "SYMRA_LINKS is mapped, but the PEs are on several hosts");
  const bool has_network = !hosts_.is_one_host() || (settings_.links == LinkPolicy::all && pe_count_ > 1);

  // On CUDA the host's lanes serve only start-up and the heap, unless collectives cross the network.
  const WorkspaceLayout layout = WorkspaceLayout::for_cpu(neighbours, gpu_ && !has_network ? 1 : kCpuLanes);
  const std::size_t host_limit = roster.heap_limit(Device::cpu);
  control_file_.emplace(std::move(all[hosts_.neighbours().front()].files.back()));
  // CUDA pins addresses, not pages, so each of its PEs needs a mapping of its own.
  mapping_ =
      HostMapping::open(*control_file_, take_files(all, hosts_, kHeapFile),
                        {TeamSlots::file_bytes(neighbours, layout), round_up(host_limit, kMaxAlignment)},
                        !gpu_ && roster.has_threads_as_pes());
  const double cpu_quota = Limits().cpu_quota();
  cores_ = roster.core_share(cpu_quota);
  // Plans depend on it, and neighbours in different containers may take themselves for different machines.
  shares_cores_ = roster.shares_cores(hosts_.neighbours().front());
  const WaitPace pace = roster.wait_pace(settings_.job.pe_count, cpu_quota);
  health_ =
      std::make_unique<Health>(reinterpret_cast<PeerPage*>(mapping_->control()), hosts_, settings_, pace);
  monitor_ = health_->monitor();
  slots_ = std::make_unique<TeamSlots>(*control_file_, mapping_->control(), place, neighbours, layout);
  const int host = gpu_ ? 1 : 0;
  heaps_[host] = std::make_unique<Heap>(
      make_host_segment(mapping_, std::move(heap_file), place, roster.machine_sharers(), gpu_), host_limit,
      hosts_, health_->status().heaps[host]);
  if (gpu_) {
    post_ = std::make_unique<DescriptorPost>(hosts_, std::move(inbox), take_files(all, hosts_, kInboxFile));
    open_gpu_heap(roster);
  }
  if (has_network) open_network(rendezvous, pace);
  if (gpu_ || proxy_) make_kernel_monitor();
  // The network serves atomics and signals with a kernel of its own, for which others must leave room.
  if (gpu_) gpu_->set_sharers(roster.gpu_sharers(), has_network);
}

void Context::open_gpu_heap(const Roster& roster) {
  const std::size_t limit = roster.heap_limit(Device::cuda);
  heaps_[0] = std::make_unique<Heap>(gpu_->make_segment(round_up(limit, kMaxAlignment), kMaxAlignment,
                                                        hosts_.place(), hosts_.neighbour_count()),
                                     limit, hosts_, health_->status().heaps[0]);
  keep(gpu_->pin(reinterpret_cast<PeerPage*>(mapping_->control()) + hosts_.place(), sizeof(PeerPage)));
  atomics_ = roster.atomic_reach([&](const GpuFacts& peer) { return gpu_->has_atomics_on(peer); });
  for (int pe = 0; pe < pe_count_; ++pe) {
    if (!hosts_.is_neighbour(pe)) atomics_.device_heaps |= std::uint64_t{1} << pe;  // The owner applies them.
  }
  cuda_layout_ = WorkspaceLayout::for_cuda(hosts_.neighbour_count(), roster.cuda_lanes());
  if (roster.should_recommend_mps()) recommend_mps(settings_, roster.gpu_sharers());
}

void Context::open_network(Rendezvous& rendezvous, WaitPace pace) {
  struct Greeting {
    std::uint64_t token;
    std::uint64_t has_rdma;
  };
  refuse_inherited_network();
  std::unique_ptr<Fabric> fabric =
      open_fabric({rendezvous.interface(), gpu_ != nullptr, settings_.log_level});
  Greeting greeting{0, fabric->has_rdma() ? 1U : 0U};
  check_errno(getrandom(&greeting.token, sizeof greeting.token, 0), "get random bytes");
  const std::string mine =
      std::string(reinterpret_cast<const char*>(&greeting), sizeof greeting) + fabric->address();

  std::uint64_t token = 0;
  bool all_have_rdma = true;
  std::vector<std::string> addresses;
  for (const Message& message : rendezvous.all_gather({mine, {}})) {
    message.bytes.copy(reinterpret_cast<char*>(&greeting), sizeof greeting);
    token ^= greeting.token;
    all_have_rdma &= greeting.has_rdma != 0;
    addresses.push_back(message.bytes.substr(sizeof greeting));
  }
  const Offloading offloading = settings_.offloading;
  network_ = std::make_unique<Network>(Network::Setup{
      .fabric = std::move(fabric),
      .addresses = std::move(addresses),
      .token = token,
      .offloads = offloading == Offloading::on || (offloading == Offloading::automatic && all_have_rdma),
      .monitor = health_->monitor(),
      .witness = *health_,
      .gpu = gpu_.get(),
      .find_in_heap = [this](HeapKind kind, Span span) { return find_allocated(kind, span); },
      .link_timeout = settings_.link_timeout,
      .may_spin = pace.spins != 0});
  health_->use(*network_);
  for (const HeapKind kind : heap_kinds()) {
    heap(kind).on_release = [this, kind](Span span) {
      network_->with_offload([&](Offload& offload) { offload.withdraw(kind, span); });
    };
  }
  if (gpu_ || settings_.cpu_uses_proxy)
    proxy_ = std::make_unique<Proxy>(*network_, *health_, *backend_, gpu_.get(), health_->monitor());
}

void Context::make_kernel_monitor() {
  const Monitor monitor{.status = &health_->status(),
                        .profile = nullptr,
                        .broken = 0,
                        .spins = 0,
                        .yield_us = health_->monitor()->yield_us,
                        .proxy = proxy_ ? proxy_->ring() : nullptr};
  monitor_ = static_cast<Monitor*>(keep(backend_->allocate(sizeof monitor)));
  backend_->copy(monitor_, &monitor, sizeof monitor);
}

void Context::start_watching() {
  health_->watch_peers();
  if (!network_) return;
  network_->start();
  watch_for_exit(shared_from_this());
}

}  // namespace symra::detail
