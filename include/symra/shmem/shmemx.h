// The specification's place for vendor extensions. Symra's are in its C++ API instead.
#pragma once

#include "shmem.h"
