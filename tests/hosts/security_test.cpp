#include <arpa/inet.h>
#include <sys/socket.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "base/posix.hpp"
#include "bootstrap/tcp/tls.hpp"
#include "hosts/hosts.hpp"
#include "hosts/meeting.hpp"

namespace symra::tests {
namespace {

constexpr const char* kAddress = "tcp://host0:5000";

/// A socket that listens at kAddress or is connected to it. Empty if that failed.
detail::FileDescriptor socket_at_address(bool listens) {
  const sockaddr_in address{AF_INET, htons(5000), {inet_addr("10.7.0.1")}, {}};
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  detail::FileDescriptor result(socket(AF_INET, SOCK_STREAM, 0));
  const int yes = 1;
  setsockopt(result.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  const bool done = listens ? bind(result.get(), generic, sizeof address) == 0 && listen(result.get(), 8) == 0
                            : connect(result.get(), generic, sizeof address) == 0;
  return done ? std::move(result) : detail::FileDescriptor();
}

using Preparation = std::function<void(Options&)>;

/// PE 0 waits on host0. A PE 1 that `wrong` prepares is refused, and then a right one still gets in.
void expect_refusal(const Preparation& right, const Preparation& wrong,
                    std::initializer_list<std::string> parts) {
  const SharedCounter refused;
  Children children(2, kAddress);
  children.start(1, [&](Options options) {
    enter_host(2);
    wrong(options);
    expect_error(ErrorCode::rendezvous, parts, [&] { meet(options); });
    refused.add();
  });
  start_on_hosts(children, {0, 1}, [&](Options options) {
    if (options.job->pe == 1) refused.await(1);
    right(options);
    meet(options);
  });
}

Preparation with_variable(const char* name, const char* value) {
  return [=](Options&) { setenv(name, value, 1); };
}

TEST(Key, AWrongOneIsRefused) {
  expect_refusal(with_variable("SYMRA_SECRET", "right"), with_variable("SYMRA_SECRET", "wrong"),
                 {"host0:5000", "another key", "SYMRA_SECRET"});
}

TEST(Key, ByDefaultIsInAPrivateFileOfTheUsers) {
  expect_refusal(with_variable("HOME", "/run/ours"), with_variable("HOME", "/run/theirs"),
                 {"another key", "copy /run/theirs/.config/symra/secret"});
  using std::filesystem::perms;
  const std::string file = "/run/ours/.config/symra/secret";
  EXPECT_EQ(std::filesystem::status(file).permissions(), perms::owner_read | perms::owner_write);

  std::ofstream(file) << "\xEF\xBB\xBF"
                         "as typed\r\n";
  {
    Children children(2, kAddress);
    start_on_hosts(children, {0, 1}, [](const Options& options) {
      options.job->pe == 0 ? setenv("HOME", "/run/ours", 1) : setenv("SYMRA_SECRET", "as typed", 1);
      meet(options);
    });
  }
  std::filesystem::permissions(file, perms::group_read, std::filesystem::perm_options::add);
  Children children(2, kAddress);
  children.start(0, [&](const Options& options) {
    enter_host(0);
    setenv("HOME", "/run/ours", 1);
    expect_error(ErrorCode::invalid_setting, {file, "0600"}, [&] { meet(options); });
  });
}

TEST(Tls, IsOffOnlyIfBothSidesSaySo) {
  const Preparation off = with_variable("SYMRA_TLS", "off");
  const Preparation on = [](Options&) {};
  expect_refusal(on, off, {"it uses TLS with the job's secret, and this PE no TLS"});
  expect_refusal(off, on, {"it uses no TLS"});
}

TEST(Port, ATakenOneIsNamedOnBothSides) {
  const SharedCounter steps;
  Children children(2, kAddress);
  start_on_hosts(children, {0, 1}, [&](const Options& options) {
    const auto join = [&] { meet(options); };
    if (options.job->pe == 1) {
      expect_error(ErrorCode::rendezvous, {"host0:5000 is taken by another program"}, join);
      steps.add();
      return;
    }
    const detail::FileDescriptor other_program = socket_at_address(true);
    ASSERT_TRUE(other_program);
    expect_error(ErrorCode::rendezvous, {"port 5000 at 10.7.0.1 is taken"}, join);
    const detail::FileDescriptor caller(accept(other_program.get(), nullptr, nullptr));
    const std::string_view answer = "HTTP/1.1 400 Bad Request\r\n\r\n";
    send(caller.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
    steps.await(1);
  });
}

TEST(Strangers, NeitherJoinNorHoldUpTheJob) {
  Children children(2, kAddress);
  start_on_hosts(children, {0, 1}, [](const Options& options) {
    std::vector<detail::FileDescriptor> strangers;
    const std::string sayings[] = {"", "S", std::string(5000, '\xff'), "SYMRA/1\n" + std::string(5000, '\0')};
    // They are more than the gateway keeps, and stay until the job has started.
    while (options.job->pe == 1 && strangers.size() < 300) {
      if (detail::FileDescriptor stranger = socket_at_address(false)) {
        const std::string& saying = sayings[strangers.size() % std::size(sayings)];
        send(stranger.get(), saying.data(), saying.size(), MSG_NOSIGNAL);
        strangers.push_back(std::move(stranger));
      } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    }
    EXPECT_THAT(meet(options).hosts, ::testing::ElementsAre(0, 1));
  });
}

class Certificates : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    std::filesystem::create_directory("/run/certificates");
    std::filesystem::current_path("/run/certificates");
    // NOLINTNEXTLINE(bugprone-command-processor)
    ASSERT_EQ(std::system(SYMRA_HOSTS_DIR "/make_certificates.sh 2>log || { cat log; false; }"), 0);
  }

  static Tls files_of(const std::string& name) {
    return {.ca = "ca.pem",
            .certificate = name + ".pem",
            .key = name + ".key",
            .revocation_list = "revocations.pem"};
  }

  static Preparation showing(const std::string& name) {
    return [=](Options& options) { options.tls = files_of(name); };
  }

  static std::string contents(const char* file) {
    std::ifstream stream(file);
    return {std::istreambuf_iterator<char>(stream), {}};
  }
};

TEST_F(Certificates, ComeFromFilesOrMemoryAndNeedNoCommonSecret) {
  Children children(2, kAddress);
  start_on_hosts(children, {0, 1}, [](Options options) {
    setenv("SYMRA_TLS_CA", "ca.pem", 1);
    setenv("SYMRA_TLS_CERTIFICATE", "good.pem", 1);
    setenv("SYMRA_TLS_KEY", "good.key", 1);
    setenv("XDG_CONFIG_HOME", "/dev/null", 1);
    if (options.job->pe == 1) {
      options.tls = {.ca = contents("other_ca.pem") + contents("ca.pem"),
                     .key = contents("locked.key"),
                     .passphrase = "sesame"};
    }
    meet(options);
  });
}

TEST_F(Certificates, ACallersMustBeInOrder) {
  expect_refusal(showing("good"), showing("revoked"), {"does not accept this PE's certificate", "revoked"});
  expect_refusal(showing("good"), showing("foreign"),
                 {"does not accept this PE's certificate", "unknown ca"});
}

TEST_F(Certificates, AListenersMustBeInOrder) {
  const SharedCounter refused;
  Children children(2, kAddress);
  start_on_hosts(children, {0, 1}, [&](Options options) {
    options.tls = files_of(options.job->pe == 0 ? "revoked" : "good");
    expect_error(ErrorCode::rendezvous, {"its certificate is not accepted", "revoked"},
                 [&] { meet(options); });
    refused.add();
  });
  refused.await(1);
  children.kill(0);
}

/// Whether both ends finish. If so, it is TLS 1.3 with a fresh key exchange.
bool shake_hands(const detail::bootstrap::TlsContext& client, const detail::bootstrap::TlsContext& server) {
  using End = std::unique_ptr<SSL, decltype(&SSL_free)>;
  const End ends[] = {{SSL_new(client.get()), SSL_free}, {SSL_new(server.get()), SSL_free}};
  BIO* pipes[2];
  BIO_new_bio_pair(&pipes[0], 0, &pipes[1], 0);
  for (const int side : {0, 1}) SSL_set_bio(ends[side].get(), pipes[side], pipes[side]);
  bool finished = false;
  for (int flight = 0; flight < 4; ++flight) {
    const bool connected = SSL_connect(ends[0].get()) == 1;
    finished = SSL_accept(ends[1].get()) == 1 && connected;
  }
  if (!finished) return false;
  EXPECT_EQ(SSL_version(ends[0].get()), TLS1_3_VERSION);
  EVP_PKEY* ephemeral = nullptr;
  EXPECT_EQ(SSL_get_peer_tmp_key(ends[0].get(), static_cast<void*>(&ephemeral)), 1);
  EVP_PKEY_free(ephemeral);
  return true;
}

TEST_F(Certificates, AreNoSubstituteForTheKeyNorItForThem) {
  const std::string secret = "sesame";
  const auto keyed = detail::bootstrap::tls_with_secret(secret);
  const auto certified = detail::bootstrap::tls_with_certificates(files_of("good"));
  EXPECT_TRUE(shake_hands(keyed, keyed));
  EXPECT_TRUE(shake_hands(certified, certified));

  const auto trusting = detail::bootstrap::tls_with_certificates(files_of("good"));
  const detail::bootstrap::TlsContext anonymous(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX_set_verify(trusting.get(), SSL_VERIFY_NONE, nullptr);
  EXPECT_FALSE(shake_hands(keyed, trusting));
  EXPECT_FALSE(shake_hands(trusting, keyed));
  EXPECT_FALSE(shake_hands(anonymous, keyed));
  EXPECT_FALSE(shake_hands(anonymous, certified));
}

TEST_F(Certificates, MistakesAreNamedEvenOnOneHost) {
  const auto expect_mistake = [](std::string Tls::* field, const std::string& value,
                                 std::initializer_list<std::string> parts) {
    Tls tls = files_of("good");
    tls.*field = value;
    expect_error(ErrorCode::invalid_setting, parts, [&] { meet({.tls = tls}); });
  };
  expect_mistake(&Tls::certificate, "expired.pem", {"expired.pem has expired"});
  expect_mistake(&Tls::certificate, "good.key", {"certificate good.key is not in PEM form"});
  expect_mistake(&Tls::ca, "", {"the CA is missing"});
  expect_mistake(&Tls::ca, "nowhere.pem", {"nowhere.pem cannot be read", "No such file"});
  expect_mistake(&Tls::key, "revoked.key", {"does not belong to the certificate"});
  expect_mistake(&Tls::key, contents("locked.key"), {"the TLS key is not a PEM key, or its passphrase"});
  expect_mistake(&Tls::revocation_list, "ca.pem", {"revocation list ca.pem is not in PEM form"});
}

}  // namespace
}  // namespace symra::tests
