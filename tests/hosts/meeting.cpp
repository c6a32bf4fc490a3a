#include "hosts/meeting.hpp"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include "bootstrap/rendezvous.hpp"

namespace symra::tests {

Meeting meet(const Options& options) {
  const detail::Settings settings = detail::read_settings(options);
  const detail::Membership membership(settings, options);
  const auto text_of = [&](int pe) {
    std::string text = options.name + std::to_string(membership.job_pes[pe]);
    text.resize(detail::kMaxMessageBytes - pe, static_cast<char>(pe));
    return text;
  };
  detail::Rendezvous rendezvous(membership, settings);
  rendezvous.run([&] {
    detail::Message mine{text_of(membership.pe), {}};
    for (std::size_t i = 0; i < detail::kMaxMessageFiles; ++i)
      mine.files.emplace_back(eventfd(0, EFD_CLOEXEC));
    const std::vector<detail::Message> all = rendezvous.all_gather(std::move(mine));
    for (int pe = 0; pe < membership.size(); ++pe) {
      const bool is_here = rendezvous.hosts().at(pe) == rendezvous.hosts().at(membership.pe);
      EXPECT_TRUE(all.at(pe).bytes == text_of(pe)) << "from PE " << pe;
      EXPECT_EQ(all.at(pe).files.size(), is_here ? detail::kMaxMessageFiles : 0) << "from PE " << pe;
    }
    rendezvous.all_gather({});
  });
  return {rendezvous.hosts(), rendezvous.interface()};
}

}  // namespace symra::tests
