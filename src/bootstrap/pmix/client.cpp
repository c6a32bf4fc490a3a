#include <pmix.h>
#include <unistd.h>

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "base/fail.hpp"
#include "base/module.hpp"
#include "bootstrap/patience.hpp"
#include "bootstrap/pmix.hpp"

namespace symra::detail::bootstrap {
namespace {

constexpr const char* kIdKey = "symra.id";

void check_status(pmix_status_t status, std::string_view action) {
  if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
    fail(ErrorCode::rendezvous, "cannot {} through PMIx: {}", action, PMIx_Error_string(status));
  }
}

/// A PMIx fence, which carries its members' ids to each other. Getting an id without one fails in a program
/// that has called MPI_Init.
struct Fence {
  std::vector<pmix_proc_t> members;
  pmix_info_t collect{};
  std::promise<pmix_status_t> promise;
  std::shared_future<pmix_status_t> status = promise.get_future().share();
};

/// PMIx allows a process one connection, and the launcher takes an exit with it open for a failure.
class Client {
 public:
  static Client& get() {
    static Client client;
    return client;
  }

  int count(const char* key) { return static_cast<int>(look_up(PMIX_RANK_WILDCARD, key)->data.uint32); }

  std::string id_of(int rank) { return look_up(rank, kIdKey)->data.string; }

  /// One fence serves all instances of the same members, so threads that create them need no common order.
  std::shared_future<pmix_status_t> fence(const std::set<int>& ranks,
                                          const std::function<std::string()>& make_id) {
    const std::lock_guard lock(mutex_);
    if (fences_.empty()) publish(make_id());
    const auto [entry, is_new] = fences_.try_emplace(ranks);
    if (is_new) start(entry->second, ranks);
    return entry->second.status;
  }

 private:
  struct Release {
    void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
  };

  Client() {
    if (const pmix_status_t status = PMIx_Init(&self_, nullptr, 0); status != PMIX_SUCCESS) {
      fail(ErrorCode::rendezvous,
           "PMIX_RANK is set, but the launcher does not answer ({}); to run alone, set SYMRA_PE_COUNT=1",
           PMIx_Error_string(status));
    }
  }

  ~Client() {
    if (getpid() == process_) PMIx_Finalize(nullptr, 0);
  }

  [[nodiscard]] pmix_proc_t process(pmix_rank_t rank) const {
    pmix_proc_t other = self_;
    other.rank = rank;
    return other;
  }

  std::unique_ptr<pmix_value_t, Release> look_up(pmix_rank_t rank, const char* key) {
    const pmix_proc_t owner = process(rank);
    pmix_value_t* value = nullptr;
    check_status(PMIx_Get(&owner, key, nullptr, 0, &value), fmt::format("get {}", key));
    return std::unique_ptr<pmix_value_t, Release>(value);
  }

  static void publish(std::string id) {
    pmix_value_t value{};
    value.type = PMIX_STRING;
    value.data.string = id.data();
    check_status(PMIx_Put(PMIX_GLOBAL, kIdKey, &value), "publish this PE's address");
    check_status(PMIx_Commit(), "publish this PE's address");
  }

  void start(Fence& fence, const std::set<int>& ranks) {
    for (const int rank : ranks) fence.members.push_back(process(rank));
    if (std::ssize(ranks) == count(PMIX_JOB_SIZE)) fence.members = {process(PMIX_RANK_WILDCARD)};
    const bool yes = true;
    PMIX_INFO_LOAD(&fence.collect, PMIX_COLLECT_DATA, &yes, PMIX_BOOL);
    const auto finish = [](pmix_status_t status, void* self) {
      static_cast<Fence*>(self)->promise.set_value(status);
    };
    const pmix_status_t status =
        PMIx_Fence_nb(fence.members.data(), fence.members.size(), &fence.collect, 1, finish, &fence);
    if (status != PMIX_SUCCESS) finish(status, &fence);
  }

  pid_t process_ = getpid();
  pmix_proc_t self_{};
  std::mutex mutex_;
  std::map<std::set<int>, Fence> fences_;
};

std::string first_members_id(const std::vector<int>& members, const std::function<std::string()>& make_id,
                             const std::function<void()>& while_waiting) {
  const auto status = Client::get().fence({members.begin(), members.end()}, make_id);
  while (status.wait_for(kPollInterval) != std::future_status::ready) while_waiting();
  check_status(status.get(), "meet the other PEs");
  return Client::get().id_of(members.front());
}

}  // namespace

SYMRA_MODULE(PmixModule){[] { return Client::get().count(PMIX_JOB_SIZE); },
                         [] { return Client::get().count(PMIX_LOCAL_SIZE); }, first_members_id};

}  // namespace symra::detail::bootstrap
