// The out-of-line half of the one-sided calls: everything on CUDA, on a stream or over the network, and every
// error.
#include "symra/one_sided.hpp"

#include "base/fail.hpp"
#include "links/network/network.hpp"
#include "runtime/fault_text.hpp"
#include "runtime/stream_state.hpp"

namespace symra {
namespace {

using detail::Access;
using detail::Completion;
using detail::Context;
using detail::fail;
using detail::in_call;
using detail::Operation;

void check_words(const Context& context, const void* word, std::size_t size, std::size_t count, int pe) {
  if (!detail::is_aligned(word, size)) {
    fail(ErrorCode::invalid_argument, "address {} is not aligned to {} bytes", word, size);
  }
  context.check_remote(word, detail::saturating_product(size, count), pe);
}

void check_update(const Context& context, const detail::WordUpdate& update, int pe) {
  check_words(context, update.word, update.size, 1, pe);
  if (update.action == detail::WordAction::signal_add) context.check_atomics(update.word, pe);
}

/// Returns how far the transfer reaches on its remote side.
std::size_t check_transfer(const Context& context, bool puts, const void* target, const void* source,
                           const Shape2d& bytes, int pe) {
  const std::size_t written = detail::footprint(bytes.rows, bytes.columns, bytes.target_pitch);
  const std::size_t read = detail::footprint(bytes.rows, bytes.columns, bytes.source_pitch);
  context.check_remote(puts ? target : source, puts ? written : read, pe);
  context.check_local(puts ? source : target, puts ? read : written);
  if (bytes.rows > 1 && bytes.target_pitch < bytes.columns) {
    fail(ErrorCode::invalid_argument, "the target's rows overlap: its pitch or stride is less than a row");
  }
  return puts ? written : read;
}

detail::StreamState* state_of(Stream* stream) { return stream != nullptr ? &stream->state() : nullptr; }

void check_wait(const Context& context, const detail::WordWait& wait, std::size_t count) {
  check_words(context, wait.word, size_of(wait.type), count, context.pe());
  if (wait.from < kAnyPe || wait.from >= context.pe_count()) {
    fail(ErrorCode::invalid_argument, "PE {} is out of range: the instance has {} PEs", wait.from,
         context.pe_count());
  }
}

/// Lets the host read words that may be in a GPU's memory.
template <Word W>
class WordReader {
 public:
  WordReader(const Context& context, const W* words, std::size_t count) : context_(context), words_(words) {
    if (context.gpu() != nullptr && context.heap(HeapKind::device).window().reserves(words))
      copy_.resize(count);
  }

  const W* read() {
    if (copy_.empty()) return words_;
    context_.backend().copy(copy_.data(), words_, copy_.size() * sizeof(W));
    return copy_.data();
  }

