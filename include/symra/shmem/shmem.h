// OpenSHMEM 1.6 and the ACLSHMEM host API. Build with oshcc or oshc++.
#pragma once

#include "detail/aclshmem.h"
#include "detail/generics.h"
#include "detail/openshmem.h"
