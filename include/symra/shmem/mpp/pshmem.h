#pragma once

#include "../pshmem.h"
