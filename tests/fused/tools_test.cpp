// `symra matmul` and `symra tune`, from a shell.
#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <fstream>

#include "cli/shell.hpp"
#include "symra/matmul_table.hpp"

namespace symra::cli {
namespace {

using testing::HasSubstr;

class MatmulTools : public ShellTest {
 protected:
  void save(const std::string& name, std::string_view bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
  }

  void save(const std::string& name, const std::vector<float>& values) const {
    save(name, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }

  [[nodiscard]] std::vector<float> floats_in(const std::string& name) const {
    const std::string bytes = read(name);
    std::vector<float> values(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  /// Two PEs' A, 3 x 2, and B, 2 x 1.
  void save_operands() const {
    save("pe_0_a.bin", {1, 2, 3, 4, 5, 6});
    save("pe_1_a.bin", {0, 1, 1, 0, 2, 2});
    save("pe_0_b.bin", std::vector<float>{10, 1});
    save("pe_1_b.bin", std::vector<float>{1000, 100});
  }

  Outcome matmul(const std::string& options) {
    return run(
        "symra matmul -n 2 --table none --workspace 1M --dtype f32 --shape 3,2,1 --data . --repeats 1 " +
        options);
  }

  static void expect_refusal(const Outcome& outcome, const std::string& why) {
    EXPECT_NE(outcome.status, 0) << why;
    EXPECT_THAT(outcome.errors, HasSubstr(why));
    EXPECT_EQ(outcome.output, "");
  }

  Outcome dry_run(std::string_view text, const std::string& options = "") {
    save("shapes.csv", text);
    return run("symra tune --dry-run --shapes shapes.csv " + options);
  }
};

TEST_F(MatmulTools, MatmulWritesEachOperatorsResult) {
  save_operands();
  for (const char* op : {"matmul-allreduce", "matmul-reduce-scatter"}) {
    const Outcome outcome = matmul(fmt::format("--op {} --mode graph", op));
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    for (const char* part : {"check: passed", "GEMM alone", "unfused pair", "\nfused"})
      EXPECT_THAT(outcome.output, HasSubstr(part));
    EXPECT_THAT(floats_in("output.bin"), testing::ElementsAre(112, 1034, 2256));
    std::filesystem::remove(folder / "output.bin");
  }
  EXPECT_EQ(matmul("--op allgather-matmul --trans-a --trans-b --gathered").status, 0);
  EXPECT_THAT(floats_in("output_gather_a.bin"), testing::ElementsAre(1, 4, 2, 5, 3, 6, 0, 0, 1, 2, 1, 2));
  EXPECT_THAT(floats_in("output.bin"), testing::ElementsAre(14, 25, 36, 0, 12, 12));
}

TEST_F(MatmulTools, MatmulFailsItsCheckOnNanAndInfinity) {
  save_operands();
  for (const float wild : {NAN, INFINITY}) {
    save("pe_1_a.bin", {0, 1, 1, 0, wild, 2});
    const Outcome outcome = matmul("--op matmul-reduce-scatter");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.errors, HasSubstr("the check failed: on PE 1, row 2, column 0"));
  }
}

TEST_F(MatmulTools, MatmulRefusesBadInputBeforeAnyWork) {
  save_operands();
  save("pe_1_b.bin", std::vector<float>{1});
  expect_refusal(matmul(""), "pe_1_b.bin is too short: it has 4 bytes");
  std::filesystem::remove(folder / "pe_1_b.bin");
  expect_refusal(matmul(""), "pe_1_b.bin: No such file");
  EXPECT_FALSE(std::filesystem::exists(folder / "output.bin"));
  expect_refusal(matmul("--gathered"), "needs --op allgather-matmul");
  expect_refusal(run("symra matmul -n 2 --shape 2000000000,2000000000,8"), "is too large");
  expect_refusal(run("symra matmul --shape 4,0,4"), "\"0\" is not a whole number");
  expect_refusal(run("symra matmul --shape 4,4"), "three sizes");
}

TEST_F(MatmulTools, ShapeFilesReadAlikeHoweverTheyWereSaved) {
  const std::string clean = "M,K,N,Transpose A,Transpose B\n1,4096,32000,0,1\n16,7,3,0,0\n";
  const std::string with_title = R"(Shapes of a 7" model, 2 PEs

 "Transpose B" , N ,Layer,K,M
yes,"32,000","a, ""b""
c",4096.0,1
# a note
,3,,7,16
)";
  std::string wide = "\xff\xfe";
  for (const char letter : clean) wide.append({letter, '\0'});
  for (const std::string& text : std::initializer_list<std::string>{
           clean, wide, "\xef\xbb\xbfm;k;n;transpose_b\r\n1;4.096;32 000;TRUE\r\n;;;\r\n16;7;3;FALSE",
           with_title, "# M\tK\tN\tTrans B\r1\t4096\t3.2E+04\t1\r16\t7\t3\r"}) {
    const Outcome outcome = dry_run(text);
    EXPECT_EQ(outcome.output, clean) << text << outcome.errors;
  }
  EXPECT_EQ(lines(dry_run(clean, "--rows 2:").output).at(1), "16,7,3,0,0");
  EXPECT_EQ(lines(run("symra tune --dry-run --shapes " SYMRA_SOURCE_DIR "/cli/tune/llama.csv").output).size(),
            25);
}

TEST_F(MatmulTools, ABadCellIsNamed) {
  expect_refusal(dry_run("title\nM,K,N\n\n1,2,3\n1,two,3\n"), "shapes.csv, line 5, column 2 (K): \"two\"");
  expect_refusal(dry_run("M,K,N\n#DIV/0!,2,3\n1,2,3\n"), "line 2, column 1 (M): \"#DIV/0!\"");
  expect_refusal(dry_run("M,K,N\nnan,2,3\n"), "\"nan\" is not");
  expect_refusal(dry_run("M,K,N\n1,2\n"), "line 2, column 3 (N): \"\"");
  expect_refusal(dry_run("M,K,N\n1,2.5,3\n"), "\"2.5\" is not a whole number");
  expect_refusal(dry_run("M,K,N\n1,4,096,3\n"), "column 4: \"3\" lies beyond");
  expect_refusal(dry_run("M;K;N\n1;4.000;3\n"), "thousands or a fraction");
  expect_refusal(dry_run("M,K,N,Transpose A\n1,2,3,maybe\n"), "(Transpose A): \"maybe\"");
  expect_refusal(dry_run("M,K,N,Transpose C\n1,2,3,1\n"), "neither Transpose A nor");
  expect_refusal(dry_run("M,K,N\n1,\"2,3\n"), "line 2: a quote is never closed");
  expect_refusal(dry_run("1,2,3\n"), "no header");
  expect_refusal(dry_run("M,K,N\n1,2,3\n", "--rows 2:5"), "only 1 shapes");
}

TEST_F(MatmulTools, TuneKeepsItsWinnersAndListsItsTrials) {
  save("shapes.csv", "M,K,N\n3,16,520\n9,9,9\n");
  const std::string tune =
      "symra tune -n 2 --shapes shapes.csv --table plans/t.json --workspace 1M --warm-up 0 --repeats 2 ";
  Outcome outcome = run(tune + "--rows 1 --csv trials.csv");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(outcome.output, HasSubstr("100%"));
  const std::vector<std::string> trials = lines(read("trials.csv"));
  EXPECT_THAT(trials, testing::Contains(testing::EndsWith(",winner")).Times(3));
  EXPECT_THAT(trials,
              testing::Contains(testing::StartsWith("allgather-matmul,bf16,2,3,16,520,0,0,unfused,")));

  EXPECT_EQ(run(tune + "--rows 2 --op matmul-allreduce --dtype f16,f32").status, 0);
  const std::vector<MatmulEntry> entries = read_matmul_table(folder / "plans/t.json");
  ASSERT_EQ(entries.size(), 5);
  EXPECT_EQ(entries[1].key.m, 6);
  EXPECT_EQ(entries[4].key.type, DataType::f32);

  expect_refusal(run(tune + "--csv shapes.csv"), "would overwrite");
  expect_refusal(run(tune + "--csv nowhere/t.csv"), "nowhere/t.csv: No such file");
  save("plans/t.json", "{oops");
  expect_refusal(run(tune), "is damaged");
  EXPECT_EQ(read("plans/t.json"), "{oops");
}

}  // namespace
}  // namespace symra::cli
