// Making, choosing and ending instances.
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "aclshmem/attributes.hpp"
#include "aclshmem/logging.hpp"
#include "aclshmem/profile.hpp"
#include "aclshmem/session.hpp"
#include "base/text.hpp"

namespace symra::aclshmem {
namespace {

/// A forked child must not act as its parent's PE, as its exit handlers would.
void forget_parents_sessions() {
  static auto* inherited =
      new std::vector<std::unique_ptr<Session>>;  // Their threads are not in this process.
  for (auto& [id, live] : sessions()) inherited->push_back(std::move(live));
  sessions().clear();
  make_current(0);
}

void prepare_process() {
  pthread_atfork(nullptr, nullptr, forget_parents_sessions);
  for (const auto& [own, of_ucx] :
       {std::pair{"HCCL_RDMA_TC", "UCX_IB_TRAFFIC_CLASS"}, {"HCCL_RDMA_SL", "UCX_IB_SL"}}) {
    if (const std::string value(detail::variable(own)); !value.empty()) setenv(of_ucx, value.c_str(), 0);
  }
}

std::unique_ptr<Session> open_session(int flag, aclshmemx_init_attr_t& attr) {
  static std::once_flag prepared;
  std::call_once(prepared, prepare_process);
  configure_log();
  const unsigned engines = engines_of(attr);
  const Options options = options_of(flag, attr);
  const bool is_profiled = profiled_pe() == options.job->pe;
  auto opened = std::make_unique<Session>(attr.instance_id, options, attr.local_mem_size, engines);
  if (is_profiled) opened->instance.profiler().start();
  return opened;
}

int end_session(const char* name, std::uint64_t id) {
  if (shmem::is_exiting()) return ACLSHMEM_SUCCESS;
  const int code = code_from(name, [&] { session_of(id).instance.barrier(); });
  if (sessions().erase(id) != 0) make_current(0);
  return code;
}

/// For the codes that no error of the C++ API leads to.
int refuse_id(const char* name, std::uint64_t id, const char* why) {
  log_error(fmt::format("{}: instance {} {}", name, id, why));
  return ACLSHMEM_INNER_ERROR;
}

}  // namespace

SYMRA_BEGIN_C_API

int aclshmemx_init_attr(int flag, aclshmemx_init_attr_t* attr) {
  if (attr != nullptr && sessions().contains(attr->instance_id))
    return refuse_id(__func__, attr->instance_id, "is initialized already");
  const int code = code_from(__func__, [&] {
    std::unique_ptr<Session> opened = open_session(flag, required(attr, "attr"));
    sessions()[attr->instance_id] = std::move(opened);
  });
  make_current(code == ACLSHMEM_SUCCESS ? attr->instance_id : 0);
  return code;
}

int aclshmemx_init_status() {
  return current.session != nullptr ? ACLSHMEM_STATUS_IS_INITIALIZED : ACLSHMEM_STATUS_NOT_INITIALIZED;
}

int aclshmem_finalize() { return end_session(__func__, current.id); }
int aclshmemx_finalize(uint64_t instance_id) { return end_session(__func__, instance_id); }

void aclshmem_global_exit(int status) {
  std::vector<const Instance*> instances;
  for (const auto& [id, live] : sessions()) instances.push_back(&live->instance);
  shmem::exit_job(instances, status);
}

void aclshmem_info_get_version(int* major, int* minor) {
  code_from(__func__, [&] {
    required(major, "major") = ACLSHMEM_MAJOR_VERSION;
    required(minor, "minor") = ACLSHMEM_MINOR_VERSION;
  });
}

void aclshmem_info_get_name(char* name) {
  code_from(__func__,
            [&] { std::ranges::copy("ACLSHMEM on Symra " SYMRA_VERSION, &required(name, "name")); });
}

int aclshmem_my_pe() { return current.session != nullptr ? Call::instance().pe() : -1; }
int aclshmem_n_pes() { return current.session != nullptr ? Call::instance().pe_count() : -1; }

int aclshmemx_instance_ctx_set(uint64_t instance_id) {
  if (instance_id != 0 && !sessions().contains(instance_id))
    return refuse_id(__func__, instance_id, "does not exist");
  make_current(instance_id);
  return ACLSHMEM_SUCCESS;
}

aclshmem_instance_ctx* aclshmemx_instance_ctx_get() {
  static aclshmem_instance_ctx before_initialization{0};
  return current.session != nullptr ? &current.session->context : &before_initialization;
}

int aclshmemx_set_mte_config(uint64_t /*offset*/, uint32_t /*ub_size*/, uint32_t /*sync_id*/) {
  return ACLSHMEM_SUCCESS;
}
int aclshmemx_set_sdma_config(uint64_t /*offset*/, uint32_t /*ub_size*/, uint32_t /*sync_id*/) {
  return ACLSHMEM_SUCCESS;
}
int aclshmemx_set_rdma_config(uint64_t /*offset*/, uint32_t /*ub_size*/, uint32_t /*sync_id*/) {
  return ACLSHMEM_SUCCESS;
}
int aclshmemx_set_udma_config(uint64_t /*offset*/, uint32_t /*ub_size*/, uint32_t /*sync_id*/) {
  return ACLSHMEM_SUCCESS;
}
uint64_t util_get_ffts_config() { return 0; }

SYMRA_END_C_API

}  // namespace symra::aclshmem
