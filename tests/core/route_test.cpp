// Transfers that name their links, or take several at once.
#include "support/harness.hpp"
#include "symra/kernel.hpp"

namespace symra::tests {
namespace {

const Options every_link{.links = LinkPolicy::all, .pretend_hosts = {0}};

enum class Manner : std::uint8_t { blocking, until_quiet, queued, replayed };

void check_route(const Instance& instance, const Route& route, std::size_t count, Manner manner) {
  const int peer = 1 - instance.pe();
  const auto remote = instance.allocate<int>(count + 2);
  const auto source = instance.allocate_local<int>(count);
  const auto back = instance.allocate_local<int>(count);
  int* target = remote.data() + 1;
  upload(instance, source.data(), sequence(count, 1 + instance.pe()));
  upload(instance, back.data(), std::vector<int>(count));
  Stream stream(instance);
  const auto there_and_back = [&](OnStream on) {
    instance.put(target, source, count, peer, route, on);
    instance.quiet(on);
    instance.get(back, target, count, peer, route, on);
  };
  if (manner == Manner::until_quiet) {
    instance.put_nbi(target, source, count, peer, route);
    instance.fence();
    instance.get_nbi(back, target, count, peer, route);
  } else if (manner == Manner::replayed) {
    stream.replay(stream.capture([&] { there_and_back(stream); }));
  } else {
    there_and_back(manner == Manner::queued ? OnStream(stream) : OnStream());
  }
  stream.synchronize();
  instance.barrier();
  std::vector<int> landed = sequence(count + 2, peer);
  landed.front() = landed.back() = 0;
  EXPECT_TRUE(download(instance, remote) == landed);
  EXPECT_TRUE(download(instance, back) == download(instance, source));
}

const Route routes[] = {Link::mapped,
                        Link::copy,
                        Link::network,
                        Route::striped(3, 2),
                        Route::striped(0, 1, 1),
                        Route::striped(1, 1, 1),
                        Route::measured()};

TEST(Routes, CarryEveryByteInEveryManner) {
  const auto body = [](Instance& instance) {
    for (const Route& route : routes) {
      for (const std::size_t count : {1, 1001, 300'001}) {
        for (const Manner manner :
             {Manner::blocking, Manner::until_quiet, Manner::queued, Manner::replayed}) {
          SCOPED_TRACE(::testing::Message() << "route " << &route - routes << ", " << count << " in manner "
                                            << static_cast<int>(manner));
          check_route(instance, route, count, manner);
        }
      }
    }
  };
  on_pes(2, body, every_link);
}

TEST(Routes, ASignalFollowsEveryPart) {
  const auto body = [](Instance& instance) {
    constexpr std::size_t kCount = 50'000;
    const auto payload = instance.allocate<int>(kCount);
    const auto arrived = instance.allocate<int>(1);
    const auto source = instance.allocate_local<int>(kCount);
    Stream stream(instance);
    for (int round = 1; round <= 4 * std::ssize(routes); ++round) {
      upload(instance, source.data(), std::vector(kCount, round));
      instance.put_signal(payload, source, kCount, arrived, 1, SignalOp::add, 1 - instance.pe(),
                          routes[round % std::size(routes)], round % 2 == 0 ? OnStream(stream) : OnStream());
      instance.wait_until(arrived, Compare::eq, round);
      EXPECT_TRUE(download(instance, payload) == std::vector(kCount, round)) << "round " << round;
      stream.synchronize();
      instance.barrier();
    }
  };
  on_pes(2, body, every_link);
}

TEST(Routes, ALongPlainTransferIsWholeHoweverItGoes) {
  on_pes(2, [](Instance& instance) {
    constexpr std::size_t kCount = (9 << 20) + 1;
    const auto remote = instance.allocate<int>(kCount);
    const std::vector<int> values = sequence(kCount, 5);
    if (instance.pe() == 0) instance.put(remote, values, kCount, 1);
    instance.barrier();
    std::vector<int> back(kCount);
    instance.get(back, remote, kCount, 1);
    EXPECT_TRUE(back == values);
  });
}

TEST(Routes, ThatCannotBeTakenAreRefused) {
  const auto body = [](Instance& instance) {
    const auto word = instance.allocate<int>(1);
    const int value = 1;
    const auto put = [&](int pe, Route route) {
      return [=, &instance, &word] { instance.put(word, &value, 1, pe, route); };
    };
    if (instance.pe() == 0) {
      expect_error(ErrorCode::unsupported, {"network link", "PE 1", "SYMRA_LINKS=all"},
                   put(1, Link::network));
      expect_error(ErrorCode::unsupported, {"copy link", "PE 2", "only over the network"},
                   put(2, Route::striped(0, 1, 1)));
      for (const double share : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()})
        expect_error(ErrorCode::invalid_argument, {"shares"}, put(1, Route::striped(share, 0)));
    }
    instance.barrier();
    EXPECT_EQ(download(instance, word).front(), 0);
  };
  on_pes(3, body, {.links = LinkPolicy::automatic, .pretend_hosts = {0, 0, 1}});
}

SYMRA_HD void put_over_two_links(Block block, View view, int* target, const int* source, int* back,
                                 std::size_t each, Link second) {
  const std::size_t first = block.index() * each;
  const Link link = block.index() == 0 ? Link::mapped : second;
  put_nbi(block, view, target + first, source + first, each, 1 - view.pe(), link);
  quiet(block, view);
  get_nbi(block, view, back + first, target + first, each, 1 - view.pe(), link);
  quiet(block, view);
}

TEST(Routes, BlocksOfOneKernelUseDifferentLinks) {
  const auto body = [](Instance& instance) {
    constexpr std::size_t kEach = 10'001;
    const auto target = instance.allocate<int>(2 * kEach);
    const auto source = instance.allocate_local<int>(2 * kEach);
    const auto back = instance.allocate_local<int>(2 * kEach);
    upload(instance, source.data(), sequence(2 * kEach, instance.pe()));
    Stream stream(instance);
    launch<put_over_two_links>(stream, {.blocks = 2}, instance, target, source, back, kEach, Link::network);
    stream.synchronize();
    instance.barrier();
    EXPECT_EQ(download(instance, target), sequence(2 * kEach, 1 - instance.pe()));
    EXPECT_EQ(download(instance, back), sequence(2 * kEach, instance.pe()));
    expect_error(ErrorCode::invalid_argument, {"in a kernel", "copy link does not reach"}, [&] {
      instance.barrier();
      launch<put_over_two_links>(stream, {.blocks = 2}, instance, target, source, back, kEach, Link::copy);
      stream.synchronize();
    });
  };
  on_pes(2, body, every_link);
}

}  // namespace
}  // namespace symra::tests
