#include "links/network/proxy.hpp"

#include <algorithm>

#include "backend/crossing.hpp"
#include "base/posix.hpp"
#include "base/thread.hpp"

namespace symra::detail {
namespace {

Access with_cargo(ProxySlot& slot) {
  Access access = slot.access;
  access.local_on_host = true;
  if (access.name == Operation::get) {
    access.target = slot.cargo;
    access.bytes = packed_target(access.bytes);
  } else {
    access.source = slot.cargo;
    access.bytes = packed_source(access.bytes);
  }
  return access;
}

}  // namespace

Proxy::Proxy(Network& network, Witness& witness, Backend& backend, Gpu* gpu, Monitor* monitor)
    : network_(network),
      witness_(witness),
      backend_(backend),
      monitor_(monitor),
      ring_(allocate_shared_with(gpu, sizeof(ProxyRing))) {
  for (std::uint64_t ticket = 0; ticket < ProxyRing::kSlots; ++ticket)
    ring()->slots[ticket].turn = 3 * ticket;
  thread_ = start_thread(&Proxy::serve, this);
}

Proxy::~Proxy() {
  stopping_ = true;
  thread_.join();
}

void Proxy::serve() {
  become_service_thread("symra-proxy");
  for (std::uint64_t ticket = 0;; ++ticket) {
    ProxySlot& slot = ring()->slots[ticket % ProxyRing::kSlots];
    // A GPU cannot wake a thread, so the proxy waits as everyone does: the longer it has, the less it looks.
    for (const std::uint64_t idle_since = host_clock_ns(); load_acquire(&slot.turn) != (3 * ticket) + 1;) {
      if (stopping_) return;
      const std::uint64_t idle_ns = host_clock_ns() - idle_since;
      network_.is_serving() ? network_.tend(idle_ns) : give_way(idle_ns, 0);
    }
    std::uint64_t result = 0;
    fail_instance_on_error([&] { result = answer(slot); });
    slot.result = result;
    slot.failed = load_acquire(&monitor_->status->failure) != 0;
    if (slot.failed) network_.halt();
    store_release(&slot.turn, (3 * ticket) + 2);
  }
}

std::uint64_t Proxy::answer(ProxySlot& slot) {
  switch (slot.request) {
    case ProxySlot::Request::access: return network_.perform(slot.access, Completion::blocking);
    case ProxySlot::Request::cargo: return network_.perform(with_cargo(slot), Completion::blocking);
    case ProxySlot::Request::begin_collective: return address_of(&begin(slot));
    case ProxySlot::Request::collect: break;
  }
  // There is no job if it could not begin, and then the instance has failed.
  return slot.result == 0 || collect(*reinterpret_cast<Job*>(slot.result), slot) ? 1 : 0;
}

Proxy::Job& Proxy::begin(const ProxySlot& slot) {
  const auto idle = std::ranges::find(jobs_, false, &Job::in_use);
  Job& job = idle != jobs_.end() ? *idle : jobs_.emplace_back();
  const ProxiedCollective& collective = job.collective = slot.collective;
  job.in_use = true;
  job.started_ns = host_clock_ns();
  job.receive_counts.assign(std::begin(slot.receive_counts), std::end(slot.receive_counts));
  job.send_counts.assign(std::begin(slot.send_counts), std::end(slot.send_counts));
  if (collective.carries_input) job.input.assign(slot.cargo, slot.cargo + collective.input_bytes);
  job.worker.submit([this, &job] { fail_instance_on_error([&] { run(job); }); });
  return job;
}

void Proxy::run(Job& job) {
  const ProxiedCollective& collective = job.collective;
  Call call = collective.call;
  const bool fetches_input = !collective.carries_input && !collective.crossing->is_staged(call.input);
  const bool returns_output = !collective.carries_output && !collective.crossing->is_staged(call.output);
  if (fetches_input) {
    job.input.resize(larger(job.input.size(), collective.input_bytes));
    backend_.copy(job.input.data(), call.input, collective.input_bytes);
  }
  if (fetches_input || collective.carries_input) call.input = job.input.data();
  if (returns_output || collective.carries_output) {
    job.output.resize(larger(job.output.size(), collective.output_bytes));
    call.output = job.output.data();
  }
  if (call.receive_counts != nullptr) call.receive_counts = job.receive_counts.data();
  if (call.send_counts != nullptr) call.send_counts = job.send_counts.data();
  if (collective.crossing->run(call, collective.digest, collective.lane) && returns_output)
    backend_.copy(collective.call.output, job.output.data(), collective.output_bytes);
}

void Proxy::fail_instance_on_error(FunctionRef<void()> step) {
  try {
    step();
  } catch (const Error& error) {
    witness_.fail(error);
  } catch (const std::bad_alloc&) {
    witness_.fail({ErrorCode::out_of_memory, "there is no host memory for a collective's way between hosts"});
  }
}

bool Proxy::collect(Job& job, ProxySlot& slot) {
  constexpr std::size_t kMostKeptBytes = 64 << 20;
  if (!job.worker.done(job.worker.submitted())) {
    give_way(host_clock_ns() - job.started_ns, 2000);
    return false;
  }
  if (job.collective.carries_output)
    std::copy_n(job.output.begin(), smaller(job.collective.output_bytes, job.output.size()), slot.cargo);
  if (job.input.size() + job.output.size() > kMostKeptBytes) {
    job.input = std::vector<std::byte>();
    job.output = std::vector<std::byte>();
  }
  job.in_use = false;
  return true;
}

}  // namespace symra::detail
