#pragma once

#include "../shmemx.h"
