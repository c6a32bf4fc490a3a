#pragma once

namespace symra::aclshmem {

/// Must follow every change to a heap, so that its second views show the same blocks.
void update_second_views();

}  // namespace symra::aclshmem
