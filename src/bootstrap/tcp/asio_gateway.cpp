#include <fcntl.h>
#include <fmt/core.h>
#include <sys/eventfd.h>

#include "bootstrap/tcp/bridge.hpp"

#include <asio/co_spawn.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <deque>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "base/fail.hpp"
#include "base/module.hpp"
#include "bootstrap/gateway.hpp"
#include "bootstrap/tcp/tls.hpp"

namespace symra::detail::bootstrap {
namespace {

using namespace std::chrono_literals;
using asio::use_awaitable;
using asio::ip::tcp;
using Kind = GatewayEvent::Kind;
using Shared = std::shared_ptr<TcpConnection>;

/// Callers that have yet to prove themselves. The oldest makes room, so silent strangers keep nobody out.
constexpr std::size_t kMaxUnproven = 64;
constexpr auto kLastFramesLimit = 3s;

bool is_tls_refusal(const std::system_error& error) {
  return error.code().category() == asio::error::get_ssl_category();
}

TlsContext tls_for(const GatewayPlan& plan) {
  if (plan.greeting.protection == Protection::certificates) return tls_with_certificates(plan.tls);
  return tls_with_secret(plan.secret);
}

class AsioGateway final : public Gateway {
 public:
  explicit AsioGateway(GatewayPlan plan) : plan_(std::move(plan)), tls_(tls_for(plan_).release()) {
    for (const std::string& address : plan_.own_addresses) spawn(accept(listen(address)));
    thread_ = std::thread([this] {
      const auto keep_running = asio::make_work_guard(io_);
      io_.run();
    });
  }

  ~AsioGateway() override {
    close_doors();
    on_thread([this] { busy_.reset(); });
    drained_.get_future().wait_for(kLastFramesLimit);
    io_.stop();
    thread_.join();
  }

  [[nodiscard]] int descriptor() const override { return bell_.get(); }

  std::vector<GatewayEvent> take_events() override {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    return std::exchange(events_, {});
  }

  void call() override {
    on_thread([this] {
      ++round_;
      for (const NamedHost& host : plan_.parents) spawn(call_until_answered(host, round_));
    });
  }

  void close_doors() override {
    on_thread([this] {
      ++round_;
      doors_are_open_ = false;
      for (tcp::acceptor& acceptor : acceptors_) acceptor.close();
      while (!unproven_.empty()) evict_oldest();
      take_events();
    });
  }

 private:
  /// Why one call was in vain.
  struct Attempt {
    enum class End : std::uint8_t { too_early, unreachable, wrong_program, refused };
    End end;
    std::string text;
  };

  [[nodiscard]] bool uses(Protection protection) const { return plan_.greeting.protection == protection; }

  void on_thread(std::function<void()> work) { asio::post(io_, std::move(work)); }

  /// A task that a connection's failure ends has nothing left to do.
  void spawn(Task<> task) {
    asio::co_spawn(io_, std::move(task), [this](const std::exception_ptr& thrown) {
      try {
        if (thrown) std::rethrow_exception(thrown);
      } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      } catch (const std::exception& error) {
        report(Kind::failure, error.what());
      }
    });
  }

  void report(Kind kind, std::string text, FileDescriptor socket = {}) {
    if (!doors_are_open_) return;
    const std::lock_guard lock(mutex_);
    events_.push_back({kind, std::move(text), std::move(socket)});
    eventfd_write(bell_.get(), 1);
  }

  void hand_over(Kind kind, const Shared& connection) {
    std::string own_address = connection->socket().local_endpoint().address().to_string();
    auto [near_end, far_end] = make_socket_pair();
    const auto bridge = std::make_shared<Bridge>(connection, std::move(near_end), busy_);
    spawn(Bridge::inward(bridge));
    spawn(Bridge::outward(bridge));
    report(kind, std::move(own_address), std::move(far_end));
  }

  Task<> pause(std::chrono::milliseconds time) {
    asio::steady_timer timer(io_, time);
    co_await timer.async_wait(use_awaitable);
  }

