#include <netinet/in.h>
#include <unistd.h>

#include <cstring>

#include "fixture.hpp"

namespace symra::tests {
namespace {

std::uint64_t current_id() { return aclshmemx_instance_ctx_get()->id; }

/// PE 0's value, through the current instance.
template <class T>
T from_pe_0(T value) {
  T* block = zeros<T>(1, HOST_SIDE);
  *block = value;
  aclshmem_barrier_all();
  aclshmem_getmem(&value, block, sizeof value, 0);
  aclshmemx_free(block, HOST_SIDE);
  return value;
}

/// The sum of the current instance's PE numbers plus one each.
int count_members() {
  auto* sum = zeros<std::int32_t>(1);
  aclshmemx_putmem_signal(nullptr, nullptr, 0, sum, aclshmem_my_pe() + 1, ACLSHMEM_SIGNAL_ADD, 0);
  aclshmem_barrier_all();
  return aclshmem_int32_g(sum, 0);
}

int free_loopback_port() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t length = sizeof address;
  EXPECT_EQ(bind(probe, reinterpret_cast<sockaddr*>(&address), length), 0);
  getsockname(probe, reinterpret_cast<sockaddr*>(&address), &length);
  close(probe);
  return ntohs(address.sin_port);
}

TEST_F(AclShmem, ASubsetStartsFromAUniqueIdAndBecomesCurrent) {
  setenv("SHMEM_UID_SOCK_IFNAME", "lo:inet4", 1);
  aclshmemx_uniqueid_t uid = ACLSHMEM_UNIQUEID_INITIALIZER;
  ASSERT_EQ(aclshmemx_get_uniqueid(&uid), ACLSHMEM_SUCCESS);
  uid = from_pe_0(uid);
  if (me == 1) return;

  aclshmemx_init_attr_t attr;
  attr.instance_id = 5;
  ASSERT_EQ(aclshmemx_set_attr_uniqueid_args(me / 2, 2, kHeapBytes, &uid, &attr), ACLSHMEM_SUCCESS);
  ASSERT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_UNIQUEID, &attr), ACLSHMEM_SUCCESS) << logged;
  EXPECT_EQ(current_id(), 5U);
  EXPECT_EQ(count_members(), 3);
  EXPECT_EQ(aclshmem_team_n_pes(ACLSHMEM_TEAM_WORLD), ACLSHMEM_NOT_SUPPORTED);
  EXPECT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_UNIQUEID, &attr), ACLSHMEM_INNER_ERROR);
  EXPECT_EQ(aclshmemx_instance_ctx_set(6), ACLSHMEM_INNER_ERROR);
  EXPECT_TRUE(has_logged("instance 6 does not exist"));
  EXPECT_EQ(current_id(), 5U);

  EXPECT_EQ(aclshmemx_instance_ctx_set(0), ACLSHMEM_SUCCESS);
  EXPECT_EQ(aclshmem_n_pes(), 3);
  EXPECT_EQ(aclshmemx_finalize(5), ACLSHMEM_SUCCESS);
}

TEST_F(AclShmem, LaterInstancesTakeTheirPortFromTheRange) {
  const int port = from_pe_0(free_loopback_port());
  aclshmemx_init_attr_t attr = attributes(2);
  std::strcpy(attr.ip_port, "tcp://127.0.0.1:0");
  unsetenv("SHMEM_INSTANCE_PORT_RANGE");
  EXPECT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr), ACLSHMEM_INVALID_VALUE);
  EXPECT_TRUE(has_logged("SHMEM_INSTANCE_PORT_RANGE"));

  setenv("SHMEM_INSTANCE_PORT_RANGE", (std::to_string(port - 2) + ':' + std::to_string(port)).c_str(), 1);
  ASSERT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr), ACLSHMEM_SUCCESS) << logged;
  EXPECT_EQ(attr.ip_port, "tcp://127.0.0.1:" + std::to_string(port));
  EXPECT_EQ(count_members(), 6);

  attr = attributes(3);
  std::strcpy(attr.ip_port, "tcp://127.0.0.1:0");
  EXPECT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr), ACLSHMEM_INVALID_VALUE);
  EXPECT_TRUE(has_logged("no port for instance 3"));
  EXPECT_EQ(current_id(), 0U);

  // After any finalization the current instance is 0, and not the one before.
  attr = attributes(4);
  ASSERT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr), ACLSHMEM_SUCCESS);
  EXPECT_EQ(aclshmem_finalize(2), ACLSHMEM_SUCCESS);
  EXPECT_EQ(current_id(), 0U);
  EXPECT_EQ(aclshmemx_finalize(4), ACLSHMEM_SUCCESS);
}

