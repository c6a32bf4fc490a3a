// The runtime's devices, streams and ordinary memory.
#include "aclshmem/device.hpp"

#include <cstring>
#include <mutex>

#include "aclshmem/logging.hpp"
#include "shmem/transfers.hpp"
#include "symra/aclshmem.hpp"

namespace symra::aclshmem {
namespace {

using shmem::as_bytes;

/// Locks the runtime's books for as long as it lives.
class Books {
 public:
  struct OpenDevice {
    Instance instance;
    std::optional<Stream> default_stream{};
  };

  struct Contents {
    std::map<int, OpenDevice> devices;  ///< By GPU. The CPU is -1, whatever id it was given.
    OpenDevice* chosen = nullptr;
    std::map<void*, std::unique_ptr<Stream>> streams;
    std::map<void*, Buffer<std::byte>> memory;
  };

  Contents* operator->() const { return &contents_; }

  /// Without an id it is SYMRA_GPU's, or the first.
  void choose(std::optional<int> id) const {
    auto found = contents_.devices.find(contents_.devices.contains(-1) ? -1 : id.value_or(-1));
    if (found == contents_.devices.end()) {
      configure_log();
      Instance opened({.job = Job{}, .gpu = id, .links = LinkPolicy::mapped});
      const int gpu = opened.gpu();
      found = contents_.devices.emplace(gpu, OpenDevice{std::move(opened)}).first;
    }
    contents_.chosen = &found->second;
  }

  [[nodiscard]] OpenDevice& device() const {
    if (contents_.chosen == nullptr) choose(std::nullopt);
    return *contents_.chosen;
  }

 private:
  static Contents& shared_contents() {
    static auto* contents = new Contents;  // Exit handlers may still use it.
    return *contents;
  }

  static inline std::mutex mutex;
  std::lock_guard<std::mutex> lock_{mutex};
  Contents& contents_ = shared_contents();
};

void check_device(int id) {
  if (id < 0) fail(ErrorCode::invalid_argument, "there is no device {}", id);
}

void check_fit(std::size_t bytes, std::size_t room) {
  if (bytes > room)
    fail(ErrorCode::invalid_argument, "{} bytes do not fit in a destination of {}", bytes, room);
}

aclError allocate_ordinary(const char* name, void** memory, std::size_t bytes, HeapKind side) {
  return runtime_code_from(name, [&] {
    required(memory, "the pointer for the result") = nullptr;
    if (bytes == 0) fail(ErrorCode::invalid_argument, "the size is 0");
    const Books books;
    const Instance& device = books.device().instance;
    const bool pinned = side == HeapKind::host && device.device() == Device::cuda;
    Buffer<std::byte> buffer =
        pinned ? device.allocate<std::byte>(bytes, side) : device.allocate_local<std::byte>(bytes);
    *memory = buffer.data();
    books->memory.emplace(*memory, std::move(buffer));
  });
}

aclError free_ordinary(const char* name, void* memory) {
  return runtime_code_from(name, [&] {
    if (Books()->memory.erase(memory) == 0)
      fail(ErrorCode::invalid_argument, "{} is not from aclrtMalloc or aclrtMallocHost, or was freed already",
           memory);
  });
}

}  // namespace

const Instance& current_device() { return Books().device().instance; }

Stream& stream(void* handle) {
  const Books books;
  if (handle == nullptr) {
    Books::OpenDevice& device = books.device();
    if (!device.default_stream) device.default_stream.emplace(device.instance);
    return *device.default_stream;
  }
  const auto found = books->streams.find(handle);
  if (found == books->streams.end())
    fail(ErrorCode::invalid_argument, "{} is not from aclrtCreateStream, or was destroyed already", handle);
  return *found->second;
}

SYMRA_BEGIN_C_API

aclError aclInit(const char* /*config_path*/) { return runtime_code_from(__func__, configure_log); }

// Streams and memory last until they are given back, or the process ends.
aclError aclFinalize() { return ACL_SUCCESS; }

aclError aclrtSetDevice(int32_t device) {
  return runtime_code_from(__func__, [&] {
    check_device(device);
    Books().choose(device);
  });
}

aclError aclrtResetDevice(int32_t device) {
  return runtime_code_from(__func__, [&] { check_device(device); });
}

aclError aclrtCreateStream(aclrtStream* stream) {
  return runtime_code_from(__func__, [&] {
    auto created = std::make_unique<Stream>(current_device());
    required(stream, "the pointer for the result") = created.get();
    Books()->streams.emplace(*stream, std::move(created));
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  if (stream == nullptr) return ACL_ERROR_INVALID_PARAM;
  const aclError code = runtime_code_from(__func__, [&] {
    try {
      aclshmem::stream(stream).synchronize();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::ended) throw;  // Programs destroy their streams after finalizing.
    }
  });
  Books()->streams.erase(stream);
  return code;
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return runtime_code_from(__func__, [&] { aclshmem::stream(stream).synchronize(); });
}

aclError aclrtMalloc(void** memory, size_t bytes, aclrtMemMallocPolicy /*policy*/) {
  return allocate_ordinary(__func__, memory, bytes, HeapKind::device);
}
aclError aclrtMallocHost(void** memory, size_t bytes) {
  return allocate_ordinary(__func__, memory, bytes, HeapKind::host);
}

aclError aclrtFree(void* memory) { return free_ordinary(__func__, memory); }
aclError aclrtFreeHost(void* memory) { return free_ordinary(__func__, memory); }

aclError aclrtMemcpy(void* dest, size_t dest_bytes, const void* source, size_t bytes,
                     aclrtMemcpyKind /*kind*/) {
  return runtime_code_from(__func__, [&] {
    check_fit(bytes, dest_bytes);
    current_device().copy(as_bytes(dest), as_bytes(source), bytes);
  });
}

aclError aclrtMemcpyAsync(void* dest, size_t dest_bytes, const void* source, size_t bytes,
                          aclrtMemcpyKind /*kind*/, aclrtStream stream) {
  return runtime_code_from(__func__, [&] {
    check_fit(bytes, dest_bytes);
    aclshmem::stream(stream).copy(as_bytes(dest), as_bytes(source), bytes);
  });
}

aclError aclrtMemset(void* dest, size_t dest_bytes, int32_t value, size_t bytes) {
  return runtime_code_from(__func__, [&] {
    check_fit(bytes, dest_bytes);
    const Instance& device = current_device();
    if (device.device() == Device::cpu && dest != nullptr) return (void)std::memset(dest, value, bytes);
    // The C++ API has no fill, so the filled part doubles with each copy.
    const std::vector<std::byte> seed(std::min<std::size_t>(bytes, 4096), static_cast<std::byte>(value));
    device.copy(as_bytes(dest), seed.data(), seed.size());
    for (std::size_t done = seed.size(); done < bytes; done *= 2)
      device.copy(as_bytes(dest) + done, as_bytes(dest), std::min(done, bytes - done));
  });
}

SYMRA_END_C_API

}  // namespace symra::aclshmem
