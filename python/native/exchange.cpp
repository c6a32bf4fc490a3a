// PyTorch's collectives on lists of tensors: all_gather, all_to_all, gather and scatter.
#include <algorithm>

#include "bindings.hpp"

namespace symra::python {
namespace {

/// Sends inputs[r] to rank r and receives outputs[r] from it. None stands for an empty part.
class Exchange : Call {
 public:
  Exchange(const TeamHandle& handle, const char* name, const nb::list& outputs, const nb::list& inputs)
      : Call(*handle.session, name), team_(handle.team), own_(team_.rank()), size_(team_.size()) {
    take(outputs_, outputs, Use::write, "output");
    take(inputs_, inputs, Use::read, "input");
    require_size(outputs_[own_], inputs_[own_].size(), "output from this rank");
    for (int to = 0; to < size_; ++to) {
      if (is_overwritten(to)) inputs_[to] = Array::copied(inputs[to], Use::read, name, "input");
    }
  }

  void run() {
    queue([&](OnStream on) {
      if (on.stream == nullptr && is_short()) {
        move_packed();
      } else {
        move_in_rounds(on);
      }
      const Array& target = outputs_[own_];
      const std::byte* source = inputs_[own_].data();
      if (target.data() == source) return;
      on.stream != nullptr ? on.stream->copy(target.data(), source, target.bytes())
                           : instance().copy(target.data(), source, target.bytes());
    });
    for (Array& output : outputs_) output.write_back();
  }

 private:
  void take(std::vector<Array>& arrays, const nb::list& objects, Use use, const char* role) {
    if (std::cmp_not_equal(objects.size(), size_))
      refuse("{} tensors were given for a group of {}", objects.size(), size_);
    arrays.reserve(size_);
    for (const nb::handle object : objects) {
      if (object.is_none()) {
        arrays.emplace_back();
        continue;
      }
      const Array& array = arrays.emplace_back(local(object, use, role));
      if (sample_ == nullptr) sample_ = &array;
      require_same_type(*sample_, array);
      type_ = data_type_of(array.type()).value_or(DataType::u8);
    }
  }

  /// Whether the input for rank `to` could be written before it has been read. The own output is written
  /// last.
  [[nodiscard]] bool is_overwritten(int to) const {
    for (int from = 0; from < size_; ++from) {
      const bool harmless = from == own_ && (to != own_ || outputs_[own_].data() == inputs_[own_].data());
      if (!harmless && outputs_[from].overlaps(inputs_[to])) return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t units(const Array& array) const { return array.bytes() / size_of(type_); }

  /// Whether copying costs less than the rounds that it saves. A rank knows only its own parts, so all ask.
  [[nodiscard]] bool is_short() const {
    constexpr std::size_t kLongestPackedBytes = 16384;
    if (size_ <= 2) return false;
    std::size_t longest = std::ranges::max(inputs_, {}, &Array::bytes).bytes();
    team_.allreduce(&longest, &longest, 1, ReduceOp::max);
    return longest <= kLongestPackedBytes;
  }

  void move_packed() const {
    std::vector<std::size_t> receive_counts(size_);
    std::vector<std::size_t> send_counts(size_);
    std::vector<std::byte> sent;
    std::size_t received_bytes = 0;
    for (int rank = 0; rank < size_; ++rank) {
      if (rank == own_) continue;
      receive_counts[rank] = units(outputs_[rank]);
      received_bytes += outputs_[rank].bytes();
      send_counts[rank] = units(inputs_[rank]);
      sent.insert(sent.end(), inputs_[rank].data(), inputs_[rank].data() + inputs_[rank].bytes());
    }
    std::vector<std::byte> received(received_bytes);
    team_.all_to_all(received.data(), receive_counts, sent.data(), send_counts, type_);
    const std::byte* part = received.data();
    for (int rank = 0; rank < size_; ++rank) {
      if (rank == own_) continue;
      std::copy_n(part, outputs_[rank].bytes(), outputs_[rank].data());
      part += outputs_[rank].bytes();
    }
  }

  /// With one part each way, a round needs no packing.
  void move_in_rounds(OnStream on) const {
    std::vector<std::size_t> receive_counts(size_);
    std::vector<std::size_t> send_counts(size_);
    for (int shift = 1; shift < size_; ++shift) {
      const int from = (own_ + size_ - shift) % size_;
      const int to = (own_ + shift) % size_;
      receive_counts[from] = units(outputs_[from]);
      send_counts[to] = units(inputs_[to]);
      team_.all_to_all(outputs_[from].data(), receive_counts, inputs_[to].data(), send_counts, type_, on);
      receive_counts[from] = send_counts[to] = 0;
    }
  }

  Team team_;
  int own_;
  int size_;
  std::vector<Array> outputs_;
  std::vector<Array> inputs_;
  const Array* sample_ = nullptr;
  DataType type_ = DataType::u8;
};

}  // namespace

void exchange_parts(const TeamHandle& handle, const char* name, const nb::list& outputs,
                    const nb::list& inputs) {
  Exchange(handle, name, outputs, inputs).run();
}

}  // namespace symra::python
