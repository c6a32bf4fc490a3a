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
    // A polling loop must end when a peer dies, and a test that fails looks for that.
    (void)own.instance.test(Call::in_heap(sig_addr), Compare::lt, 0);
    shmem::count_poll();
    return detail::load_acquire(sig_addr);
  });
}

uint64_t shmem_signal_wait_until(uint64_t* sig_addr, int cmp, uint64_t cmp_value) {
  return shmem::await_word(sig_addr, cmp, cmp_value, Call{{__func__}});
}

SYMRA_PSHMEM_SIGNALS(SYMRA_PSHMEM_ALIAS)

SYMRA_END_C_API

}  // namespace symra::openshmem
