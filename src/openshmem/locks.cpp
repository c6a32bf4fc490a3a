// Locks are queues in which each PE waits on its own memory (Mellor-Crummey and Scott), so they are first
// come, first served, and a waiter makes no traffic.
//
// A lock's long is two words. On the lock's home PE the first names the last PE in the queue. On each PE the
// second is a mailbox, to which its successor adds its name and its predecessor adds the grant. A PE's name
// is its number plus one, and its mailbox is zero whenever it is not in the queue.
#include "openshmem/runtime.hpp"
#include "shmem/waits.hpp"

namespace symra::openshmem {
namespace {

class Lock {
 public:
  Lock(const Instance& instance, long* lock)
      : instance_(instance),
        last_(reinterpret_cast<int*>(Call::in_heap(lock))),
        mailbox_(last_ + 1),
        pe_(instance.pe()),
        // An address has the same place in its page on every PE.
        home_(static_cast<int>(detail::address_of(lock) % 4096 / sizeof(long) % instance.pe_count())) {}

  void acquire() const {
    const int predecessor = instance_.atomic_swap(last_, pe_ + 1, home_) - 1;
    if (predecessor < 0) return;
    if (predecessor == pe_) fail(ErrorCode::invalid_argument, "this PE holds the lock already");
    instance_.signal(mailbox_, pe_ + 1, SignalOp::add, predecessor);
    instance_.wait_until(mailbox_, Compare::ge, kGrant, predecessor);
    instance_.fetch_add(mailbox_, -kGrant, pe_);
  }

  [[nodiscard]] bool try_acquire() const {
    if (instance_.compare_swap(last_, 0, pe_ + 1, home_) == 0) return true;
    shmem::tend_poll(instance_, mailbox_);
    return false;
  }

  void release() const {
    instance_.quiet();
    if (instance_.atomic_load(mailbox_, pe_) == 0) {
      const int last = instance_.compare_swap(last_, pe_ + 1, 0, home_);
      if (last == pe_ + 1) return;
      if (last == 0) fail(ErrorCode::invalid_argument, "the lock is not set");
    }
    const int successor = instance_.wait_until(mailbox_, Compare::ne, 0) - 1;
    instance_.atomic_swap(mailbox_, 0, pe_);
    instance_.signal(mailbox_, kGrant, SignalOp::add, successor);
  }

 private:
  static constexpr int kGrant = 1 << 30;
  static_assert(sizeof(long) == 2 * sizeof(int));

  const Instance& instance_;
  int* last_;
  int* mailbox_;
  int pe_;
  int home_;
};

}  // namespace

SYMRA_BEGIN_C_API

void shmem_set_lock(long* lock) {
  or_end_job(__func__, [&](Runtime& own) { Lock(own.instance, lock).acquire(); });
}

int shmem_test_lock(long* lock) {
  return or_end_job(__func__, [&](Runtime& own) { return Lock(own.instance, lock).try_acquire() ? 0 : 1; });
}

void shmem_clear_lock(long* lock) {
  or_end_job(__func__, [&](Runtime& own) { Lock(own.instance, lock).release(); });
}

SYMRA_PSHMEM_LOCKS(SYMRA_PSHMEM_ALIAS)

SYMRA_END_C_API

}  // namespace symra::openshmem
