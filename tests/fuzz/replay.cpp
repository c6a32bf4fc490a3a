// Stands in for libFuzzer: gives the target each file of a folder, whole and cut short.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    std::cout << entry.path().string() << '\n' << std::flush;
    std::ifstream file(entry.path(), std::ios::binary);
    const std::vector<std::uint8_t> whole(std::istreambuf_iterator<char>(file), {});
    for (auto end = whole.begin(); end != whole.end();) {
      const std::vector<std::uint8_t> part(whole.begin(), ++end);
      LLVMFuzzerTestOneInput(part.data(), part.size());
    }
    ++count;
  }
  return count > 0 ? 0 : 1;
}