TEST_F(AclRuntime, BadAttributesGiveACodeAndNoInstance) {
  const auto code_with = [&](auto change) {
    aclshmemx_init_attr_t attr = attributes();
    change(attr);
    return aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attr);
  };
  using Attr = aclshmemx_init_attr_t;
  EXPECT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, nullptr), ACLSHMEM_INVALID_PARAM);
  EXPECT_EQ(code_with([](Attr&) {}), ACLSHMEM_INVALID_PARAM);
  EXPECT_EQ(code_with([](Attr& attr) { attr.my_pe = 3; }), ACLSHMEM_INVALID_VALUE);
  EXPECT_EQ(code_with([](Attr& attr) { attr.local_mem_size = 0; }), ACLSHMEM_INVALID_VALUE);
  EXPECT_EQ(code_with([](Attr& attr) { std::strcpy(attr.ip_port, "localhost"); }), ACLSHMEM_INVALID_VALUE);
  EXPECT_EQ(code_with([](Attr& attr) { attr.option_attr.data_op_engine_type = ACLSHMEM_DATA_OP_UDMA; }),
            ACLSHMEM_NOT_SUPPORTED);

  setenv("SHMEM_UID_SOCK_IFNAME", "lo", 1);
  aclshmemx_uniqueid_t unshared;
  ASSERT_EQ(aclshmemx_get_uniqueid(&unshared), ACLSHMEM_SUCCESS);
  EXPECT_EQ(code_with([&](Attr& attr) {
              attr.my_pe = 0;
              attr.comm_args = &unshared;
              attr.option_attr.shm_init_timeout = 1;
            }),
            ACLSHMEM_TIMEOUT_ERROR);

  EXPECT_EQ(aclshmemx_init_status(), ACLSHMEM_STATUS_NOT_INITIALIZED);
  EXPECT_EQ(aclshmem_malloc(8), nullptr);
  EXPECT_EQ(aclshmem_finalize(), ACLSHMEM_NOT_INITED);
}

TEST_F(AclRuntime, TheLogLevelLetsTheCoreSpeak) {
  EXPECT_EQ(aclshmemx_set_log_level(4), ACLSHMEM_INVALID_VALUE);
  ASSERT_EQ(aclshmemx_set_log_level(1), ACLSHMEM_SUCCESS);
  aclshmemx_init_attr_t attr = attributes();
  ASSERT_EQ(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr), ACLSHMEM_SUCCESS);
  EXPECT_TRUE(has_logged("1 PE " + std::to_string(me) + " of 3 is ready"));
  EXPECT_EQ(aclshmemx_init_status(), ACLSHMEM_STATUS_IS_INITIALIZED);
  aclshmemx_set_log_level(3);
  EXPECT_EQ(aclshmem_finalize(), ACLSHMEM_SUCCESS);
}

TEST_F(AclRuntime, TlsSettingsAreChecked) {
  const auto set_tls = [](const std::string& info) {
    return aclshmemx_set_conf_store_tls(1, info.c_str(), info.size());
  };
  EXPECT_EQ(set_tls("tlsCaDirectory: /etc;"), ACLSHMEM_INVALID_PARAM);
  EXPECT_EQ(set_tls(" tlsCaPath: /no/such/folder ; tlsCaFile: a.pem,b.pem;\n"), ACLSHMEM_SUCCESS);
  aclshmemx_init_attr_t attr = attributes();
  EXPECT_LT(aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_MPI, &attr), 0);
  EXPECT_TRUE(has_logged("cannot read \"/no/such/folder/a.pem\""));
  EXPECT_EQ(set_tls(""), ACLSHMEM_SUCCESS);
}

}  // namespace
}  // namespace symra::tests
