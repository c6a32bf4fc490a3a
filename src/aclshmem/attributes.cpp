#include "aclshmem/attributes.hpp"

#include <algorithm>
#include <cstring>

#include "aclshmem/device.hpp"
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

/// An instance other than 0 takes its port from a range.
void assign_port(aclshmemx_init_attr_t& attr) {
  constexpr const char* kVariable = "SHMEM_INSTANCE_PORT_RANGE";
  const auto parse_port = detail::parse_natural<std::uint16_t>;
  const std::string address = text_of(attr.ip_port);
  const std::size_t colon = address.rfind(':');
  if (parse_port(address.substr(colon + 1)) != 0)
    fail(ErrorCode::invalid_setting, "the port in \"{}\" must be 0, since the instance's id is not", address);
  const std::string_view range = detail::variable(kVariable);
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

}  // namespace

unsigned engines_of(const aclshmemx_init_attr_t& attr) {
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

Options options_of(int flag, aclshmemx_init_attr_t& attr) {
  constexpr std::uint64_t kLargestHeap = std::uint64_t{1} << 44;
  if (attr.local_mem_size == 0 || attr.local_mem_size > kLargestHeap)
    fail(ErrorCode::invalid_setting, "local_mem_size is {}, and not from 1 to 2^44 bytes",
         attr.local_mem_size);
  const std::uint32_t patience = attr.option_attr.shm_init_timeout;

  Options options;
  options.job = find_job(flag, attr);
  options.name = fmt::format("aclshmem {}", attr.instance_id);
  options.gpu = current_device().gpu();
  options.start_timeout = Seconds(patience != 0 ? std::min(patience, 1'000'000'000U) : DEFAULT_TIMEOUT);
  options.heap_limit = Heaps::limit_for(attr.local_mem_size);
  options.tls = requested_tls();
  const bool only_network = detail::to_lower(detail::variable("SYMRA_LINKS")) == "network";
  if ((engines_of(attr) & ACLSHMEM_DATA_OP_ROCE) != 0 && !only_network) options.links = LinkPolicy::all;
  return options;
}

SYMRA_BEGIN_C_API

int aclshmemx_get_uniqueid(aclshmemx_uniqueid_t* uid) {
  return code_from(__func__, [&] {
    std::string_view where = detail::variable("SHMEM_UID_SESSION_ID");
    if (where.empty()) where = detail::variable("SHMEM_UID_SOCK_IFNAME");
    required(uid, "uid") = {kUniqueIdVersion, 0, 0, {}};
    make_unique_id(std::string(where)).copy(uid->internal, kMaxUniqueIdLength);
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

SYMRA_END_C_API

}  // namespace symra::aclshmem
