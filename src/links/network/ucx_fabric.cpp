#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "base/module.hpp"
#include "links/network/fabric.hpp"

namespace symra::detail {
namespace {

constexpr unsigned kMessageId = 0;

void check_ucx(ucs_status_t status, std::string_view action) {
  if (status != UCS_OK)
    fail(ErrorCode::system, "cannot {}: UCX says \"{}\"", action, ucs_status_string(status));
}

/// As UCX names them, such as "mlx5_0:1".
std::vector<std::string> list_rdma_ports() {
  namespace fs = std::filesystem;
  std::vector<std::string> ports;
  std::error_code absent;
  for (const fs::path& device : fs::directory_iterator("/sys/class/infiniband", absent)) {
    for (const fs::path& port : fs::directory_iterator(device / "ports", absent))
      ports.push_back(fmt::format("{}:{}", device.filename().string(), port.filename().string()));
  }
  return ports;
}

/// UCX's own variables override these.
void configure(ucp_config_t* config, const Fabric::Configuration& wanted,
               const std::vector<std::string>& rdma_ports) {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  ucp_get_version(&major, &minor, &patch);

  const auto set = [&](const std::string& name, const std::string& value) {
    if (std::getenv(("UCX_" + name).c_str()) != nullptr) return;
    // Before 1.17 a transport's settings go by their bare names.
    const std::size_t skipped = name.starts_with("TCP_") && major == 1 && minor < 17 ? 4 : 0;
    check_ucx(ucp_config_modify(config, name.c_str() + skipped, value.c_str()), "set UCX_" + name);
  };
  std::string devices = wanted.interface;
  for (const std::string& port : rdma_ports) devices += "," + port;
  set("NET_DEVICES", devices);
  set("TLS", rdma_ports.empty() ? "tcp" : wanted.on_cuda ? "ib,tcp,cuda_copy" : "ib,tcp");
  set("WARN_INVALID_CONFIG", "n");
  // A whole message in one segment is neither split nor put together again.
  const std::string segment = fmt::format("{}", kMaxPayloadBytes + 4096);
  set("TCP_TX_SEG_SIZE", segment);
  set("TCP_RX_SEG_SIZE", segment);
  if (rdma_ports.empty()) {
    // These turn off UCX's "short" protocol, which gives the kernel even a few bytes in four pieces: 0.3 us
    // more than in one. No message becomes a rendezvous, since each is sent as an eager one.
    set("RNDV_THRESH", "0");
    set("ZCOPY_THRESH", "2k");
  }
  // A connection to a host that is cut off must not block the calls to all others.
  set("TCP_CONN_NB", "y");
}

class UcxFabric final : public Fabric {
 public:
  explicit UcxFabric(const Configuration& wanted) {
    const std::vector<std::string> rdma_ports = list_rdma_ports();
    has_rdma_ = !rdma_ports.empty();
    ucp_config_t* read = nullptr;
    check_ucx(ucp_config_read(nullptr, nullptr, &read), "read UCX's settings");
    const std::unique_ptr<ucp_config_t, decltype(&ucp_config_release)> config(read, ucp_config_release);
    configure(read, wanted, rdma_ports);

    ucp_params_t features{};
    features.field_mask = UCP_PARAM_FIELD_FEATURES;
    features.features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP;
    ucp_context_h context = nullptr;
    check_ucx(ucp_init(&features, read, &context),
              fmt::format("open the network on \"{}\"", wanted.interface));
    context_.reset(context, ucp_cleanup);
    ucp_context_attr_t abilities{};
    abilities.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    check_ucx(ucp_context_query(context, &abilities), "query UCX");
    reaches_gpu_memory_ = ((abilities.memory_types >> UCS_MEMORY_TYPE_CUDA) & 1) != 0;

    ucp_worker_params_t threading{};
    threading.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    threading.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h worker = nullptr;
    check_ucx(ucp_worker_create(context, &threading, &worker), "make a UCX worker");
    worker_.reset(worker);
    check_ucx(ucp_worker_get_efd(worker, &events_descriptor_), "wait for the network");

    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                         UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.id = kMessageId;
    handler.flags = UCP_AM_FLAG_WHOLE_MSG;
    handler.cb = receive;
    handler.arg = this;
    check_ucx(ucp_worker_set_am_recv_handler(worker, &handler), "receive from the network");
  }

