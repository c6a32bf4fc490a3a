// The network link between real hosts: where it listens, and what ends a job.
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <fstream>
#include <sstream>

#include "hosts/hosts.hpp"

namespace symra::tests {
namespace {

const std::vector three_and_two{0, 0, 0, 1, 1};
constexpr const char* kLinkJob = "tcp://host0:29600";

/// This host's listening IPv4 sockets.
std::vector<sockaddr_in> list_listeners() {
  std::ifstream table("/proc/thread-self/net/tcp");
  std::vector<sockaddr_in> listeners;
  for (std::string line; std::getline(table, line);) {
    std::ranges::replace(line, ':', ' ');
    unsigned address = 0;
    std::uint16_t port = 0;
    unsigned state = 0;
    std::string skipped;
    std::istringstream(line) >> std::hex >> skipped >> address >> port >> skipped >> skipped >> state;
    if (state == TCP_LISTEN) listeners.push_back({AF_INET, htons(port), {address}, {}});
  }
  return listeners;
}

TEST(Link, ListensOnOneInterfaceAndIgnoresStrangers) {
  Children children(2, kLinkJob);
  start_on_hosts(children, {0, 1}, [](const Options& options) {
    const Instance instance(options);
    const std::vector<sockaddr_in> listeners = list_listeners();
    ASSERT_FALSE(listeners.empty());
    for (const sockaddr_in& listener : listeners) {
      EXPECT_EQ(inet_ntoa(listener.sin_addr), "10.7.0." + std::to_string(instance.pe() + 1));
      for (const std::string& junk : {std::string(), std::string(3, 'x'), std::string(5000, '\xff')}) {
        const int stranger = socket(AF_INET, SOCK_STREAM, 0);  // It stays open until the process ends.
        if (connect(stranger, reinterpret_cast<const sockaddr*>(&listener), sizeof listener) == 0)
          send(stranger, junk.data(), junk.size(), MSG_NOSIGNAL);
      }
    }
    for (int round = 0; round < 100; ++round) EXPECT_EQ(sum_over(instance.world(), round), 2 * round);
  });
}

/// UCX 1.13 fails an assertion of its own if a peer is lost while their connection is half made.
void finish_connecting(const Instance& instance, const int* word, int pe) {
  (void)instance.get_value(word, pe);
}

TEST(Link, AKilledPeIsNamedOnEveryHost) {
  for (const std::vector<int>& hosts : {three_and_two, std::vector{0, 0, 0, 0, 1}}) {
    const SharedCounter ready;
    Children children(5, kLinkJob);
    start_on_hosts(children, hosts, [&](const Options& options) {
      const Instance instance(options);
      const auto word = instance.allocate<int>(1);
      if (instance.pe() == 4) finish_connecting(instance, word, 0);  // the one that it watches
      ready.add();
      // No one has a reason to talk to the victim.
      expect_error(ErrorCode::peer_lost, {"PE 4 died"}, [&] { instance.wait_until(word, Compare::ne, 0); });
      EXPECT_EQ(instance.dead_pes(), std::vector{4});
    });
    ready.await(5);
    children.kill(4);
  }
}

void set_link_of_host_1(const std::string& state) {
  EXPECT_EQ(std::system(("ip link set host1 " + state).c_str()), 0);  // NOLINT(bugprone-command-processor)
}

TEST(Link, ACutIsNamedOnBothSides) {
  const SharedCounter looping;
  {
    Children children(5, kLinkJob);
    start_on_hosts(children, three_and_two, [&](const Options& options) {
      setenv("SYMRA_LINK_TIMEOUT", "2", 1);
      const Instance instance(options);
      std::vector<float> values(1'000'000);
      const auto word = instance.allocate<int>(1);
      for (int pe = 0; pe < instance.pe_count(); ++pe) finish_connecting(instance, word, pe);
      looping.add();
      expect_error(ErrorCode::peer_lost, {"stopped answering", "link is down", "allreduce"}, [&] {
        while (true) instance.world().allreduce(values, values, values.size());
      });
      for (const int dead : instance.dead_pes()) EXPECT_NE(three_and_two[dead], three_and_two[instance.pe()]);
    });
    looping.await(5);
    set_link_of_host_1("down");
  }
  set_link_of_host_1("up");
}

}  // namespace
}  // namespace symra::tests
