#include <fstream>
#include <thread>

#include "hosts/hosts.hpp"
#include "hosts/meeting.hpp"

namespace symra::tests {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

std::string id_made_on(int host, const char* where) {
  std::string id;
  std::thread([&] {
    enter_host(host);
    id = make_unique_id(where);
  }).join();
  return id;
}

bool has_tcp_sockets() {
  std::ifstream counts("/proc/thread-self/net/sockstat");
  const std::string text(std::istreambuf_iterator<char>(counts), {});
  return text.find("TCP: inuse 0 ") == std::string::npos;
}

TEST(Assembly, HostsAreFoundAtEveryFormOfAddress) {
  for (const std::string& address :
       {std::string("tcp://10.7.0.2:5000"), std::string("tcp6://[fd07:0::2]:5000"),
        std::string(" TCP://Host1:5000/"), id_made_on(1, ""), id_made_on(1, "eth0:inet6"),
        id_made_on(1, "fd07::2"), id_made_on(1, "host1:5001")}) {
    SCOPED_TRACE(address);
    EXPECT_LE(address.size(), kMaxUniqueIdLength);
    Children children(6, address);
    start_on_hosts(children, {1, 0, 1, 2, 0, 1}, [](const Options& options) {
      const Meeting meeting = meet(options);
      EXPECT_THAT(meeting.hosts, ElementsAre(0, 1, 0, 3, 1, 0));
      EXPECT_EQ(meeting.interface, "eth0");
    });
  }
}

TEST(Assembly, AHostMayKnowItselfOnlyAsLoopback) {
  std::ofstream("/etc/hosts", std::ios::app) << "127.0.1.1 myself\n";
  Children children(2);
  start_on_hosts(children, {0, 1}, [](Options options) {
    options.job->address = options.job->pe == 0 ? "tcp://myself:5000" : "tcp://host0:5000";
    EXPECT_THAT(meet(options).hosts, ElementsAre(0, 1));
  });
}

TEST(Assembly, AJobThatIsKnownToBeOnOneHostOpensNoPort) {
  for (const std::string& address : {make_unique_id("lo"), std::string("tcp://localhost:5000")}) {
    Children children(2, address);
    start_on_hosts(children, {3, 3}, [](const Options& options) {
      if (options.job->pe == 1) {
        std::this_thread::sleep_for(200ms);
        EXPECT_FALSE(has_tcp_sockets());
      }
      EXPECT_EQ(meet(options).interface, "lo");
    });
  }
}

TEST(Assembly, InterfacesAreChosenAndChecked) {
  Children children(1);
  start_on_hosts(children, {0}, [](Options options) {
    options.interface = "eth0";
    EXPECT_EQ(meet(options).interface, "eth0");
    options.interface = "ib0";
    expect_error(ErrorCode::invalid_setting, {"\"ib0\"", "eth0, lo"}, [&] { meet(options); });
    expect_error(ErrorCode::invalid_argument, {"\"host1\" is not this host"},
                 [] { make_unique_id("host1"); });
    EXPECT_THAT(make_unique_id(), ::testing::HasSubstr("@10.7.0.1:"));
    setenv("SYMRA_INTERFACE", "lo", 1);
    EXPECT_THAT(make_unique_id(), ::testing::Not(::testing::HasSubstr("@")));
  });
}

TEST(Assembly, InstancesFollowEachOtherAndOverlap) {
  Children children(5, "tcp://host0:5000");
  start_on_hosts(children, {0, 0, 0, 1, 1}, [](const Options& job) {
    const std::vector<int> subsets[] = {{0, 1, 2, 3, 4}, {4, 1}, {3, 2, 4}, {3, 4}, {0, 1, 2, 3, 4}};
    std::vector<std::jthread> threads;
    for (const std::vector<int>& members : subsets) {
      if (std::ranges::count(members, job.job->pe) == 0) continue;
      threads.emplace_back(
          [options =
               Options{.job = job.job, .members = members, .name = std::to_string(&members - subsets)}] {
            for (int round = 0; round < 4; ++round) EXPECT_NO_THROW(meet(options));
          });
    }
  });
}

TEST(Assembly, SurvivorsMeetWithoutPeZerosHostIfTheAddressListsTheirs) {
  Children children(5, "tcp://10.7.0.99,host1,host2:5000");
  start_on_hosts(children, {0, 1, 2, 3, 2}, [](Options options) {
    if (options.job->pe == 0) return;
    // host3 finds host2 first, which later finds host1.
    if (options.job->pe == 1) std::this_thread::sleep_for(300ms);
    options.members = {3, 2, 1, 4};
    EXPECT_THAT(meet(options).hosts, ElementsAre(0, 1, 2, 1));
  });
}

TEST(Assembly, MembersThatCannotMeetAreToldWhy) {
  Children children(3, "tcp://host0:5000");
  start_on_hosts(children, {0, 1, 2}, [](Options options) {
    if (options.job->pe == 0) return;
    options.members = {1, 2};
    options.start_timeout = 1s;
    expect_error(ErrorCode::timeout, {"a host that the job's address names"}, [&] { meet(options); });
  });
}

TEST(Assembly, TorchrunMembersThatCannotMeetFailAtOnce) {
  Children children(1);
  start_on_hosts(children, {1}, [](const Options&) {
    for (const char* variable : {"RANK=2", "WORLD_SIZE=6", "LOCAL_RANK=0", "LOCAL_WORLD_SIZE=2",
                                 "MASTER_ADDR=host0", "MASTER_PORT=29500"}) {
      putenv(const_cast<char*>(variable));
    }
    expect_error(ErrorCode::unsupported, {"none is on MASTER_ADDR"}, [] { meet({.members = {2, 4}}); });
  });
}

TEST(Assembly, AnUnreachableAddressIsNamed) {
  Children children(2, "tcp://10.8.0.1:5000");
  start_on_hosts(children, {0, 1}, [](const Options& options) {
    expect_error(ErrorCode::rendezvous, {"10.8.0.1:5000 is unreachable"}, [&] { meet(options); });
  });
}

TEST(Assembly, ADuplicatePeOnAnotherHostFailsEveryone) {
  Children children(4, "tcp://host0:5000");
  for (const auto& [pe, host] : {std::pair{0, 0}, {1, 0}, {1, 1}}) {
    children.start(pe, [on = host](const Options& options) {
      enter_host(on);
      expect_error(ErrorCode::mismatch, {"two processes claim to be PE 1"}, [&] { meet(options); });
    });
  }
}

TEST(Assembly, ADeathIsNamedOnEveryHost) {
  for (const int victim : {0, 2}) {
    const SharedCounter starting;
    Children children(5, "tcp://host0:5000");  // PE 4 never comes, which holds start-up open.
    for (int pe = 0; pe < 4; ++pe) {
      children.start(pe, [&](const Options& options) {
        enter_host(std::min(pe, 2));
        starting.add();
        expect_error(ErrorCode::peer_lost, {"PE " + std::to_string(victim) + " ended during start-up"},
                     [&] { meet(options); });
      });
    }
    starting.await(4);
    std::this_thread::sleep_for(1s);
    children.kill(victim);
  }
}

}  // namespace
}  // namespace symra::tests
