#pragma once

#include "../../shmem.h"
