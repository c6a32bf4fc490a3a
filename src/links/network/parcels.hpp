// The messages of collectives. On one channel, the parcels from one PE meet the receives for it in order.
#pragma once

#include <vector>

#include "links/network/courier.hpp"
#include "symra/kernel/detail/monitor.hpp"

namespace symra::detail {

/// Takes a part of a parcel from where it has arrived, on whichever thread polls.
using Consumer = FunctionRef<void(Span part, const std::byte* payload)>;

/// Host memory that goes to a PE, or comes from one.
struct Parcel {
  int pe;
  std::byte* data;
  std::size_t bytes;
  Digest call;
  const Consumer* consumer = nullptr;  ///< If set, a receive has no `data`.
  std::uint32_t missing = 0;           ///< How many records of a receive have yet to come.
};

/// All calls need the courier's lock.
class ParcelPost {
 public:
  ParcelPost(Courier& courier, Monitor* monitor)
      : courier_(courier), monitor_(monitor), senders_(monitor->status->pe_count) {}

  /// The data may be lent.
  void write(std::uint64_t channel, const Parcel& parcel);
  /// `parcel` is filled, and must stay where it is, until nothing of it is missing or forget() is called.
  void expect(std::uint64_t channel, Parcel& parcel);
  void on_record(int pe, const Record& record, ByteView payload);
  /// Drops all receives, and all that arrives from now on.
  void forget();

 private:
  struct Expected {
    std::uint64_t channel;
    Parcel* parcel;
    Span part;
  };
  struct Unexpected {
    std::uint64_t channel;
    Digest call;
    std::vector<std::byte> payload;
  };
  struct Sender {
    std::vector<Expected> expected;
    std::vector<Unexpected> unexpected;
  };

  void fill(const Expected& receive, Digest call, ByteView payload) const;

  Courier& courier_;
  Monitor* monitor_;
  std::vector<Sender> senders_;
  bool forgotten_ = false;
};

}  // namespace symra::detail
