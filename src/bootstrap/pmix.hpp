// The interface of the module that speaks to mpirun and srun.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace symra::detail::bootstrap {

struct PmixModule {
  static constexpr std::string_view kName = "pmix";

  int (*job_size)();
  int (*local_size)();

  /// Each process has one unique id, which `make_id` makes when it is first needed. This returns that of the
  /// first of `members`, who must all call it. `while_waiting` is called now and then, and may throw.
  std::string (*first_members_id)(const std::vector<int>& members,
                                  const std::function<std::string()>& make_id,
                                  const std::function<void()>& while_waiting);
};

}  // namespace symra::detail::bootstrap