 private:
  const Context& context_;
  const W* words_;
  std::vector<W> copy_;
};

template <class Ready>
void wait_on_host(const Context& context, int from, Ready ready) {
  context.refuse_if_capturing();
  (void)detail::wait(context.health().monitor(), {detail::Digest::of(Operation::wait), from}, ready);
  context.health().check();
}

void check_conditions(const Context& context, const detail::ErasedConditions& conditions) {
  check_wait(context, conditions.first, conditions.count);
  if (conditions.quantifier == detail::Quantifier::some && conditions.indices == nullptr &&
      conditions.count != 0) {
    fail(ErrorCode::invalid_argument, "the array for the indices is null");
  }
}

template <Word W>
std::size_t match_words(const Context& context, const detail::ErasedConditions& erased, bool wait) {
  Conditions<W> conditions = detail::restore<W>(erased);
  WordReader<W> reader(context, conditions.words, erased.count);
  detail::Survey seen{};
  const auto look = [&] {
    conditions.words = reader.read();
    seen = survey(conditions, erased.quantifier, erased.indices);
    return seen.settled;
  };
  if (wait) {
    wait_on_host(context, kAnyPe, look);
  } else if (!look()) {
    context.health().check_polling();
  }
  return seen.result;
}

}  // namespace

void OneSided::attach(Context* context) noexcept {
  context_ = context;
  const bool direct = context != nullptr && context->gpu() == nullptr;
  inline_window_ = direct ? &context->heap(HeapKind::device).window() : &detail::kEmptyWindow;
  atomic_window_ = direct && context->network() == nullptr ? inline_window_ : &detail::kEmptyWindow;
}

Context& OneSided::context(const char* call) const {
  if (context_ == nullptr) [[unlikely]]
    fail(ErrorCode::ended, "{}: the instance has been closed", call);
  return *context_;
}

void OneSided::refuse_lengths(const char* call, detail::Lengths lengths, detail::Lengths used) const {
  fail(ErrorCode::invalid_argument, "PE {}: {}: {}", context(call).pe(), call,
       describe_overrun(lengths, used));
}

void* OneSided::translate(const void* address, int pe) const {
  const Context& own = context("peer_pointer");
  return in_call(own.pe(), "peer_pointer", [&] {
    own.check_remote(address, 1, pe);
    if (!own.hosts().is_neighbour(pe)) throw Error(ErrorCode::unsupported, detail::describe_unmapped(pe));
    return find_on_host(own.health().status(), address, 1, pe);
  });
}

void OneSided::transfer(detail::Direction direction, void* target, const void* source, const Shape2d& bytes,
                        int pe, Schedule schedule, const detail::WordUpdate& then) const {
  const bool puts = direction == detail::Direction::put;
  const bool signals = then.action != detail::WordAction::none;
  const char* call = signals ? "put_signal" : puts ? "put" : "get";
  Context& own = context(call);
  in_call(own.pe(), call, [&] {
    const std::size_t reach = check_transfer(own, puts, target, source, bytes, pe);
    if (signals) {
      check_update(own, then, pe);
    } else if (reach == 0) {
      return;
    } else if (void* remote = find_bytes(puts ? target : const_cast<void*>(source), reach, pe, schedule)) {
      // Building and routing an Access would take longer than a short strided copy does.
      return detail::copy_2d(Thread(0), puts ? remote : target, puts ? source : remote, bytes);
    }
    const Access access{.name = puts ? Operation::put : Operation::get,
                        .target = target,
                        .source = source,
                        .bytes = reach != 0 ? bytes : Shape2d{},
                        .update = then};
    const Completion completion = schedule.blocking ? Completion::blocking_in_order : Completion::at_quiet;
    if (bytes.rows == 1) {
      own.router().submit(access, pe, schedule.route, state_of(schedule.stream), completion);
    } else {
      own.router().submit(access, pe, state_of(schedule.stream), completion);
    }
  });
}

void OneSided::submit_word(const char* call, detail::WordAction action, void* word, std::size_t size,
                           std::uint64_t value, int pe, OnStream on) const {
  Context& own = context(call);
  in_call(own.pe(), call, [&] {
    const Operation name = action == detail::WordAction::store ? Operation::put : Operation::signal;
    const Access access{.name = name, .update = {action, size, word, value}};
    check_update(own, access.update, pe);
    own.router().submit(access, pe, state_of(on.stream), Completion::blocking);
  });
}

std::uint64_t OneSided::fetch_word(const char* call, AtomicOp op, const void* word, std::size_t size,
                                   std::uint64_t operand, std::uint64_t expected, int pe) const {
  const Context& own = context(call);
  return in_call(own.pe(), call, [&] {
    check_words(own, word, size, 1, pe);
    if (op != AtomicOp::load) own.check_atomics(word, pe);
    if (op != AtomicOp::load && own.network() != nullptr) own.network()->quiet(pe);
    return own.router().submit(Access::fetch(op, word, size, operand, expected), pe, nullptr,
                               Completion::blocking);
  });
}

std::uint64_t OneSided::wait_word(const detail::WordWait& wait) const {
  const Context& own = context("wait_until");
  return in_call(own.pe(), "wait_until", [&] {
    check_wait(own, wait, 1);
    return detail::visit_word(wait.type, [&]<class W>(W seen) {
      WordReader<W> reader(own, static_cast<const W*>(wait.word), 1);
      wait_on_host(own, wait.from, [&] {
        seen = detail::load_acquire(reader.read());
        return holds(seen, wait.compare, detail::from_bits<W>(wait.value));
      });
      return detail::to_bits(seen);
    });
  });
}

void OneSided::queue_wait(const detail::ErasedConditions& conditions, std::size_t* result,
                          Stream& stream) const {
  Context& own = context("wait");
  in_call(own.pe(), "wait", [&] {
    check_conditions(own, conditions);
    own.router().submit(
        {.kind = Access::Kind::wait, .name = Operation::wait, .target = result, .wait = conditions}, own.pe(),
        &stream.state(), {});
  });
}

std::size_t OneSided::match(const detail::ErasedConditions& conditions, bool wait) const {
  const char* call = wait ? "wait" : "test";
  const Context& own = context(call);
  return in_call(own.pe(), call, [&] {
    check_conditions(own, conditions);
    return detail::visit_word(conditions.first.type,
                              [&]<class W>(W) { return match_words<W>(own, conditions, wait); });
  });
}

void OneSided::fence() const {
  // CUDA's transfers travel on several streams, and named links side by side: only completion orders them.
  const Context& own = context("fence");
  if (own.gpu() != nullptr || own.router().has_side_traffic()) quiet();
  detail::fence_release();
}

void OneSided::quiet(OnStream on) const {
  Context& own = context("quiet");
  in_call(own.pe(), "quiet", [&] {
    own.router().quiet();
    if (own.network() != nullptr) own.health().check();
    if (on.stream != nullptr)
      own.router().submit({.kind = Access::Kind::flush, .name = Operation::quiet}, own.pe(),
                          state_of(on.stream), {});
  });
}

}  // namespace symra
