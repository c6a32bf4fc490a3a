// The calls that are queued on a stream.
#include "aclshmem/session.hpp"
#include "shmem/transfers.hpp"
#include "symra/aclshmem.hpp"

namespace symra::aclshmem {
namespace {

using shmem::as_bytes;

template <class Body>
void enqueue(const char* name, aclrtStream handle, Body body) {
  guarded(Call{{name}}, [&](const Instance& own) { body(own, aclshmem::stream(handle)); });
}

/// A barrier completes the puts before it, on any link.
void enqueue_barrier(const char* name, aclshmem_team_t team, aclrtStream handle) {
  enqueue(name, handle, [&](const Instance&, Stream& on) { session().teams[team].barrier(on); });
}

}  // namespace

SYMRA_BEGIN_C_API

void aclshmemx_putmem_on_stream(void* dest, const void* source, size_t bytes, int pe, aclrtStream stream) {
  enqueue(__func__, stream, [&](const Instance& own, Stream& on) {
    shmem::on_chosen_link<Call>(
        own, pe, on, [&](auto... how) { own.put(as_bytes(dest), as_bytes(source), bytes, pe, how...); });
  });
}

void aclshmemx_getmem_on_stream(void* dest, const void* source, size_t bytes, int pe, aclrtStream stream) {
  enqueue(__func__, stream, [&](const Instance& own, Stream& on) {
    shmem::on_chosen_link<Call>(
        own, pe, on, [&](auto... how) { own.get(as_bytes(dest), as_bytes(source), bytes, pe, how...); });
  });
}

void aclshmemx_signal_op_on_stream(void* sig_addr, int32_t sig_value, int sig_op, int pe,
                                   aclrtStream stream) {
  enqueue(__func__, stream, [&](const Instance& own, Stream& on) {
    own.signal(static_cast<std::int32_t*>(sig_addr), sig_value, shmem::to_signal_op(sig_op), pe, on);
  });
}

void aclshmemx_signal_wait_until_on_stream(void* sig_addr, int cmp, int32_t cmp_value, aclrtStream stream) {
  enqueue(__func__, stream, [&](const Instance& own, Stream& on) {
    own.wait_until(static_cast<std::int32_t*>(sig_addr), shmem::to_compare(cmp), cmp_value, on);
  });
}

void aclshmemx_quiet_on_stream(aclrtStream stream) {
  enqueue(__func__, stream, [](const Instance& own, Stream& on) { own.quiet(on); });
}

void aclshmemx_barrier_on_stream(aclshmem_team_t team, aclrtStream stream) {
  enqueue_barrier(__func__, team, stream);
}
void aclshmemx_barrier_all_on_stream(aclrtStream stream) {
  enqueue_barrier(__func__, ACLSHMEM_TEAM_WORLD, stream);
}
void aclshmemx_handle_wait(aclshmem_handle_t handle, aclrtStream stream) {
  enqueue_barrier(__func__, handle.team_id, stream);
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
