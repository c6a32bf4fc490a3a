// The first argument, "symmetric" or "ordinary", says where the buffers are. The rest are the harness's.
#include <string_view>

#include "programs/host_calls.hpp"

using namespace symra::bench;

int main(int argc, char** argv) {
  const symra::Instance instance({.device = symra::Device::cpu});
  Harness harness(argc - 1, argv + 1, instance.pe(), instance.pe_count());
  const std::size_t bytes = buffer_bytes(harness);
  const auto library_for = [&](const Form& form) { return HostCalls(instance.world(), form); };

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
