// Making, choosing and ending instances.
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "aclshmem/device.hpp"
#include "aclshmem/logging.hpp"
#include "aclshmem/profile.hpp"
#include "aclshmem/session.hpp"
#include "aclshmem/tls.hpp"
#include "base/text.hpp"

namespace symra::aclshmem {
namespace {

constexpr std::int32_t kUniqueIdVersion = 1;
static_assert(kMaxUniqueIdLength < sizeof aclshmemx_uniqueid_t::internal);

template <std::size_t kBytes>
std::string text_of(const char (&field)[kBytes]) {
  return {field, strnlen(field, kBytes)};
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  const auto port = detail::parse_quantity<std::uint16_t>(text);
  return port && port->unit.empty() ? std::optional(port->number) : std::nullopt;
}

/// An instance other than 0 takes its port from a range.
void assign_port(aclshmemx_init_attr_t& attr) {
  constexpr const char* kVariable = "SHMEM_INSTANCE_PORT_RANGE";
  const std::string address = text_of(attr.ip_port);
  const std::size_t colon = address.rfind(':');
  if (parse_port(address.substr(colon + 1)) != 0)
    fail(ErrorCode::invalid_setting, "the port in \"{}\" must be 0, since the instance's id is not", address);
  const std::string range = shmem::read_variable(kVariable).value_or("");
  const std::size_t middle = range.find(':');
  const auto first = parse_port(range.substr(0, middle));
  const auto last = middle != std::string::npos ? parse_port(range.substr(middle + 1)) : std::nullopt;
  if (!first || !last || *first > *last)
    fail(ErrorCode::invalid_setting, "{} is \"{}\", and not a range of ports such as 20000:20100", kVariable,
         range);
  if (attr.instance_id > static_cast<std::uint64_t>(*last - *first))
    fail(ErrorCode::invalid_setting, "{} is {}, which has no port for instance {}", kVariable, range,
         attr.instance_id);
  const std::string assigned = fmt::format("{}:{}", address.substr(0, colon), *first + attr.instance_id);
  if (assigned.size() >= sizeof attr.ip_port)
    fail(ErrorCode::invalid_setting, "\"{}\" does not fit in ip_port", assigned);
  std::memcpy(attr.ip_port, assigned.c_str(), assigned.size() + 1);
}

Job job_from_launcher(const aclshmemx_init_attr_t& attr) {
  Job job = current_job();
  if (attr.n_pes != 0 && (attr.n_pes != job.pe_count || attr.my_pe != job.pe)) {
    fail(ErrorCode::rendezvous,
         "the attributes say PE {} of {}, but the launcher, which must speak PMIx, says {} of {}", attr.my_pe,
         attr.n_pes, job.pe, job.pe_count);
  }
  return job;
}

Job find_job(int flag, aclshmemx_init_attr_t& attr) {
  if (flag == ACLSHMEMX_INIT_WITH_MPI) return job_from_launcher(attr);
  if (flag != ACLSHMEMX_INIT_WITH_DEFAULT && flag != ACLSHMEMX_INIT_WITH_UNIQUEID)
    fail(ErrorCode::invalid_argument, "{} is not one of the ACLSHMEMX_INIT_WITH_ flags", flag);
  if (attr.my_pe < 0 || attr.my_pe >= attr.n_pes)
    fail(ErrorCode::invalid_setting, "PE {} is out of range for {} PEs", attr.my_pe, attr.n_pes);
  if (flag == ACLSHMEMX_INIT_WITH_DEFAULT && attr.ip_port[0] != '\0') {
    if (attr.instance_id != 0) assign_port(attr);
    return {attr.my_pe, attr.n_pes, text_of(attr.ip_port)};
  }
  const auto* uid = static_cast<const aclshmemx_uniqueid_t*>(attr.comm_args);
  if (uid == nullptr || uid->version != kUniqueIdVersion)
    fail(ErrorCode::invalid_argument,
         "there is no ip_port to use, and comm_args is not an id from aclshmemx_get_uniqueid");
  return {attr.my_pe, attr.n_pes, text_of(uid->internal)};
}

unsigned checked_engines(const aclshmemx_init_attr_t& attr) {
  const auto given = std::bit_cast<unsigned>(attr.option_attr.data_op_engine_type);
  const unsigned engines = given != 0 ? given : unsigned{ACLSHMEM_DATA_OP_MTE};
  if (engines >= 2 * ACLSHMEM_DATA_OP_UDMA)
    fail(ErrorCode::invalid_setting, "{} is not a mask of engines", engines);
  if ((engines & ACLSHMEM_DATA_OP_UDMA) != 0)
    fail(ErrorCode::unsupported, "no link stands for the UDMA engine");
  if (attr.instance_id != 0 && engines != ACLSHMEM_DATA_OP_MTE)
    fail(ErrorCode::unsupported, "only instance 0 can use engines other than MTE");
  return engines;
}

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
    if (const auto value = shmem::read_variable(own)) setenv(of_ucx, value->c_str(), 0);
  }
}

std::unique_ptr<Session> open_session(int flag, aclshmemx_init_attr_t& attr) {
  static std::once_flag prepared;
  std::call_once(prepared, prepare_process);
  constexpr std::uint64_t kLargestHeap = std::uint64_t{1} << 44;
  configure_log();
  if (attr.local_mem_size == 0 || attr.local_mem_size > kLargestHeap)
    fail(ErrorCode::invalid_setting, "local_mem_size is {}, and not from 1 to 2^44 bytes",
         attr.local_mem_size);
  const unsigned engines = checked_engines(attr);
  const std::uint32_t patience = attr.option_attr.shm_init_timeout;

  Options options;
  options.job = find_job(flag, attr);
  options.name = fmt::format("aclshmem {}", attr.instance_id);
  options.gpu = current_device().gpu();
  options.start_timeout = Seconds(patience != 0 ? std::min(patience, 1'000'000'000U) : DEFAULT_TIMEOUT);
  options.heap_limit = Heaps::limit_for(attr.local_mem_size);
  options.tls = requested_tls();
  const bool only_network = detail::to_lower(shmem::read_variable("SYMRA_LINKS").value_or("")) == "network";
  if ((engines & ACLSHMEM_DATA_OP_ROCE) != 0 && !only_network) options.links = LinkPolicy::all;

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

int aclshmemx_get_uniqueid(aclshmemx_uniqueid_t* uid) {
  return code_from(__func__, [&] {
    std::optional<std::string> where = shmem::read_variable("SHMEM_UID_SESSION_ID");
    if (!where) where = shmem::read_variable("SHMEM_UID_SOCK_IFNAME");
    required(uid, "uid") = {kUniqueIdVersion, 0, 0, {}};
    make_unique_id(where.value_or("")).copy(uid->internal, kMaxUniqueIdLength);
  });
}

int aclshmemx_set_attr_uniqueid_args(int my_pe, int n_pes, int64_t local_mem_size, aclshmemx_uniqueid_t* uid,
                                     aclshmemx_init_attr_t* attr) {
  return code_from(__func__, [&] {
    required(attr, "attr").comm_args = &required(uid, "uid");
    if (my_pe < 0 || my_pe >= n_pes || local_mem_size <= 0)
      fail(ErrorCode::invalid_setting, "there can be no PE {} of {} with {} bytes of heap", my_pe, n_pes,
           local_mem_size);
    attr->my_pe = uid->my_pe = my_pe;
    attr->n_pes = uid->n_pes = n_pes;
    attr->local_mem_size = local_mem_size;
  });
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