  tcp::acceptor& listen(const std::string& address) {
    try {
      const tcp::endpoint endpoint(asio::ip::make_address(address), plan_.port);
      tcp::acceptor& acceptor = acceptors_.emplace_back(io_, endpoint.protocol());
      close_on_exec(acceptor.native_handle());
      acceptor.set_option(tcp::acceptor::reuse_address(true));
      // Instances that start at the same time share the port. A caller tries until it reaches its own.
      const int yes = 1;
      setsockopt(acceptor.native_handle(), SOL_SOCKET, SO_REUSEPORT, &yes, sizeof yes);
      acceptor.bind(endpoint);
      acceptor.listen();
      acceptor.non_blocking(true);
      return acceptor;
    } catch (const std::system_error& error) {
      if (error.code() == asio::error::address_in_use) {
        fail(ErrorCode::rendezvous, "port {} at {} is taken by another program; choose another in SYMRA_JOB",
             plan_.port, address);
      }
      fail(ErrorCode::rendezvous, "cannot listen on port {} at {}: {}", plan_.port, address,
           error.code().message());
    }
  }

  Task<> accept(tcp::acceptor& acceptor) {
    while (doors_are_open_) {
      co_await acceptor.async_wait(tcp::acceptor::wait_read, use_awaitable);
      asio::error_code error;
      tcp::socket socket = acceptor.accept(error);
      if (error) {  // The caller has left again, or descriptors are short.
        co_await pause(1ms);
        continue;
      }
      close_on_exec(socket.native_handle());
      std::erase_if(unproven_, [](const auto& caller) { return caller.expired(); });
      if (unproven_.size() == kMaxUnproven) evict_oldest();
      const auto connection = std::make_shared<TcpConnection>(std::move(socket), tls_);
      unproven_.push_back(connection);
      spawn(answer(connection));
    }
  }

  void evict_oldest() {
    if (const Shared oldest = unproven_.front().lock()) oldest->shut(SHUT_RDWR);
    unproven_.pop_front();
  }

  Task<> answer(Shared connection) {
    const std::string caller = connection->socket().remote_endpoint().address().to_string();
    connection->tune();
    const std::string bytes = co_await connection->read(Greeting::kBytes);
    const std::optional<Greeting> greeting = decode_greeting(bytes);
    if (!greeting) co_return;
    co_await connection->write(encode_greeting(plan_.greeting));
    if (greeting->label != plan_.greeting.label) co_return;
    const std::string problem = co_await secure(*connection, *greeting, asio::ssl::stream_base::server);
    if (problem.empty()) {
      std::erase_if(unproven_, [&](const auto& other) { return other.lock() == connection; });
      hand_over(Kind::caller, connection);
    } else {
      report(Kind::turned_away, fmt::format("a caller from {} was turned away: {}", caller, problem));
    }
  }

  /// Returns why the two sides do not trust each other, or nothing if they do.
  Task<std::string> secure(TcpConnection& connection, Greeting theirs,
                           asio::ssl::stream_base::handshake_type side) {
    if (!uses(theirs.protection)) {
      co_return fmt::format("it uses {}, and this PE {}", describe(theirs.protection),
                            describe(plan_.greeting.protection));
    }
    std::string problem;
    try {
      if (!uses(Protection::none)) co_await connection.start_tls(side);
    } catch (const std::system_error& error) {
      if (!is_tls_refusal(error)) throw;
      if (uses(Protection::secret)) {
        problem = "it has another key; " + plan_.secret_advice;
      } else if (const std::string objection = connection.objection(); !objection.empty()) {
        problem = "its certificate is not accepted: " + objection;
      } else {
        problem = "it does not accept this PE's certificate: " + error.code().message();
      }
    }
    co_return problem;
  }