  ~UcxFabric() override {
    events_ = nullptr;
    for (int pe = 0; pe < std::ssize(endpoints_); ++pe) close(pe);
  }

  [[nodiscard]] std::string address() const override {
    ucp_worker_attr_t attributes{};
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    check_ucx(ucp_worker_query(worker_.get(), &attributes), "find this PE's network address");
    std::string bytes(reinterpret_cast<const char*>(attributes.address), attributes.address_length);
    ucp_worker_release_address(worker_.get(), attributes.address);
    return bytes;
  }

  [[nodiscard]] bool has_rdma() const override { return has_rdma_; }
  [[nodiscard]] bool reaches_gpu_memory() const override { return reaches_gpu_memory_; }

  void start(std::vector<std::string> addresses, Events& events) override {
    addresses_ = std::move(addresses);
    endpoints_.resize(addresses_.size());
    events_ = &events;
  }

  void send(int pe, ByteView header, ByteView data, Pending& pending) override {
    ucp_request_param_t request = tell(pending);
    request.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    request.flags = UCP_AM_SEND_FLAG_EAGER;
    request.memory_type = UCS_MEMORY_TYPE_HOST;
    ucp_ep_h to = endpoint(pe);
    if (to == nullptr) return pending.on_done(false);
    follow(ucp_am_send_nbx(to, kMessageId, header.data(), header.size(), data.data(), data.size(), &request),
           pending);
  }

  unsigned progress() override { return ucp_worker_progress(worker_.get()); }
  int arm() override { return ucp_worker_arm(worker_.get()) == UCS_OK ? events_descriptor_ : -1; }
  void wake() override { ucp_worker_signal(worker_.get()); }
  void cut(int pe) override { close(pe); }

  Exposure expose(void* memory, std::size_t bytes, bool on_gpu) override {
    if (on_gpu && !reaches_gpu_memory_) return {};
    ucp_mem_map_params_t range{};
    range.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                       UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
    range.address = memory;
    range.length = bytes;
    range.memory_type = on_gpu ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
    ucp_mem_h mapped = nullptr;
    if (ucp_mem_map(context_.get(), &range, &mapped) != UCS_OK) return {};
    Exposure exposure{
        {mapped, [context = context_](ucp_mem_h handle) { ucp_mem_unmap(context.get(), handle); }}, {}};
    void* key = nullptr;
    std::size_t key_bytes = 0;
    if (ucp_rkey_pack(context_.get(), mapped, &key, &key_bytes) != UCS_OK) return {};
    exposure.key.assign(static_cast<const char*>(key), key_bytes);
    ucp_rkey_buffer_release(key);
    return exposure;
  }

  std::shared_ptr<void> open_key(int pe, const std::string& key) override {
    ucp_ep_h to = endpoint(pe);
    ucp_rkey_h opened = nullptr;
    if (to == nullptr || ucp_ep_rkey_unpack(to, key.data(), &opened) != UCS_OK) return nullptr;
    return {opened, ucp_rkey_destroy};
  }

  void transfer(int pe, Direction direction, void* local, std::size_t bytes, std::uint64_t remote,
                void* opened_key, Pending& pending) override {
    auto* key = static_cast<ucp_rkey_h>(opened_key);
    const ucp_request_param_t request = tell(pending);
    ucp_ep_h to = endpoint(pe);
    if (to == nullptr) return pending.on_done(false);
    if (direction == Direction::get)
      return follow(ucp_get_nbx(to, local, bytes, remote, key, &request), pending);
    const ucp_request_param_t untold{};
    ucs_status_ptr_t put = ucp_put_nbx(to, local, bytes, remote, key, &untold);
    if (UCS_PTR_IS_ERR(put)) return pending.on_done(false);
    if (put != nullptr) ucp_request_free(put);
    follow(ucp_ep_flush_nbx(to, &request), pending);
  }

