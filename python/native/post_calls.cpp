// Sends and receives, for the torch.distributed back end.
#include <algorithm>

#include "bindings.hpp"
#include "messenger.hpp"

namespace symra::python {
namespace {

/// A message and the array that holds its data.
struct Parcel {
  Parcel(Array contents, Use use, int peer, int tag)
      : array(std::move(contents)),
        receives(use == Use::write),
        asked_peer(peer),
        message{peer, tag, array.data(), array.bytes()} {}

  Array array;
  bool receives;
  int asked_peer;
  Message message;
};

struct PostOffice {
  std::vector<std::shared_ptr<Parcel>> in_flight;
  std::optional<Messenger> messenger;  ///< Ends before the parcels do.
};

class Post {
 public:
  explicit Post(std::shared_ptr<Session> session) : session_(std::move(session)) {
    Call call(*session_, "init_process_group");
    office_ = &call.attach<PostOffice>();
    call.without_gil([&] { office_->messenger.emplace(call.instance()); });
  }

  template <Use Purpose>
  std::shared_ptr<Parcel> start(nb::handle object, int peer, int tag) {
    constexpr bool kReceives = Purpose == Use::write;
    Call call(*session_, kReceives ? "recv" : "send");
    if (peer < (kReceives ? kAnyPe : 0) || peer >= call.instance().pe_count())
      call.refuse("rank {} is out of range for a group of {}", peer, call.instance().pe_count());
    auto parcel = std::make_shared<Parcel>(call.local(object, Purpose, "tensor"), Purpose, peer, tag);
    release_finished();
    office_->in_flight.push_back(parcel);
    call.without_gil(
        [&] { kReceives ? messenger().receive(parcel->message) : messenger().send(parcel->message); });
    return parcel;
  }

  /// Returns the peer, or nothing if the message is not done and `waits` is false.
  std::optional<int> finish(Parcel& parcel, bool waits) {
    Call call(*session_, parcel.receives ? "recv" : "send");
    const Message& message = parcel.message;
    if (!message.done) call.without_gil([&] { move_on(parcel, waits); });
    if (!message.done) return std::nullopt;
    release_finished();
    if (parcel.receives && message.arrived_bytes != message.bytes) {
      detail::fail(ErrorCode::mismatch, "PE {}: recv: PE {} sent {} bytes, but the tensor has {}",
                   call.instance().pe(), message.peer, message.arrived_bytes, message.bytes);
    }
    parcel.array.write_back();
    return message.peer;
  }

 private:
  [[nodiscard]] Messenger& messenger() const { return *office_->messenger; }

  /// The library's errors name only its own waits.
  void move_on(const Parcel& parcel, bool waits) const {
    try {
      waits ? messenger().wait(parcel.message) : messenger().poll();
    } catch (const Error& error) {
      detail::fail(error.code(), "{} {}: {}", parcel.receives ? "recv from" : "send to",
                   parcel.asked_peer == kAnyPe ? "any rank" : fmt::format("rank {}", parcel.asked_peer),
                   error.what());
    }
  }

  void release_finished() {
    // Dropping a tensor may release the GIL, so the list is put in order first.
    auto& parcels = office_->in_flight;
    const auto finished = std::ranges::partition(parcels, [](const auto& one) { return !one->message.done; });
    const std::vector dropped(std::make_move_iterator(finished.begin()),
                              std::make_move_iterator(finished.end()));
    parcels.erase(finished.begin(), finished.end());
  }

  std::shared_ptr<Session> session_;
  PostOffice* office_;
};

}  // namespace

void bind_post(nb::module_& module) {
  const nb::class_<Parcel> parcel(module, "Parcel");
  nb::class_<Post>(module, "Post")
      .def(nb::init<std::shared_ptr<Session>>())
      .def("send", &Post::start<Use::read>)
      .def("receive", &Post::start<Use::write>)
      .def("finish", &Post::finish);
}

}  // namespace symra::python
