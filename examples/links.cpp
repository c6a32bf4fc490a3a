// Each PE sends to the next over every link that reaches it, and then over all of them at once.
// Inside one host, SYMRA_LINKS=all adds the network to the mapped and copy links.
#include <cstdio>
#include <numeric>
#include <string>
#include <symra/symra.hpp>
#include <vector>

int main() {
  using symra::Link;
  using symra::Route;
  constexpr int kCount = 1 << 20;

  const symra::Instance symra;
  const int next = (symra.pe() + 1) % symra.pe_count();
  const int previous = (symra.pe() + symra.pe_count() - 1) % symra.pe_count();
  const auto outbox = symra.allocate_local<int>(kCount);
  const auto inbox = symra.allocate<int>(kCount);

  int round = 0;
  const auto message_of = [&](int pe) {
    std::vector<int> message(kCount);
    std::iota(message.begin(), message.end(), (1000 * round) + pe);
    return message;
  };

  bool all_right = true;
  const auto send = [&](const std::string& name, const Route& route) {
    ++round;
    const std::vector<int> message = message_of(symra.pe());
    symra.copy(outbox, message, kCount);
    symra.put(inbox, outbox, kCount, next, route);
    symra.barrier();  // completes the put, over however many links

    std::vector<int> received(kCount);
    symra.copy(received, inbox, kCount);
    all_right = all_right && received == message_of(previous);
    std::printf("PE %d sent to PE %d: %s\n", symra.pe(), next, name.c_str());
    symra.barrier();
  };

  // A call that names a link which does not reach its PE throws, so ask first.
  const Link usual = symra.reaches(next, Link::mapped) ? Link::mapped : Link::network;
  for (const Link wanted : {Link::mapped, Link::copy, Link::network}) {
    const Link link = symra.reaches(next, wanted) ? wanted : usual;
    send(std::string(name_of(link)), link);
  }

  const auto share = [&](Link link, double parts) { return symra.reaches(next, link) ? parts : 0; };
  send("striped 3:2:1",
       Route::striped(share(Link::mapped, 3), share(Link::copy, 2), share(Link::network, 1)));
  send("striped as measured", Route::measured());

  if (!all_right) std::printf("PE %d received wrong data\n", symra.pe());
  return all_right ? 0 : 1;
}
