#include "bootstrap/channel.hpp"

#include <poll.h>

#include "base/fail.hpp"

namespace symra::detail::bootstrap {
namespace {

void await_socket(const FileDescriptor& socket, short events) {
  pollfd entry{socket.get(), events, 0};
  poll(&entry, 1, kPollInterval.count());
}

}  // namespace

void fail_duplicate(int pe) { fail(ErrorCode::mismatch, "two processes claim to be PE {}", pe); }

void Channel::offer(const Frame& frame) const {
  if (socket_) try_send(socket_, encode_frame(frame), {});
}

void Channel::send(const Frame& frame, Patience& patience, std::span<const FileDescriptor> files) {
  const std::string bytes = encode_frame(frame);
  Delivery delivery{};
  while ((delivery = try_send(socket_, bytes, files.first(is_local_ ? files.size() : 0))) ==
         Delivery::would_block) {
    await_socket(socket_, POLLOUT);
    patience.check({pe_});
  }
  // Reading on ends in the other side's own account of why it left, or in the bare fact.
  while (delivery == Delivery::closed) {
    if (const Frame last = await_frame(patience, nullptr); std::holds_alternative<frames::Failure>(last))
      reject(last);
  }
}

std::optional<Frame> Channel::try_receive(std::vector<FileDescriptor>* files) {
  Message message;
  const Delivery delivery = detail::try_receive(socket_, message);
  if (delivery == Delivery::would_block) return std::nullopt;
  if (std::optional<Frame> frame = decode_frame(message.bytes, pe_count_)) {
    if (files != nullptr) *files = std::move(message.files);
    return frame;
  }
  socket_ = {};
  if (!is_identified()) return std::nullopt;
  if (delivery == Delivery::done) fail(ErrorCode::rendezvous, "PE {} sent a malformed message", pe_);
  fail(ErrorCode::peer_lost, "PE {} ended during start-up{}", pe_,
       is_local_ ? "" : ", or its host was cut off");
}

void Channel::await_input() const { await_socket(socket_, POLLIN); }

Frame Channel::await_frame(Patience& patience, std::vector<FileDescriptor>* files) {
  for (;;) {
    if (std::optional<Frame> frame = try_receive(files)) return std::move(*frame);
    await_input();
    patience.check_deferring();
  }
}

void Channel::reject(const Frame& frame) {
  if (const auto* failure = std::get_if<frames::Failure>(&frame))
    throw RelayedError(failure->code, failure->text);
  // News of an arrival can cross the news that all have arrived.
  if (const auto* joined = std::get_if<frames::Joined>(&frame)) fail_duplicate(joined->pe);
  fail(ErrorCode::rendezvous, "a PE sent a message out of turn");
}

}  // namespace symra::detail::bootstrap