  Task<> call_until_answered(const NamedHost& host, int round) {
    const bool needed = plan_.needs_first_parent && &host == &plan_.parents.front();
    for (auto interval = 1ms; round == round_; interval = std::min(interval * 3 / 2 + 1ms, 100ms)) {
      // Some of a host's addresses may lead nowhere from here.
      Attempt best{Attempt::End::unreachable, {}};
      for (const std::string& address : host.addresses) {
        Attempt attempt = co_await call_once(host, address, round);
        if (attempt.end != Attempt::End::unreachable || best.text.empty()) best = std::move(attempt);
        if (round != round_) co_return;
        if (best.end == Attempt::End::refused) break;
      }
      if (best.end == Attempt::End::refused || (needed && best.end != Attempt::End::too_early)) {
        report(Kind::failure, best.text);
        co_return;
      }
      if (!plan_.needs_first_parent) {
        best.text +=
            "; members on several hosts can meet only if one is on a host that the job's address names";
      }
      report(Kind::obstacle, best.text);
      co_await pause(interval);
    }
  }

  Task<Attempt> call_once(const NamedHost& host, const std::string& address, int round) {
    using enum Attempt::End;
    const auto connection = std::make_shared<TcpConnection>(tcp::socket(io_), tls_);
    Attempt attempt{unreachable, {}};
    try {
      const tcp::endpoint endpoint(asio::ip::make_address(address), plan_.port);
      connection->socket().open(endpoint.protocol());
      close_on_exec(connection->socket().native_handle());
      connection->tune();
      co_await connection->socket().async_connect(endpoint, use_awaitable);

      // From here on, the other side may be stopped or busy, which is no reason to give up.
      attempt = {too_early, fmt::format("{} takes calls but does not answer them", host.name)};
      report(Kind::obstacle, attempt.text);
      co_await connection->write(encode_greeting(plan_.greeting));
      const std::string bytes = co_await connection->read(Greeting::kBytes);
      const std::optional<Greeting> greeting = decode_greeting(bytes);
      if (!greeting) {
        attempt = {wrong_program,
                   fmt::format("{} is taken by another program, or another version of Symra", host.name)};
      } else if (greeting->label != plan_.greeting.label) {
        attempt.text = fmt::format("only other instances listen at {}", host.name);
      } else if (const std::string problem =
                     co_await secure(*connection, *greeting, asio::ssl::stream_base::client);
                 !problem.empty()) {
        attempt = {refused, fmt::format("cannot join the host at {}: {}", host.name, problem)};
      } else if (round == round_) {
        ++round_;
        hand_over(Kind::parent, connection);
      }
    } catch (const std::system_error& error) {
      if (error.code() == asio::error::connection_refused || error.code() == asio::error::connection_reset) {
        attempt = {too_early, fmt::format("nobody listens at {}", host.name)};
      } else if (attempt.end == unreachable) {
        attempt.text = fmt::format("{} is unreachable: {}", host.name, error.code().message());
      }
    }
    co_return attempt;
  }

  static void close_on_exec(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

  const GatewayPlan plan_;
  asio::ssl::context tls_;
  FileDescriptor bell_{check_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an event descriptor")};
  std::mutex mutex_;
  std::vector<GatewayEvent> events_;
  std::promise<void> drained_;
  /// Each bridge holds a copy.
  std::shared_ptr<void> busy_{nullptr, [this](void*) { drained_.set_value(); }};

  // Only the thread touches these.
  asio::io_context io_{1};
  std::list<tcp::acceptor> acceptors_;
  std::deque<std::weak_ptr<TcpConnection>> unproven_;
  int round_ = 0;  ///< Calls of earlier rounds end.
  bool doors_are_open_ = true;
  std::thread thread_;
};

std::unique_ptr<Gateway> open_gateway(GatewayPlan plan) {
  try {
    return std::make_unique<AsioGateway>(std::move(plan));
  } catch (const std::system_error& error) {
    fail(ErrorCode::system, "cannot prepare for other hosts: {}", error.what());
  }
}

}  // namespace

SYMRA_MODULE(TcpModule){open_gateway, [](const Tls& tls) { tls_with_certificates(tls); }};

}  // namespace symra::detail::bootstrap
