// Signals, waits and atomics.
#include <algorithm>

#include "bindings.hpp"
#include "transfer.hpp"

namespace symra::python {
namespace {

template <class Enum, std::size_t Count>
Enum parse_from(std::string_view text, const std::string_view (&names)[Count]) {
  const auto* exact = std::ranges::find(names, text);
  return static_cast<Enum>(exact != std::end(names) ? exact - names : parse_choice(text, names));
}

SignalOp parse_signal(std::string_view text) { return parse_from<SignalOp>(text, {"set", "add"}); }

Compare parse_compare(std::string_view text) {
  return parse_from<Compare>(text, {"==", "!=", ">", ">=", "<", "<="});
}

AtomicOp parse_atomic(std::string_view text) {
  return parse_from<AtomicOp>(text, {"load", "swap", "compare-swap", "add", "and", "or", "xor"});
}

Array take_words(Call& call, nb::handle object, Use use) {
  Array words = call.in_place(object, use, "word array");
  if (!words.is_packed()) call.refuse("the words must be contiguous");
  return words;
}

Array take_word(Call& call, nb::handle object, Use use) {
  Array word = call.in_place(object, use, "word");
  call.require_size(word, 1, "word");
  return word;
}

template <Word W>
W to_word(const Call& call, nb::handle value, ElementType type) {
  W word{};
  if (PyIndex_Check(value.ptr()) == 0)
    call.refuse_type(fmt::format("{} is no integer", nb::repr(value).c_str()));
  if (!nb::try_cast(value, word))
    call.refuse("{} does not fit in {}", nb::repr(value).c_str(), describe(type));
  return word;
}

/// Calls `visitor(words, value)` with the array's own type of word.
template <class Visitor>
auto visit_words(const Call& call, const Array& words, nb::handle value, Visitor visitor) {
  const auto visit_as = [&]<class W>(W) {
    return visitor(reinterpret_cast<W*>(words.data()), to_word<W>(call, value, words.type()));
  };
  switch (data_type_of(words.type()).value_or(DataType::u8)) {
    case DataType::i32: return visit_as(std::int32_t{});
    case DataType::u32: return visit_as(std::uint32_t{});
    case DataType::i64: return visit_as(std::int64_t{});
    case DataType::u64: return visit_as(std::uint64_t{});
    default:
      call.refuse_type(fmt::format("a word is a 32- or 64-bit integer, not {}", describe(words.type())));
  }
}

void send_signal(const Session& session, nb::handle object, nb::handle operand, int pe,
                 std::string_view how) {
  Call call(session, "signal");
  const SignalOp op = parse_signal(how);
  visit_words(call, take_word(call, object, Use::write), operand, [&]<class W>(W* word, W value) {
    call.queue([&](OnStream on) { call.instance().signal(word, value, op, pe, on); });
  });
}

void put_signal(const Session& session, nb::handle target, nb::handle source, nb::handle object,
                nb::handle operand, int pe, std::string_view how) {
  Call call(session, "put_signal");
  const Instance& instance = call.instance();
  const SignalOp op = parse_signal(how);
  const Transfer transfer(call, target, source, detail::Direction::put);
  visit_words(call, take_word(call, object, Use::write), operand, [&]<class W>(W* word, W value) {
    call.queue([&](OnStream on) {
      if (transfer.is_contiguous()) {
        return instance.put_signal(transfer.remote.data(), transfer.local.data(), transfer.local.bytes(),
                                   word, value, op, pe, on);
      }
      transfer.run(instance, pe, on);
      instance.quiet(on);
      instance.signal(word, value, op, pe, on);
    });
  });
}

void wait_until(const Session& session, nb::handle object, std::string_view how, nb::handle operand,
                int from) {
  Call call(session, "wait_until");
  const Compare compare = parse_compare(how);
  const Array array = take_words(call, object, Use::read);
  visit_words(call, array, operand, [&]<class W>(W* words, W value) {
    const Instance& instance = call.instance();
    const Conditions<W> all{words, array.size(), compare, value};
    call.queue([&](OnStream on) {
      if (array.size() != 1) return on.stream ? instance.wait_all(all, *on.stream) : instance.wait_all(all);
      if (on.stream != nullptr) return instance.wait_until(words, compare, value, *on.stream, from);
      instance.wait_until(words, compare, value, from);
    });
  });
}

std::size_t wait_any(const Session& session, nb::handle object, std::string_view how, nb::handle operand) {
  Call call(session, "wait_any");
  const Compare compare = parse_compare(how);
  const Array array = take_words(call, object, Use::read);
  if (array.size() == 0) call.refuse("there are no words to wait for");
  return visit_words(call, array, operand, [&]<class W>(W* words, W value) {
    std::size_t index = 0;
    call.run([&] { index = call.instance().wait_any(Conditions<W>{words, array.size(), compare, value}); });
    return index;
  });
}

bool test_words(const Session& session, nb::handle object, std::string_view how, nb::handle operand) {
  Call call(session, "test");
  const Compare compare = parse_compare(how);
  const Array array = take_words(call, object, Use::read);
  return visit_words(call, array, operand, [&]<class W>(W* words, W value) {
    bool holds = false;
    call.run([&] { holds = call.instance().test_all(Conditions<W>{words, array.size(), compare, value}); });
    return holds;
  });
}

nb::object update_word(const Session& session, std::string_view how, nb::handle object, nb::handle operand,
                       nb::handle wanted, int pe) {
  Call call(session, "atomic");
  const AtomicOp op = parse_atomic(how);
  const Array array = take_word(call, object, op == AtomicOp::load ? Use::read : Use::update);
  return visit_words(call, array, operand, [&]<class W>(W* word, W value) {
    const W expected = to_word<W>(call, wanted, array.type());
    W previous{};
    call.run([&] { previous = call.instance().atomic(op, word, value, expected, pe); });
    return nb::cast(previous);
  });
}

}  // namespace

void bind_words(nb::class_<Session>& session) {
  session.def("signal", send_signal)
      .def("put_signal", put_signal)
      .def("wait_until", wait_until)
      .def("wait_any", wait_any)
      .def("test", test_words)
      .def("atomic", update_word);
}

}  // namespace symra::python
