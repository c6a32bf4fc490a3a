// How other launchers' variables are read. tests/hosts/ has the jobs that span hosts.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "process/children.hpp"

namespace symra::tests {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using Variables = std::vector<std::pair<const char*, std::string>>;

void set_all(const Variables& variables) {
  for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
}

Variables torch_variables(int rank, int size) {
  return {{"RANK", std::to_string(rank)},
          {"WORLD_SIZE", std::to_string(size)},
          {"LOCAL_WORLD_SIZE", std::to_string(size)},
          {"MASTER_ADDR", "localhost"},
          {"MASTER_PORT", std::to_string(getppid())}};
}

Variables mpirun_variables(int rank, int size) {
  return {{"PMIX_RANK", std::to_string(rank)},
          {"PMIX_NAMESPACE", std::to_string(getppid())},
          {"OMPI_COMM_WORLD_SIZE", std::to_string(size)},
          {"OMPI_COMM_WORLD_LOCAL_SIZE", std::to_string(size)}};
}

void in_a_child(const std::function<void()>& body) {
  Children(1).start(0, [&](const Options&) { body(); });
}

TEST(Launchers, AJobOnOneHostLoadsNoModuleEvenIfAPeIsLate) {
  for (const auto variables : {torch_variables, mpirun_variables}) {
    Children(2).start_all([&](const Options& options) {
      set_all(variables(options.job->pe, 2));
      if (options.job->pe == 1) std::this_thread::sleep_for(200ms);
      const Instance instance;
      EXPECT_EQ(instance.pe(), options.job->pe);
      EXPECT_EQ(sum_over(instance.world(), 2), 4);
      std::ifstream maps("/proc/self/maps");
      for (std::string line; std::getline(maps, line);) {
        EXPECT_THAT(line, ::testing::Not(::testing::ContainsRegex("libssl|libpmix")));
      }
    });
  }
}

TEST(Launchers, TheInnermostWins) {
  in_a_child([] {
    set_all(torch_variables(1, 2));
    set_all(mpirun_variables(2, 3));
    EXPECT_EQ(current_job().pe, 2);
    set_all({{"LOCAL_RANK", "1"}});
    EXPECT_EQ(current_job().pe, 1);
    set_all({{"SYMRA_JOB", "tcp://localhost:1"}});
    EXPECT_EQ(current_job().pe_count, 2);
    EXPECT_EQ(current_job().address, "tcp://localhost:1");
    set_all({{"SYMRA_PE_COUNT", "1"}});
    EXPECT_EQ(Instance().pe_count(), 1);
  });
}

TEST(Launchers, ALoneProgramInAnAllocationOrAmongStrayVariablesIsOnePe) {
  for (const Variables& variables :
       {Variables{{"RANK", "3"}, {"WORLD_SIZE", "4"}},
        Variables{{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "4"}}, mpirun_variables(0, 1)}) {
    in_a_child([&] {
      set_all(variables);
      EXPECT_EQ(current_job().address, "");
      EXPECT_EQ(Instance().pe_count(), 1);
    });
  }
}

TEST(Launchers, AWaitThatOnlyVariablesCausedSaysSo) {
  in_a_child([] {
    set_all(torch_variables(1, 2));
    ::testing::internal::CaptureStderr();
    expect_error(ErrorCode::timeout, {"for PE 0 to join", "SYMRA_PE_COUNT=1"},
                 [] { const Instance instance({.start_timeout = 6s}); });
    EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("RANK and WORLD_SIZE say"));
  });
}

TEST(Launchers, ThoseThatCannotBeUsedAreNamed) {
  const auto expect_refusal = [](const Variables& variables, ErrorCode code, const char* text) {
    in_a_child([&] {
      set_all(variables);
      expect_error(code, {text}, [] { const Instance instance; });
      EXPECT_EQ(Instance({.job = Job{}}).pe_count(), 1);
    });
  };
  expect_refusal({{"SLURM_STEP_NUM_TASKS", "4"}}, ErrorCode::unsupported, "srun --mpi=pmix");
  expect_refusal({{"PMI_SIZE", "4"}}, ErrorCode::unsupported, "set SYMRA_PE from PMI_RANK");
  expect_refusal(torch_variables(-1, 2), ErrorCode::invalid_setting, "RANK: \"-1\"");
  expect_refusal(torch_variables(2, 2), ErrorCode::invalid_setting, "PE 2 is out of range");
}

}  // namespace
}  // namespace symra::tests
