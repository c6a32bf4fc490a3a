#include "links/network/records.hpp"

#include <cstring>

#include "support/harness.hpp"

namespace symra::detail {
namespace {

bool is_accepted(const Record& record) {
  static std::byte heap[1024];
  static const std::byte payload[64]{};
  const FindInHeap find = [](HeapKind /*kind*/, Span span) {
    return span.offset < sizeof heap && span.bytes <= sizeof heap - span.offset ? heap + span.offset
                                                                                : nullptr;
  };
  return read_access(record, {payload, record.payload_bytes}, find).has_value();
}

Record rows_at(RecordKind kind, std::uint64_t offset, std::uint64_t rows, std::uint64_t columns,
               std::uint64_t pitch) {
  const auto payload_bytes = static_cast<std::uint32_t>(kind == RecordKind::put ? rows * columns : 0);
  return {.kind = kind,
          .payload_bytes = payload_bytes,
          .offset = offset,
          .value = (rows << 32) | columns,
          .extra = pitch};
}

TEST(Records, TransfersStayInsideTheHeap) {
  for (const RecordKind kind : {RecordKind::put, RecordKind::get}) {
    EXPECT_TRUE(is_accepted(rows_at(kind, 1016, 1, 8, 0)));
    EXPECT_FALSE(is_accepted(rows_at(kind, 1017, 1, 8, 0)));
    EXPECT_TRUE(is_accepted(rows_at(kind, 0, 2, 8, 1016)));
    EXPECT_FALSE(is_accepted(rows_at(kind, 0, 2, 8, 1017)));
    EXPECT_FALSE(is_accepted(rows_at(kind, 0, 3, 8, std::uint64_t{1} << 63))) << "the pitch wraps round";
    EXPECT_FALSE(is_accepted(rows_at(kind, UINT64_MAX - 3, 1, 8, 0)));
  }
  EXPECT_FALSE(is_accepted(rows_at(RecordKind::get, 0, kMaxPayloadBytes + 1, 1, 0)))
      << "the reply would not fit";
  Record short_of_payload = rows_at(RecordKind::put, 0, 1, 16, 0);
  short_of_payload.payload_bytes = 8;
  EXPECT_FALSE(is_accepted(short_of_payload));
}

TEST(Records, WordsAreAlignedAndHaveAKnownAction) {
  const auto word = [](RecordKind kind, std::uint8_t bytes, auto action, std::uint64_t offset) {
    return Record{
        .kind = kind, .word_bytes = bytes, .action = static_cast<std::uint8_t>(action), .offset = offset};
  };
  EXPECT_TRUE(is_accepted(word(RecordKind::update, 4, WordAction::signal_add, 1020)));
  EXPECT_FALSE(is_accepted(word(RecordKind::update, 8, WordAction::signal_add, 1012)));
  EXPECT_FALSE(is_accepted(word(RecordKind::update, 2, WordAction::signal_add, 0)));
  EXPECT_FALSE(is_accepted(word(RecordKind::update, 0, WordAction::store, 0)));
  EXPECT_TRUE(is_accepted(word(RecordKind::fetch, 1, AtomicOp::bit_xor, 1023)));
  EXPECT_FALSE(is_accepted(word(RecordKind::fetch, 8, 7, 0)));
  EXPECT_FALSE(is_accepted(word(RecordKind::fetch, 16, AtomicOp::add, 0)));
  EXPECT_FALSE(is_accepted(word(RecordKind::packet, 16, 0, 1024)));
}

TEST(Records, OnlyTheFirstInAHeaderHasAPayload) {
  const std::byte data[5]{};
  const auto lengths_read = [&](std::uint32_t first, std::uint32_t second) {
    const Header header{{}, {{.payload_bytes = first}, {.payload_bytes = second}}};
    std::vector<std::size_t> lengths;
    const bool sound =
        read_records(std::as_bytes(std::span(&header, 1)), data, [&](const Record&, ByteView payload) {
          lengths.push_back(payload.size());
          return true;
        });
    return sound ? lengths : std::vector<std::size_t>();
  };
  EXPECT_THAT(lengths_read(5, 0), ::testing::ElementsAre(5, 0));
  EXPECT_THAT(lengths_read(4, 0), ::testing::IsEmpty());
  EXPECT_THAT(lengths_read(5, 5), ::testing::IsEmpty());
}

TEST(Records, AMessageMustEndWithItsLastRecord) {
  const std::byte header[sizeof(Envelope)]{};
  const Record record = rows_at(RecordKind::put, 0, 1, 5, 0);
  std::vector<std::byte> data(2 * bytes_in_message(record));
  for (const std::size_t at : {std::size_t{0}, data.size() / 2})
    std::memcpy(&data[at], &record, sizeof record);
  for (std::size_t length = 0; length <= data.size(); ++length) {
    std::size_t visits = 0;
    const bool sound = read_records(header, ByteView(data).first(length),
                                    [&](const Record&, ByteView) { return ++visits != 0; });
    EXPECT_EQ(sound, length % bytes_in_message(record) == 0) << length;
    EXPECT_EQ(visits, length / bytes_in_message(record));
  }
}

}  // namespace
}  // namespace symra::detail
