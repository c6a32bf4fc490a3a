#include "bootstrap/assembly.hpp"

#include <poll.h>

#include <algorithm>
#include <thread>

#include "base/fail.hpp"
#include "base/module.hpp"
#include "bootstrap/interfaces.hpp"
#include "bootstrap/launchers.hpp"

namespace symra::detail::bootstrap {
namespace {

constexpr std::string_view kOtherSecret = "another job is at this address: the secrets differ";

std::vector<int> lowest_on_each_host(const std::vector<int>& leaders) {
  std::vector<int> hosts;
  hosts.reserve(leaders.size());
  for (const int leader : leaders) {
    hosts.push_back(static_cast<int>(std::ranges::find(leaders, leader) - leaders.begin()));
  }
  return hosts;
}

}  // namespace

void Tree::tell_all(const frames::Failure& failure) const {
  if (parent) parent->offer(failure);
  for (const Child& child : children) child.channel.offer(failure);
}

Assembly::Assembly(const Membership& membership, const Settings& settings, Patience& patience, Tree& tree)
    : membership_(membership),
      settings_(settings),
      patience_(patience),
      tree_(tree),
      leaders_(membership.size(), -1) {
  leaders_[membership.pe] = membership.pe;
}

frames::Assembled Assembly::run() {
  address_ = find_address(membership_, settings_, patience_);
  label_ = hash_name(address_.global_name + "/" + membership_.name);
  return lead_or_follow() ? lead() : tree_.parent->receive<frames::Assembled>(patience_);
}

/// True if this PE leads its host, false once the leader has admitted it.
bool Assembly::lead_or_follow() {
  const std::string name = address_.socket_name(fmt::format("{:x}", label_));
  for (std::chrono::microseconds pause(20); !(listener_ = listen_at(name));) {
    if (FileDescriptor socket = connect_to(name)) call_parent(std::move(socket), true);
    while (tree_.parent) {
      tree_.parent->await_input();
      hear_parent();
      if (is_attached()) return false;
      patience_.check({});
    }
    patience_.check({});
    std::this_thread::sleep_for(pause);
    pause = std::min<std::chrono::microseconds>(pause * 2, std::chrono::milliseconds(10));
  }
  return true;
}

void Assembly::call_parent(FileDescriptor socket, bool is_local) {
  tree_.parent.emplace(std::move(socket), is_local, membership_.size());
  tree_.parent->offer(
      frames::Hello{membership_.pe, membership_.size(), protection_of(settings_.tls), password(is_local)});
}

void Assembly::hear_parent() {
  Channel& parent = *tree_.parent;
  std::optional<Frame> frame = parent.try_receive();
  if (parent.has_hung_up()) {
    // It was finishing an earlier instance of the same name, or is not ready to judge this PE's secret.
    if (!parent.is_local()) tree_.gateway->call();
    tree_.parent.reset();
  } else if (frame && is_attached()) {
    assembled_ = Channel::expect<frames::Assembled>(std::move(*frame));
  } else if (frame) {
    parent.identify(Channel::expect<frames::Welcome>(std::move(*frame)).pe);
    for (const Tree::Child& child : tree_.children) {
      for (const int pe : child.pes) parent.send(frames::Joined{pe, leaders_[pe]}, patience_);
    }
  }
}

frames::Assembled Assembly::lead() {
  const Seconds began = patience_.waited();
  while (!assembled_) {
    // Members that come at once, all on this host, need no network.
    if (patience_.waited() - began >= kPollInterval) open_gateway();
    await_news();
    hear_gateway();
    hear_callers();
    for (Tree::Child& child : tree_.children) {
      // Only another host's leader has more to say, but anybody may have failed.
      while (auto frame = child.channel.try_receive()) {
        record(child, Channel::expect<frames::Joined>(std::move(*frame)));
      }
    }
    if (tree_.parent) hear_parent();
    if (!is_attached() && absent_members().empty()) {
      tree_.parent.reset();
      assembled_ = {lowest_on_each_host(leaders_), {}};
    }
  }
  // Closed before any member can go on to its next instance, which may have the same name.
  listener_ = {};
  callers_.clear();
  if (tree_.gateway) tree_.gateway->close_doors();

  const bool one_host = std::ranges::max(assembled_->hosts) == 0;
  assembled_->interface = one_host ? std::string(kLoopbackInterface) : interface_of(own_address_);
  for (Tree::Child& child : tree_.children) child.channel.send(*assembled_, patience_);
  return *assembled_;
}

void Assembly::await_news() {
  std::vector<pollfd> watched{{listener_.get(), POLLIN, 0}};
  const auto watch = [&](const auto& source) { watched.push_back({source.descriptor(), POLLIN, 0}); };
  if (tree_.gateway) watch(*tree_.gateway);
  if (tree_.parent) watch(*tree_.parent);
  for (const Tree::Child& child : tree_.children) watch(child.channel);
  for (const Channel& caller : callers_) watch(caller);
  const bool idle = poll(watched.data(), watched.size(), kPollInterval.count()) == 0;
  // Looking for exit notices costs a socket for each absent PE.
  if (idle) check_exit_notices();
  if (is_attached()) {
    patience_.check_deferring();
  } else {
    patience_.check(absent_members());
  }
}

void Assembly::check_exit_notices() const {
  for (const int pe : absent_members()) {
    if (connect_to(address_.exit_notice(membership_.job_pes[pe]))) {
      fail(ErrorCode::peer_lost, "PE {} ended during start-up", pe);
    }
  }
}

void Assembly::open_gateway() {
  if (address_.hosts.empty() || std::exchange(has_tried_gateway_, true)) return;
  tree_.gateway = module<TcpModule>().open_gateway(plan_gateway(address_, label_, membership_, settings_));
  tree_.gateway->call();
}

void Assembly::hear_gateway() {
  if (!tree_.gateway) return;
  for (GatewayEvent& event : tree_.gateway->take_events()) {
    if (event.socket && own_address_.empty()) own_address_ = event.text;
    switch (event.kind) {
      using enum GatewayEvent::Kind;
      case caller: callers_.emplace_back(std::move(event.socket), false, membership_.size()); break;
      case parent:
        patience_.note_obstacle({});
        call_parent(std::move(event.socket), false);
        break;
      case turned_away:
        if (std::exchange(last_turned_away_, event.text) != event.text) patience_.warn(event.text);
        [[fallthrough]];
      case obstacle: patience_.note_obstacle(event.text); break;
      case failure: throw Error(ErrorCode::rendezvous, event.text);
    }
  }
}

void Assembly::accept_callers() {
  while (FileDescriptor socket = accept_from(listener_)) {
    callers_.emplace_back(std::move(socket), true, membership_.size());
  }
}

void Assembly::hear_callers() {
  accept_callers();
  for (Channel& waiting : callers_) {
    const std::optional<Frame> frame = waiting.try_receive();
    if (!frame) continue;
    Channel caller = std::move(waiting);
    const auto* hello = std::get_if<frames::Hello>(&*frame);
    if (hello != nullptr && vet(caller, *hello)) admit(std::move(caller), *hello);
  }
  std::erase_if(callers_, [](const Channel& caller) { return caller.has_hung_up(); });
}

/// Whether the caller belongs to this job. Of two secrets on one host, PE 0's is the job's, so a leader that
/// has not heard from PE 0 refuses nobody for good.
bool Assembly::vet(const Channel& caller, const frames::Hello& hello) {
  if (hello.password == password(caller.is_local())) return true;
  if (leaders_[0] >= 0 || is_attached() || !caller.is_local()) {
    caller.offer(frames::Failure{ErrorCode::rendezvous, std::string(kOtherSecret)});
  } else if (hello.pe == 0) {
    listener_ = {};  // at once, so that PE 0 can take over
    fail(ErrorCode::rendezvous, "{}", kOtherSecret);
  }
  return false;
}

void Assembly::admit(Channel caller, const frames::Hello& hello) {
  const int leader = caller.is_local() ? membership_.pe : hello.pe;
  caller.identify(hello.pe);
  Tree::Child& child = tree_.children.emplace_back(Tree::Child{std::move(caller), {}});
  if (hello.pe_count != membership_.size()) {
    const auto [low, high] =
        std::minmax({std::pair(hello.pe, hello.pe_count), {membership_.pe, membership_.size()}});
    fail(ErrorCode::mismatch, "PEs disagree on the PE count: PE {} has {}, PE {} has {}", low.first,
         low.second, high.first, high.second);
  }
  if (const Protection own = protection_of(settings_.tls); hello.protection != own) {
    fail(ErrorCode::mismatch, "PEs disagree on TLS: PE {} uses {}, PE {} uses {}", membership_.pe,
         describe(own), hello.pe, describe(hello.protection));
  }
  record(child, {hello.pe, leader});
  child.channel.send(frames::Welcome{membership_.pe}, patience_);
}

void Assembly::record(Tree::Child& child, const frames::Joined& joined) {
  if (leaders_[joined.pe] >= 0) fail_duplicate(joined.pe);
  leaders_[joined.pe] = joined.leader;
  child.pes.push_back(joined.pe);
  if (is_attached()) tree_.parent->send(joined, patience_);
}

void Assembly::linger(const frames::Failure& failure) {
  const Seconds deadline = patience_.waited() + kLingerAfterFailure;
  for (auto absent = std::ssize(absent_members());
       listener_ && absent > 0 && patience_.waited() < deadline;) {
    try {
      open_gateway();
      hear_gateway();
      accept_callers();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
    if (tree_.parent && !is_attached()) std::exchange(tree_.parent, {})->offer(failure);
    std::erase_if(callers_, [](const Channel& caller) { return caller.has_hung_up(); });
    for (const Channel& caller : callers_) caller.offer(failure);
    absent -= std::ssize(callers_);
    callers_.clear();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::string Assembly::password(bool is_local) const {
  return is_local ? address_.secret : std::to_string(label_);
}

std::vector<int> Assembly::absent_members() const {
  std::vector<int> absent;
  for (int pe = 0; pe < membership_.size(); ++pe) {
    if (leaders_[pe] < 0) absent.push_back(pe);
  }
  return absent;
}

}  // namespace symra::detail::bootstrap
