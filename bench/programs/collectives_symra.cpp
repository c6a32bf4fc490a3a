// The first argument, "symmetric" or "ordinary", says where the buffers are. The rest are the harness's.
#include <string_view>

#include "harness/collectives.hpp"
#include "symra/instance.hpp"

namespace {

using namespace symra::bench;

struct Symra {
  const symra::Team& team;
  symra::DataType type;
  symra::ReduceOp op;

  void barrier() const { team.barrier(); }
  void allreduce(void* output, const void* input, std::size_t count) const {
    team.allreduce(output, input, count, type, op);
  }
  void reduce(void* output, const void* input, std::size_t count) const {
    team.reduce(output, input, count, type, op, 0);
  }
  void reduce_scatter(void* output, const void* input, std::size_t count) const {
    team.reduce_scatter(output, input, count, type, op);
  }
  void all_gather(void* output, const void* input, std::size_t count) const {
    team.all_gather(output, input, count, type);
  }
  void all_to_all(void* output, const void* input, std::size_t count) const {
    team.all_to_all(output, input, count, type);
  }
  void broadcast(void* data, std::size_t count) const { team.broadcast(data, data, count, type, 0); }
};

}  // namespace

int main(int argc, char** argv) {
  const symra::Instance instance({.device = symra::Device::cpu});
  Harness harness(argc - 1, argv + 1, instance.pe(), instance.pe_count());
  const std::size_t bytes = buffer_bytes(harness);
  const auto library_for = [&](const Form& form) {
    return Symra{instance.world(), form.i64 ? symra::DataType::i64 : symra::DataType::f32,
                 form.max ? symra::ReduceOp::max : symra::ReduceOp::sum};
  };

  if (std::string_view(argv[1]) == "symmetric") {
    void* output = instance.allocate_bytes(bytes, {.alignment = kBufferAlignment});
    void* input = instance.allocate_bytes(bytes, {.alignment = kBufferAlignment});
    time_every_form(harness, output, input, library_for);
  } else {
    const OrdinaryBuffer output = allocate_ordinary(bytes);
    const OrdinaryBuffer input = allocate_ordinary(bytes);
    time_every_form(harness, output.get(), input.get(), library_for);
  }
}
