#include "tapeless/training/data/idx.h"

#include <numeric>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <zlib.h>

#include "tapeless/core/errors.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace std::string_literals;

std::string bigEndian(uint32_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift);
  return bytes;
}

std::string header(char typeCode, std::initializer_list<uint32_t> sizes) {
  std::string bytes = {0, 0, typeCode, static_cast<char>(sizes.size())};
  for (const uint32_t size : sizes) bytes += bigEndian(size);
  return bytes;
}

std::string gzipped(const std::string& bytes) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "data.gz";
  gzFile file = gzopen(path.c_str(), "wb1");
  REQUIRE(gzwrite(file, bytes.data(), bytes.size()) == std::ssize(bytes));
  REQUIRE(gzclose(file) == Z_OK);
  std::ifstream in(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

NDArray readBytes(const std::string& bytes) {
  const TemporaryFolder folder;
  return readIdx(folder.write("sample.idx", bytes));
}

void checkRejectsPath(const std::filesystem::path& path, const std::string& cause) {
  CHECK_THROWS_AS(readIdx(path), FileError);
  CHECK_THROWS_WITH(readIdx(path), ContainsSubstring(path.string()) && ContainsSubstring(cause));
}

void checkRejects(const std::string& bytes, const std::string& cause) {
  const TemporaryFolder folder;
  checkRejectsPath(folder.write("sample.idx", bytes), cause);
}

}  // namespace

TEST_CASE("readIdx reads each big-endian element type, plain or gzipped", "[idx]") {
  const bool compress = GENERATE(false, true);
  const auto read = [&](const std::string& bytes) {
    return readBytes(compress ? gzipped(bytes) : bytes);
  };
  CHECK(read(header(0x08, {2, 3}) + "\0\1\2\3\x80\xFF"s) ==
        NDArray::of<uint8_t>({{0, 1, 2}, {3, 128, 255}}));
  CHECK(read(header(0x09, {2}) + "\x7F\x80") == NDArray::vectorOf<int8_t>({127, -128}));
  CHECK(read(header(0x0B, {2}) + "\1\2\xFF\xFE") == NDArray::vectorOf<int16_t>({258, -2}));
  CHECK(read(header(0x0C, {2}) + "\1\2\3\4\xFF\xFF\xFF\xFE") ==
        NDArray::vectorOf<int32_t>({0x01020304, -2}));
  CHECK(read(header(0x0D, {2}) + "\x40\x49\x0F\xDB\xBF\xC0\0\0"s) ==
        NDArray::vectorOf({3.14159274F, -1.5F}));
  CHECK(read(header(0x0E, {}) + "\x40\x09\x21\xFB\x54\x44\x2D\x18") ==
        NDArray::scalarOf(3.141592653589793));
  CHECK(read(header(0x0D, {0, 28})) == NDArray::zeros({0, 28}));
}

TEST_CASE("readIdx reads more than a chunk, across joined gzip streams", "[idx]") {
  std::vector<int32_t> values(300'000);
  std::iota(values.begin(), values.end(), -1000);
  std::string bytes = header(0x0C, {300'000});
  for (const int32_t value : values) bytes += bigEndian(value);
  CHECK(readBytes(bytes) == NDArray::vectorOf(values));
  CHECK(readBytes(gzipped(bytes.substr(0, 777)) + gzipped(bytes.substr(777))) ==
        NDArray::vectorOf(values));
}

TEST_CASE("readIdx gives the digits as scikit-learn has them", "[idx]") {
  const std::filesystem::path data = TAPELESS_SOURCE_DIR "/examples/data";
  const NDArray images = readIdx(data / "digits-images-idx3-ubyte.gz");
  REQUIRE(images.shape() == Shape{1797, 8, 8});
  CHECK(images.get({0, 0}) == NDArray::vectorOf<uint8_t>({0, 0, 5, 13, 9, 1, 0, 0}));
  CHECK(images.get({1796, 7}) == NDArray::vectorOf<uint8_t>({0, 1, 8, 12, 14, 12, 1, 0}));
  const auto pixels = images.data<const uint8_t>();
  CHECK(std::accumulate(pixels.begin(), pixels.end(), 0) == 561'718);

  std::vector<int> counts(10);
  const NDArray labels = readIdx(data / "digits-labels-idx1-ubyte.gz");
  for (const uint8_t label : labels.data<const uint8_t>()) ++counts.at(label);
  CHECK(counts == std::vector{178, 182, 177, 183, 181, 182, 181, 179, 174, 180});
}

TEST_CASE("readIdx names the file and what is wrong with it", "[idx]") {
  const TemporaryFolder folder;
  checkRejectsPath(folder.path() / "missing", "No such file");
  checkRejectsPath(folder.path(), "Is a directory");
  checkRejects("", "is empty");
  checkRejects("<html>", "not an IDX file: it starts with 0x3c68746d");
  checkRejects(header(0x0A, {1}) + "a", "not an IDX file");
  checkRejects("\0\1\x08\0a"s, "not an IDX file");
  checkRejects(header(0x0B, {3}) + "aabbc", "declares int16[3], of size 3, but it holds 2");
  checkRejects(header(0x08, {2}) + "abc", "trailing bytes");
  checkRejects(gzipped(header(0x08, {2}) + "abc"), "trailing bytes");
  checkRejects(gzipped(header(0x08, {2}) + "ab") + "c", "trailing bytes");
}

TEST_CASE("readIdx does not allocate what a header merely declares", "[idx]") {
  checkRejects(header(0x0E, {0xFFFF'FFFF, 0x7FFF'FFFF}) + "12345678", "but it holds 1");
  checkRejects(header(0x08, {0xFFFF'FFFF, 0xFFFF'FFFF, 0xFFFF'FFFF}), "header is corrupt");
}

TEST_CASE("readIdx rejects a file that is cut anywhere", "[idx]") {
  const std::string plain = header(0x0B, {2, 3}) + "aabbccddeeff";
  const std::string bytes = GENERATE_REF(plain, gzipped(plain));
  for (size_t length = 1; length < bytes.size(); ++length) {
    CAPTURE(length);
    checkRejects(bytes.substr(0, length), "cut short");
  }
}

TEST_CASE("readIdx rejects a wrong or missing gzip checksum", "[idx]") {
  // The last two fill a chunk of the reader's exactly, and go just beyond one.
  const uint32_t size = GENERATE(0, 5, 1 << 20, (1 << 20) + 1);
  std::string bytes = gzipped(header(0x08, {size}) + std::string(size, 'a'));
  for (size_t missing = 1; missing <= 8; ++missing) {
    CAPTURE(size, missing);
    checkRejects(bytes.substr(0, bytes.size() - missing), "cut short");
  }
  bytes[bytes.size() - 8] ^= 1;
  checkRejects(bytes, "corrupt: incorrect data check");
}

TEST_CASE("a flipped bit in a gzip file never changes what readIdx gives", "[idx]") {
  std::mt19937 random(1);
  std::vector<uint8_t> values(40'000);
  for (uint8_t& value : values) value = random() % 17;
  const std::string intact = gzipped(header(0x08, {40'000}).append(values.begin(), values.end()));
  for (int trial = 0; trial < 100; ++trial) {
    std::string bytes = intact;
    const size_t position = random() % bytes.size();
    bytes[position] ^= static_cast<char>(1 << (random() % 8));
    CAPTURE(position);
    try {
      const NDArray read = readBytes(bytes);
      CHECK(read == NDArray::vectorOf(values));
    } catch (const FileError& error) {
      CHECK_THAT(error.what(), ContainsSubstring("sample.idx"));
    }
  }
}

}  // namespace tapeless
