// A PE's heap stays within reach after it has closed, and over the network that takes a process to serve it.
// So a closed instance lingers in the background until its peers have closed too, and a process that ends in
// success waits for that.
#pragma once

#include <memory>

namespace symra::detail {

class Context;

/// Throws in a child that was forked while its parent used the network, since UCX would hang there.
void refuse_inherited_network();

/// Has the end of the process complete the context's puts and stop its progress thread, if it is still open.
void watch_for_exit(const std::shared_ptr<Context>& context);

/// Keeps a closed context for as long as a peer needs it.
void linger(std::shared_ptr<Context> context);

}  // namespace symra::detail
