// tests/interop has NumPy and the safetensors package read and write the same files.

#include <random>

#include "serialization/raw_bytes.h"
#include "tests/support/checks.h"
#include "tests/support/resource_cap.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

using namespace std::string_literals;

std::string npyWith(const std::string& header, const std::string& data) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string safetensorsWith(const std::string& header, const std::string& data) {
  return std::string(rawBytesOf(NDArray::scalarOf(uint64_t{header.size()}))) + header + data;
}

NamedArrays assortedArrays() {
  NamedArrays arrays = {{"scalar", NDArray::scalarOf(2.5)},
                        {"empty", NDArray::zeros({2, 0})},
                        {"../a \"b\"\n\u00e9", normalArray({4, 3}, 1).slice({indices::flip()})}};
  for (int i = 0; i < kDataTypeCount; ++i) {
    const DataType dtype = kDataTypes[i].dtype;
    if (dtype != DataType::BFLOAT16 && dtype != DataType::COMPLEX128 && dtype != DataType::UTF8) {
      arrays[message(dtype)] = normalArray({3}, i).mul(9).castTo(dtype);
    }
  }
  return arrays;
}

TEST_CASE("arrays of every dtype, shape and name come back as they were saved") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / GENERATE("a.npz", "a.safetensors");
  saveArrays(path, assortedArrays());
  CHECK(loadArrays(path) == assortedArrays());
  saveArrays(path, {});
  CHECK(loadArrays(path).empty());
  for (const auto& [name, array] : assortedArrays()) {
    saveNpy(folder.path() / "a.npy", array);
    CHECK(loadNpy(folder.path() / "a.npy") == array);
  }
}

TEST_CASE("what a format cannot hold is refused, and the old file stays") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("a.npz", "old");
  const NamedArrays brain = {{"w", NDArray::ones({2}, DataType::BFLOAT16)}};
  CHECK_ERROR(TypeError, saveArrays(path, brain), "'w'", "Use safetensors");
  CHECK_ERROR(ValueError, saveArrays(folder.path() / "a.bin", brain), ".npz or .safetensors");
  CHECK(readWholeFile(path) == "old");
  saveArrays(folder.path() / "a.safetensors", brain);
  CHECK(loadArrays(folder.path() / "a.safetensors") == brain);
  CHECK_ERROR(FileError, loadArrays(folder.path() / "none.npz"), "none.npz", "No such file");
}

TEST_CASE("a .npy file may be column-major and big-endian") {
  const std::string header = "{'shape': (2L, 3L), \"descr\": '>i2', 'fortran_order': True}\n";
  CHECK(parseNpy(npyWith(header, "\0\1\0\2\0\3\0\4\0\5\1\0"s)) ==
        NDArray::of<int16_t>({{1, 3, 5}, {2, 4, 256}}));
}

TEST_CASE("a header that lies is refused before any memory is taken") {
  const ResourceCap cap;
  const auto npy = [](const std::string& descr, const std::string& shape) {
    return parseNpy(npyWith(
        "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}", "1234"));
  };
  CHECK_ERROR(FileError, npy("'<f4'", "(1000000000000,)"), "cannot have 4 bytes");
  CHECK_ERROR(FileError, npy("'<f4'", "(4611686018427387905,)"), "cannot have 4 bytes");
  CHECK_THROWS_AS(npy("'<f4'", "(4294967296, 4294967296)"), FileError);
  CHECK_ERROR(FileError, npy("'<f4'", "(-1,)"), "shape");
  CHECK_ERROR(FileError, npy("'|O'", "(1,)"), "'|O'");
  CHECK_ERROR(FileError, npy("[('a', '<f4')]", "(1,)"), "records");

  const auto entry = [](const std::string& name, const std::string& shape,
                        const std::string& range) {
    return '"' + name + R"(":{"dtype":"U8","shape":)" + shape + R"(,"data_offsets":)" + range + "}";
  };
  const auto tensors = [](const std::string& entries) {
    return parseSafetensors(safetensorsWith("{" + entries + "}", "1234"));
  };
  const std::string whole = entry("a", "[4]", "[0,4]");
  CHECK(tensors(whole).at("a").size() == 4);
  CHECK_ERROR(FileError, tensors(whole + "," + entry("b", "[4]", "[0,4]")), "overlaps");
  CHECK_ERROR(FileError, tensors(whole + "," + whole), "two arrays");
  CHECK_ERROR(FileError, tensors(entry("a", "[3]", "[1,4]")), "gap");
  CHECK_ERROR(FileError, tensors(entry("a", "[3]", "[0,3]")), "goes on");
  CHECK_ERROR(FileError, tensors(entry("a", "[99999999999]", "[0,99999999999]")), "cut");
  CHECK_ERROR(FileError, tensors(entry("a", "[-4]", "[0,4]")), "-4");
  CHECK_ERROR(FileError, tensors("\"a\":" + std::string(100000, '[')), "nests");
}

