#include "support/harness.hpp"

#include <cstdlib>
#include <thread>

namespace symra::tests {

namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Options test_options(const Job& job) {
  const std::string_view hosts = variable("TEST_HOSTS");
  // The deadline turns a hang into a failure that explains itself.
  return {.job = job,
          .timeout = Seconds(120),
          .cpu_uses_proxy = variable("TEST_PROXY") == "1",
          .pretend_hosts = {hosts.begin(), hosts.end()}};
}

void on_job(int count, const std::function<void(Options)>& body) {
  const auto run = [&](const Job& job) {
    SCOPED_TRACE(::testing::Message() << "PE " << job.pe << " of " << count);
    try {
      Options options = test_options(job);
      options.members = sequence(count, 0);
      body(options);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  };
  if (const Job job = current_job(); job.pe_count > 1) {
    ASSERT_LE(count, job.pe_count) << "the job is too small for this test";
    if (job.pe < count) run(job);
    return;
  }
  const std::string id = make_unique_id("lo");
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int pe = 0; pe < count; ++pe) threads.emplace_back(run, Job{pe, count, id});
}

void on_pes(int count, const std::function<void(Instance&)>& body, const Options& options) {
  on_job(count, [&](const Options& job) {
    Options merged = options;
    merged.job = job.job;
    merged.members = job.members;
    merged.timeout = options.timeout ? options.timeout : job.timeout;
    merged.cpu_uses_proxy |= job.cpu_uses_proxy;
    if (merged.pretend_hosts.empty()) merged.pretend_hosts = job.pretend_hosts;
    Instance instance(merged);
    body(instance);
  });
}

bool on_cuda() {
  return !variable("SYMRA_DEVICE").empty() && parse<Device>(variable("SYMRA_DEVICE")) == Device::cuda;
}

bool over_network() { return variable("SYMRA_LINKS") == "network" || !variable("TEST_HOSTS").empty(); }

int rounds(int full) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__) || defined(SYMRA_EMULATED)
  constexpr bool kSlow = true;
#else
  constexpr bool kSlow = false;
#endif
  return kSlow || on_cuda() || over_network() ? std::max(full / 50, std::min(full, 10)) : full;
}

void expect_error(ErrorCode code, std::initializer_list<std::string> parts,
                  const std::function<void()>& call) {
  try {
    call();
    ADD_FAILURE() << "no error; expected one with " << ::testing::PrintToString(std::vector(parts));
  } catch (const Error& error) {
    EXPECT_EQ(static_cast<int>(error.code()), static_cast<int>(code)) << error.what();
    for (const std::string& part : parts) EXPECT_THAT(error.what(), ::testing::HasSubstr(part));
  }
}

std::int64_t sum_over(const Team& team, std::int64_t value) {
  team.allreduce(&value, &value, 1);
  return value;
}

}  // namespace symra::tests
