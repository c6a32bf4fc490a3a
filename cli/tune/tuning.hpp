// `symra tune`: a search for every shape, operator and type, whose results are saved as they come.
#pragma once

#include "matmul/tools.hpp"

namespace symra::tools {

void print_shapes(const TuneRequest& request);
void check_tune(const TuneRequest& request, int pes);
int run_tune(const TuneRequest& request);

}  // namespace symra::tools