TEST_CASE("a cut file is a FileError, and a damaged one nothing worse") {
  const TemporaryFolder folder;
  const std::string name = GENERATE("a.npz", "a.safetensors", "a.npy");
  const NDArray array = normalArray({2, 3}, 1);
  const std::filesystem::path path = folder.path() / name;
  name == "a.npy" ? saveNpy(path, array) : saveArrays(path, {{"x", array}, {"y", array}});
  const std::string whole = readWholeFile(path);
  const auto parse = [&](const std::string& bytes) {
    if (name == "a.npy") return NamedArrays{{"x", parseNpy(bytes)}};
    return name == "a.npz" ? parseNpz(bytes) : parseSafetensors(bytes);
  };
  for (size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS_AS(parse(whole.substr(0, size)), FileError);
  }
  std::mt19937 dice(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = whole;
    bytes[dice() % bytes.size()] = static_cast<char>(dice());
    NamedArrays found;
    try {
      found = parse(bytes);
    } catch (const FileError&) {
      continue;
    }
    // Only a zip archive has checksums.
    for (const auto& [key, read] : found) CHECK((name != "a.npz" || read == array));
  }
}

SameDiff withWeights(uint64_t seed) {
  SameDiff sd;
  sd.var("layer/w", normalArray({2, 3}, seed, DataType::FLOAT));
  sd.var("frozen", normalArray({3}, seed)).convertToConstant();
  sd.constant(normalArray({3}, seed));
  return sd;
}

TEST_CASE("weights are saved and loaded by name, frozen ones too") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / GENERATE("w.npz", "w.safetensors");
  const SameDiff source = withWeights(1);
  source.saveWeights(path);
  CHECK(loadArrays(path).size() == 2);
  const SameDiff sd = withWeights(2);
  CHECK(sd.loadWeights(path).empty());
  for (const char* name : {"layer/w", "frozen"}) {
    CHECK(sd.getArrForVarName(name) == source.getArrForVarName(name));
  }
}

TEST_CASE("weights that do not match change nothing, unless a part is asked for") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "w.safetensors";
  const SameDiff sd = withWeights(1);
  sd.var("head", NDArray::zeros({2}));
  const NDArray before = sd.getArrForVarName("layer/w");
  const NDArray ones = NDArray::ones({2, 3}, DataType::BFLOAT16);
  saveArrays(path, {{"layer/w", ones}, {"head", ones}});
  CHECK_ERROR(Error, sd.loadWeights(path), "'head'", "w.safetensors");
  saveArrays(path, {{"layer/w", ones}, {"head", NDArray::ones({2})}, {"other", ones}});
  CHECK_ERROR(ValueError, sd.loadWeights(path), "'other'", "partial");
  saveArrays(path, {{"other", ones}});
  CHECK_ERROR(ValueError, sd.loadWeights(path, {.partial = true}), "none of its names");
  saveArrays(path, {{"layer/w", ones}});
  CHECK_ERROR(ValueError, sd.loadWeights(path), "'head'");
  CHECK(sd.getArrForVarName("layer/w") == before);
  CHECK(sd.loadWeights(path, {.partial = true}) == std::vector<std::string>{"head"});
  CHECK(sd.getArrForVarName("layer/w") == NDArray::ones({2, 3}));
}

}  // namespace
}  // namespace tapeless
