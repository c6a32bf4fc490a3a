#include "perf/transfer.hpp"

#include <span>
#include <utility>

#include "perf/pattern.hpp"
#include "symra/instance.hpp"

namespace symra::perf {
namespace {

class TransferWorkload : public Workload {
 public:
  TransferWorkload(const Instance& instance, const Case& what, Transfer transfer)
      : instance_(instance),
        transfer_(std::move(transfer)),
        pattern_(what.type, what.op, instance.pe_count()),
        element_(size_of(what.type)),
        in_place_(what.in_place),
        output_buffer_(allocate(what.buffers == Buffers::symmetric || transfer_.remote_output)),
        input_buffer_(in_place_ ? Buffer<std::byte>()
                                : allocate(what.buffers == Buffers::symmetric || transfer_.remote_input)),
        output_(output_buffer_.data() + (in_place_ ? transfer_.in_place_output * element_ : 0)),
        input_(in_place_ ? output_buffer_.data() + (transfer_.in_place_input * element_)
                         : input_buffer_.data()),
        mirror_(instance.device() == Device::cpu ? 0 : output_buffer_.size()) {}

  [[nodiscard]] std::size_t bytes() const override { return transfer_.moved * element_; }
  [[nodiscard]] bool repeatable() const override { return !in_place_; }

  void prepare(std::uint64_t round) override {
    if (transfer_.reset) transfer_.reset();
    const std::span<std::byte> host(mirror_.empty() ? input_ : mirror_.data(),
                                    transfer_.input_count * element_);
    pattern_.write(host, instance_.pe(), 0, round);
    if (!mirror_.empty()) instance_.copy(input_, host.data(), host.size());
  }

  void run(std::size_t calls, OnStream on) override {
    if (transfer_.timed_round) {
      own_times_ = transfer_.timed_round(output_, input_);
      return;
    }
    for (std::size_t number = 1; number <= calls; ++number) transfer_.call(output_, input_, number, on);
  }

  [[nodiscard]] std::optional<RoundTimes> own_times() const override { return own_times_; }

  void check(std::uint64_t round) override {
    if (transfer_.parts.empty()) return;
    if (!mirror_.empty()) instance_.copy(mirror_.data(), output_, output_buffer_.end() - output_);
    const std::byte* host = mirror_.empty() ? output_ : mirror_.data();
    for (const Transfer::Part& part : transfer_.parts) {
      for (std::size_t row = 0; row < part.rows; ++row) {
        const std::size_t skip = row * part.pitch;
        pattern_.check({host + ((part.offset + skip) * element_), part.count * element_}, part.source_pe,
                       part.source_offset + skip, round);
      }
    }
  }

 private:
  [[nodiscard]] Buffer<std::byte> allocate(bool symmetric) const {
    const std::size_t size = transfer_.capacity * element_;
    return symmetric ? instance_.allocate<std::byte>(size) : instance_.allocate_local<std::byte>(size);
  }

  const Instance& instance_;
  Transfer transfer_;
  Pattern pattern_;
  std::size_t element_;
  bool in_place_;
  Buffer<std::byte> output_buffer_;
  Buffer<std::byte> input_buffer_;
  std::byte* output_;
  std::byte* input_;
  std::vector<std::byte> mirror_;  ///< Stands in for memory that the host cannot touch.
  std::optional<RoundTimes> own_times_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Instance& instance, const Case& what, Transfer transfer) {
  return std::make_unique<TransferWorkload>(instance, what, std::move(transfer));
}

}  // namespace symra::perf
