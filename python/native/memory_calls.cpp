// Symmetric arrays, views of peers' arrays, puts and gets.
#include "bindings.hpp"
#include "transfer.hpp"

namespace symra::python {
namespace {

/// Offers both DLPack and the buffer protocol.
using Exported = nb::ndarray<nb::array_api>;

Exported allocate(const Session& session, std::size_t bytes, bool on_host) {
  Call call(session, "zeros");
  auto buffer = std::make_unique<Buffer<std::byte>>();
  call.without_gil([&] {
    // An empty array needs an address too.
    *buffer = call.instance().allocate<std::byte>(std::max<std::size_t>(bytes, 1),
                                                  on_host ? HeapKind::host : HeapKind::device);
  });
  std::byte* data = buffer->data();
  const nb::capsule owner(buffer.release(),
                          [](void* dropped) noexcept { delete static_cast<Buffer<std::byte>*>(dropped); });
  const int gpu = on_host ? -1 : call.instance().gpu();
  return Exported(data, 1, &bytes, owner, nullptr, nb::dtype<std::uint8_t>(),
                  gpu < 0 ? nb::device::cpu::value : nb::device::cuda::value, std::max(gpu, 0));
}

/// The view owns `object`. No PE reuses a block while this one holds its own copy.
Exported view_on_peer(const Session& session, nb::handle object, int pe) {
  Call call(session, "peer");
  const Array array = call.in_place(object, Use::update, "array");
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const auto element_bytes = static_cast<std::int64_t>(array.element_bytes());
  std::vector<std::int64_t> strides(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (array.step(axis) % element_bytes != 0) call.refuse("the array's strides are not whole elements");
    strides[axis] = array.step(axis) / element_bytes;
  }
  std::byte* data = array.size() == 0 ? array.data() : call.instance().peer_pointer(array.data(), pe);
  return Exported(data, shape.size(), shape.data(), object, strides.data(), array.type(),
                  array.device().device_type, array.device().device_id);
}

void put(const Session& session, nb::handle target, nb::handle source, int pe) {
  Call call(session, "put");
  const Transfer transfer(call, target, source, detail::Direction::put);
  call.queue([&](OnStream on) { transfer.run(call.instance(), pe, on); });
}

void get(const Session& session, nb::handle target, nb::handle source, int pe) {
  Call call(session, "get");
  Transfer transfer(call, target, source, detail::Direction::get);
  call.queue([&](OnStream on) { transfer.run(call.instance(), pe, on); });
  transfer.local.write_back();
}

}  // namespace

void bind_memory(nb::class_<Session>& session) {
  session.def("allocate", allocate)
      .def("peer", view_on_peer)
      .def("put", put, maybe(), maybe(), nb::arg())
      .def("get", get, maybe(), maybe(), nb::arg())
      .def("reclaim",
           [](const Session& self) {
             Call call(self, "reclaim");
             call.without_gil([&] { call.instance().free(nullptr); });
           })
      .def("fence",
           [](const Session& self) {
             Call call(self, "fence");
             // A stream keeps its own order.
             if (call.instance().gpu() < 0) call.without_gil([&] { call.instance().fence(); });
           })
      .def("quiet", [](const Session& self) {
        Call call(self, "quiet");
        call.queue([&](OnStream on) { call.instance().quiet(on); });
      });
}

}  // namespace symra::python
