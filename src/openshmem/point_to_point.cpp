// The transfers and waits, whose work is shared with ACLSHMEM.
#include "openshmem/runtime.hpp"
#include "shmem/transfers.hpp"
#include "shmem/waits.hpp"

namespace symra::openshmem {

SYMRA_BEGIN_C_API

SYMRA_SHMEM_TRANSFER_CALLS(SYMRA_OPENSHMEM_DEFINE, SYMRA_OPENSHMEM_DEFINE_TWINS, SYMRA_SHMEM_KEEP)
SYMRA_SHMEM_WAIT_CALLS(SYMRA_OPENSHMEM_DEFINE, SYMRA_OPENSHMEM_DEFINE_TWINS, SYMRA_SHMEM_KEEP)

uint64_t shmem_signal_fetch(const uint64_t* sig_addr) {
  return or_end_job(__func__, [&](Runtime& own) {
    shmem::tend_poll(own.instance, Call::in_heap(sig_addr));
    return own.instance.atomic_load(Call::in_heap(sig_addr), own.instance.pe());
  });
}

uint64_t shmem_signal_wait_until(uint64_t* sig_addr, int cmp, uint64_t cmp_value) {
  return shmem::await_word(sig_addr, cmp, cmp_value, Call{{__func__}});
}

SYMRA_PSHMEM_SIGNALS(SYMRA_PSHMEM_ALIAS)

SYMRA_END_C_API

}  // namespace symra::openshmem
