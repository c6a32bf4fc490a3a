#include "bootstrap/rendezvous.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/module.hpp"
#include "bootstrap/assembly.hpp"
#include "bootstrap/interfaces.hpp"

namespace symra::detail {
using namespace bootstrap;

namespace {

/// Done on one host too, so that a mistake shows before the job is taken to a cluster.
void check_network_settings(const Settings& settings) {
  if (!settings.interface.empty() && settings.interface != kLoopbackInterface) address_on(settings.interface);
  if (protection_of(settings.tls) == Protection::certificates)
    module<TcpModule>().check_certificates(settings.tls);
}

/// Receives the pieces of the PEs that `wanted` marks, in any order.
void receive_pieces(Channel& channel, std::vector<bool> wanted, std::vector<Message>& all,
                    Patience& patience) {
  for (auto left = std::ranges::count(wanted, true); left > 0; --left) {
    std::vector<FileDescriptor> files;
    auto piece = channel.receive<frames::Piece>(patience, &files);
    if (!wanted[piece.pe])
      fail(ErrorCode::rendezvous, "PE {}'s part of start-up came from the wrong side", piece.pe);
    wanted[piece.pe] = false;
    all[piece.pe] = {std::move(piece.bytes), std::move(files)};
  }
}

void send_pieces(Channel& channel, const std::vector<bool>& wanted, const std::vector<Message>& all,
                 Patience& patience) {
  for (int pe = 0; pe < std::ssize(all); ++pe) {
    if (wanted[pe]) channel.send(frames::Piece{pe, all[pe].bytes}, patience, all[pe].files);
  }
}

}  // namespace

Rendezvous::Rendezvous(const Membership& membership, const Settings& settings)
    : membership_(membership),
      settings_(settings),
      patience_(membership.pe, settings),
      tree_(std::make_unique<Tree>()) {}

Rendezvous::~Rendezvous() = default;

void Rendezvous::run(const std::function<void()>& start_up) {
  Assembly assembly(membership_, settings_, patience_, *tree_);
  try {
    check_network_settings(settings_);
    frames::Assembled assembled{{0}, std::string(kLoopbackInterface)};
    if (membership_.size() > 1) assembled = assembly.run();
    hosts_ = std::move(assembled.hosts);
    const std::string& chosen = settings_.interface;  // perhaps with a family, as in "eth0:inet6"
    interface_ = chosen.empty() ? assembled.interface : chosen.substr(0, chosen.find(':'));
    start_up();
  } catch (const Error& error) {
    frames::Failure failure{error.code(), error.what()};
    if (dynamic_cast<const RelayedError*>(&error) == nullptr)
      failure.text += fmt::format(" (found by PE {})", membership_.pe);
    tree_->tell_all(failure);
    assembly.linger(failure);
    throw;
  }
}

std::vector<Message> Rendezvous::all_gather(Message mine) {
  if (mine.bytes.size() > kMaxMessageBytes || mine.files.size() > kMaxMessageFiles) {
    fail(ErrorCode::limit_exceeded,
         "a PE's part of start-up holds at most {} bytes and {} descriptors, not {} and {}", kMaxMessageBytes,
         kMaxMessageFiles, mine.bytes.size(), mine.files.size());
  }
  std::vector<Message> all(membership_.size());
  all[membership_.pe] = std::move(mine);
  const auto marks = [&](const std::vector<int>& pes, bool mark) {
    std::vector<bool> marked(all.size(), !mark);
    for (const int pe : pes) marked[pe] = mark;
    return marked;
  };

  std::vector<int> here_and_below{membership_.pe};
  for (auto& [channel, pes] : tree_->children) {
    receive_pieces(channel, marks(pes, true), all, patience_);
    here_and_below.insert(here_and_below.end(), pes.begin(), pes.end());
  }
  if (std::optional<Channel>& parent = tree_->parent) {
    send_pieces(*parent, marks(here_and_below, true), all, patience_);
    receive_pieces(*parent, marks(here_and_below, false), all, patience_);
    if (parent->is_local()) parent->send(frames::Receipt{}, patience_);
  }
  // Other hosts come first, since they have their own members to serve.
  for (const bool local : {false, true}) {
    for (auto& [channel, pes] : tree_->children) {
      if (channel.is_local() != local) continue;
      send_pieces(channel, marks(pes, false), all, patience_);
      // One member at a time: the system limits a user's descriptors in flight.
      if (local) channel.receive<frames::Receipt>(patience_);
    }
  }
  return all;
}

}  // namespace symra::detail
