#include "aclshmem/session.hpp"

#include "aclshmem/logging.hpp"
#include "symra/aclshmem.hpp"

namespace symra::aclshmem {
namespace {

aclshmem_error_code_t to_code(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return ACLSHMEM_INVALID_PARAM;
    case ErrorCode::invalid_setting:
    case ErrorCode::limit_exceeded:
    case ErrorCode::mismatch: return ACLSHMEM_INVALID_VALUE;
    case ErrorCode::out_of_memory: return ACLSHMEM_MALLOC_FAILED;
    case ErrorCode::unsupported: return ACLSHMEM_NOT_SUPPORTED;
    case ErrorCode::ended: return ACLSHMEM_NOT_INITED;
    case ErrorCode::timeout: return ACLSHMEM_TIMEOUT_ERROR;
    case ErrorCode::rendezvous: return ACLSHMEM_BOOTSTRAP_ERROR;
    case ErrorCode::system: return ACLSHMEM_SMEM_ERROR;
    case ErrorCode::peer_lost:
    case ErrorCode::aborted: break;
  }
  return ACLSHMEM_INNER_ERROR;
}

}  // namespace

Current current;

Session::Session(std::uint64_t id, const Options& options, std::size_t heap_size, unsigned engine_mask)
    : context{id},
      instance(options),
      teams(instance.world()),
      heaps(instance, heap_size),
      exit_watch(instance),
      engines(engine_mask) {}

std::map<std::uint64_t, std::unique_ptr<Session>>& sessions() {
  static auto* all =
      new std::map<std::uint64_t, std::unique_ptr<Session>>;  // Exit handlers may still use it.
  return *all;
}

void make_current(std::uint64_t id) {
  const auto found = sessions().find(id);
  current = {id, found != sessions().end() ? found->second.get() : nullptr, {}};
  if (current.session != nullptr && Call::instance().device() == Device::cpu &&
      (session().engines & ACLSHMEM_DATA_OP_MTE) != 0)
    current.heap = Call::instance().view().heap;
}

void publish_heap() {
  if (current.heap.local != nullptr)
    detail::store_relaxed(&current.heap.extent, Call::instance().view().heap.extent);
}

Session& session_of(std::uint64_t id) {
  const auto found = sessions().find(id);
  if (found == sessions().end()) fail(ErrorCode::ended, "instance {} is not initialized", id);
  return *found->second;
}

std::optional<Link> Call::link_to(int pe) {
  const unsigned engines = session().engines;
  if ((engines & ACLSHMEM_DATA_OP_MTE) != 0 || !instance().reaches(pe, Link::mapped)) return std::nullopt;
  return (engines & ACLSHMEM_DATA_OP_SDMA) != 0 ? Link::copy : Link::network;
}

int report_error(const std::exception& error, const char* name) {
  shmem::obey_exit(error);
  log_error(shmem::describe_error(error, name, current.session != nullptr ? Call::instance().pe() : -1));
  return to_code(shmem::code_of(error));
}

// These calls return no code, and a wait that came back from a failed instance would look satisfied.
void Call::report(const std::exception& error) const {
  report_error(error, name);
  try {
    if (current.session != nullptr) instance().check();
  } catch (const Error&) {
    shmem::fail_job(&instance());
  }
}

const Instance& instance(std::uint64_t instance_id) { return session_of(instance_id).instance; }

const Team& team(int handle, std::uint64_t instance_id) { return session_of(instance_id).teams[handle]; }

}  // namespace symra::aclshmem
