// OpenSHMEM's profiling interface: each call under a second name that starts with p. No call of the library
// goes through another, so a tool that replaces one sees only the program's own calls.
#pragma once

#include "detail/pshmem.h"
#include "shmem.h"
