#include "harness/messages.hpp"
#include "symra/instance.hpp"

namespace {

struct PutWithSignal {
  const symra::Instance& instance;
  symra::Buffer<std::uint64_t> words;
  symra::Buffer<std::uint64_t> arrived = instance.allocate<std::uint64_t>(1);
  std::uint64_t received = 0;

  [[nodiscard]] std::uint64_t* inbox() const { return words.data(); }
  void send(const std::uint64_t* source, std::size_t count) const {
    instance.put_signal(inbox(), source, count, arrived.data(), 1, symra::SignalOp::add, 1 - instance.pe());
  }
  void receive(std::size_t /*count*/) { instance.wait_until(arrived.data(), symra::Compare::ge, ++received); }
};

}  // namespace

int main(int argc, char** argv) {
  using namespace symra::bench;
  const symra::Instance instance({.device = symra::Device::cpu});
  Harness harness(argc, argv, instance.pe(), instance.pe_count());
  PutWithSignal library{instance, instance.allocate<std::uint64_t>(longest_message(harness))};
  time_messages(harness, library);
}
