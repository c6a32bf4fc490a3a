// The blocking transfers and waits, whose work is shared with OpenSHMEM.
#include "aclshmem/session.hpp"
#include "shmem/transfers.hpp"
#include "shmem/waits.hpp"

namespace symra::aclshmem {
namespace {

/// `result` may be in the GPU's memory. Without an instance, it is left as it is.
template <class R>
__attribute__((noinline)) void store_result(R* result, R value, const char* name) {
  if (current.session == nullptr) return;
  code_from(name, [&] {
    R& place = required(result, "result");
    if (Call::instance().device() != Device::cpu) return Call::instance().copy(&place, &value, 1);
    place = value;
  });
}

}  // namespace

#define SYMRA_ACLSHMEM_DEFINE(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS) \
  R aclshmem##NAME PARAMETERS { return on##OP(SYMRA_SHMEM_SPREAD ARGUMENTS, Call{{__func__, BYTES}}); }
// NOLINTBEGIN(bugprone-macro-parentheses): R is a type
#define SYMRA_ACLSHMEM_DEFINE_WITH_RESULT(R, NAME, OP, BYTES, PARAMETERS, ARGUMENTS)               \
  void aclshmem##NAME(SYMRA_SHMEM_SPREAD PARAMETERS, R* result) {                                  \
    store_result(result, on##OP(SYMRA_SHMEM_SPREAD ARGUMENTS, Call{{__func__, BYTES}}), __func__); \
  }
// NOLINTEND(bugprone-macro-parentheses)

SYMRA_BEGIN_C_API

SYMRA_ACLSHMEM_CALLS(SYMRA_ACLSHMEM_DEFINE, SYMRA_ACLSHMEM_DEFINE_WITH_RESULT)

void aclshmem_signal_wait_until(void* sig_addr, int cmp, int32_t cmp_value) {
  shmem::await_word(static_cast<std::int32_t*>(sig_addr), cmp, cmp_value, Call{{__func__}});
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
