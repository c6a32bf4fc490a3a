#include <cstdio>
#include <symra/symra.hpp>

int main() {
  const symra::Instance symra;
  const int next = (symra.pe() + 1) % symra.pe_count();

  const auto inbox = symra.allocate<int>(1);  // the same block on every PE
  symra.put_value(inbox, symra.pe() + 1, next);
  symra.barrier();

  const int received = symra.get_value(inbox, symra.pe());
  int total = 0;
  symra.world().allreduce(&total, &received, 1);

  std::printf("PE %d received %d of %d\n", symra.pe(), received, total);
  return total == symra.pe_count() * (symra.pe_count() + 1) / 2 ? 0 : 1;
}
