// The names that code in the manual may use without declaring them. It is only compiled, so none is defined.
#pragma once

#include <symra/shmem/acl/acl.h>
#include <symra/shmem/shmem.h>

#include <symra/aclshmem.hpp>
#include <symra/kernel.hpp>
#include <symra/matmul.hpp>

extern symra::Instance instance;
extern symra::Team team;
extern symra::Stream stream;
extern symra::Block block;
extern symra::View view;

extern int pe;
extern std::size_t count, m, k, n;
extern float *target, *source, *sum, *gradient;
extern symra::BFloat16 *a, *b, *c;
extern std::uint64_t* done;
