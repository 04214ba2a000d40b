// Reading or writing a large file never holds it twice.

#include <fstream>

#include <malloc.h>

#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace tapeless {
namespace {

constexpr int64_t kLargeBytes = int64_t{64} << 20;
constexpr double kOnce = 1.2;
constexpr double kNotAtAll = 0.15;

double statusBytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != key) continue;
  double kilobytes = 0;
  REQUIRE(status >> kilobytes);
  return kilobytes * 1024;
}

/// How far `action` raises the resident memory at its peak, in units of `kLargeBytes`.
double peakOf(const std::function<void()>& action) {
  malloc_trim(0);
  REQUIRE(std::ofstream("/proc/self/clear_refs") << "5" << std::flush);  // Forgets the last peak.
  const double before = statusBytes("VmRSS:");
  action();
  return (statusBytes("VmHWM:") - before) / kLargeBytes;
}

/// The sum "y" of `count` weights "w0", "w1" and so on, which have `kLargeBytes` together.
SameDiff largeModel(int count, DataType dtype, bool isFilled = true) {
  SameDiff sd;
  const Shape shape = {kLargeBytes / count / sizeOf(dtype)};
  Vars weights;
  for (int i = 0; i < count; ++i) {
    const std::string name = message("w", i);
    weights.push_back(isFilled ? sd.var(name, NDArray::full(shape, dtype, i + 1))
                               : sd.var(name, dtype, shape));
  }
  sd.math().mergeAdd("y", weights);
  return sd;
}

TEST_CASE("an ONNX model is written without a copy, and read into memory once", "[heap]") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "model.onnx";
  const int count = GENERATE(1, 32);
  const SameDiff sd = largeModel(count, count == 1 ? DataType::HALF : DataType::FLOAT);
  if (GENERATE(false, true)) sd.getVariable("w0").convertToConstant();
  CHECK(peakOf([&] { sd.exportOnnx(path, {"y"}); }) < kNotAtAll);
  std::optional<SameDiff> imported;
  CHECK(peakOf([&] { imported = SameDiff::importOnnx(path); }) < kOnce);
  imported.reset();
  std::ifstream in(path, std::ios::binary);
  const double peak = peakOf([&] { imported = SameDiff::importOnnx(in); });
  CHECK((peak > 0.9 && peak < kOnce));
  CHECK(imported->getVariable("y").eval().getScalar({12345}) == 0.5 * count * (count + 1));
}

TEST_CASE("weights are written without a copy, and read into memory once", "[heap]") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / GENERATE("w.npz", "w.safetensors");
  const SameDiff sd = largeModel(32, DataType::FLOAT);
  CHECK(peakOf([&] { sd.saveWeights(path); }) < kNotAtAll);
  CHECK(peakOf([&] { CHECK(listArrays(path).size() == 32); }) < kNotAtAll);
  CHECK(peakOf([&] { CHECK(loadArrays(path).size() == 32); }) < kOnce);
  const SameDiff blank = largeModel(32, DataType::FLOAT, false);
  CHECK(peakOf([&] { blank.loadWeights(path); }) < kOnce);
  CHECK(blank.getArrForVarName("w7") == sd.getArrForVarName("w7"));
}

TEST_CASE("a .npy file is written without a copy, and read once in either order", "[heap]") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "a.npy";
  const NDArray array = NDArray::ones({2, kLargeBytes / 16}, DataType::DOUBLE);
  array.setScalar(7.0, {0, 100001});
  CHECK(peakOf([&] { saveNpy(path, array); }) < kNotAtAll);
  CHECK(peakOf([&] { CHECK(loadNpy(path).getScalar({0, 100001}) == 7); }) < kOnce);
  constexpr std::string_view kHeaderUpToOrder = "1234567890{'descr': '<f8', 'fortran_order': ";
  std::fstream(path).seekp(kHeaderUpToOrder.size()) << "True " << std::flush;
  CHECK(peakOf([&] { CHECK(loadNpy(path).getScalar({1, 50000}) == 7); }) < kOnce);
}

}  // namespace
}  // namespace tapeless