 private:
  static ucs_status_t receive(void* self, const void* header, std::size_t header_bytes, void* data,
                              std::size_t data_bytes, const ucp_am_recv_param_t* how) {
    Events* events = static_cast<UcxFabric*>(self)->events_;
    if (events != nullptr && (how->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
      events->on_message({static_cast<const std::byte*>(header), header_bytes},
                         {static_cast<const std::byte*>(data), data_bytes});
    }
    return UCS_OK;
  }

  static void note_error(void* self, ucp_ep_h broken, ucs_status_t /*status*/) {
    const auto& fabric = *static_cast<UcxFabric*>(self);
    const auto found = std::ranges::find(fabric.endpoints_, broken);
    if (fabric.events_ != nullptr && found != fabric.endpoints_.end())
      fabric.events_->on_broken(static_cast<int>(found - fabric.endpoints_.begin()));
  }

  static ucp_request_param_t tell(Pending& pending) {
    ucp_request_param_t request{};
    request.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    request.user_data = &pending;
    request.cb.send = [](void* finished, ucs_status_t status, void* told) {
      static_cast<Pending*>(told)->on_done(status == UCS_OK);
      ucp_request_free(finished);
    };
    return request;
  }

  /// UCX calls back only for an operation that it could not end at once.
  static void follow(ucs_status_ptr_t outcome, Pending& pending) {
    if (!UCS_PTR_IS_PTR(outcome)) pending.on_done(outcome == nullptr);
  }

  ucp_ep_h endpoint(int pe) {
    if (endpoints_[pe] != nullptr) return endpoints_[pe];
    ucp_ep_params_t peer{};
    peer.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER;
    peer.address = reinterpret_cast<const ucp_address_t*>(addresses_[pe].data());
    peer.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    peer.err_handler = {note_error, this};
    ucp_ep_h made = nullptr;
    return ucp_ep_create(worker_.get(), &peer, &made) == UCS_OK ? endpoints_[pe] = made : nullptr;
  }

  /// By force, which needs nothing of the peer.
  void close(int pe) {
    ucp_ep_h open = std::exchange(endpoints_[pe], nullptr);
    if (open == nullptr) return;
    ucp_request_param_t force{};
    force.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    force.flags = UCP_EP_CLOSE_FLAG_FORCE;
    ucs_status_ptr_t closing = ucp_ep_close_nbx(open, &force);
    if (!UCS_PTR_IS_PTR(closing)) return;
    while (ucp_request_check_status(closing) == UCS_INPROGRESS) ucp_worker_progress(worker_.get());
    ucp_request_free(closing);
  }

  bool has_rdma_ = false;
  bool reaches_gpu_memory_ = false;
  std::shared_ptr<ucp_context> context_;
  std::unique_ptr<ucp_worker, decltype(&ucp_worker_destroy)> worker_{nullptr, ucp_worker_destroy};
  int events_descriptor_ = -1;
  std::vector<std::string> addresses_;
  std::vector<ucp_ep_h> endpoints_;
  Events* events_ = nullptr;
};

std::unique_ptr<Fabric> open_ucx(const Fabric::Configuration& configuration) {
  return std::make_unique<UcxFabric>(configuration);
}

void divert_ucx_warnings(UcxModule::Warn* warn) {
  static UcxModule::Warn* const sink = warn;
  ucs_log_push_handler([](const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                          ucs_log_level_t level, const ucs_log_component_config_t* /*component*/,
                          const char* format, va_list arguments) {
    if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) return UCS_LOG_FUNC_RC_CONTINUE;
    char text[1024];
    std::vsnprintf(text, sizeof text, format, arguments);
    sink(text);
    return UCS_LOG_FUNC_RC_STOP;
  });
}

}  // namespace

SYMRA_MODULE(UcxModule){open_ucx, divert_ucx_warnings, ucp_get_version_string};

}  // namespace symra::detail
