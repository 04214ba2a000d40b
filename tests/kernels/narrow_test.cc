// Narrow matrices against the definition of their numbers, in memory that ends at a fence.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/narrow/narrow_matrix.h"
#include "tests/kernels/fenced_buffer.h"
#include "tests/kernels/instruction_set.h"
#include "tests/kernels/kernel_runs.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {
namespace {

using NarrowCode = NarrowMatrix::Code;
using NarrowZeros = NarrowMatrix::Zeros;

/// Random codes, scales and zeros.
struct StoredMatrix {
  explicit StoredMatrix(const NarrowMatrix& layout) : w(layout) {
    const int64_t size = w.rows * w.columns;
    const int64_t blocks = ceilDiv(w.rows, w.blockRows) * w.blocksInRow();
    if (!w.isScaled()) {
      add(normalArray({size}, 1, w.code == NarrowCode::Half ? DataType::HALF : DataType::BFLOAT16));
      return;
    }
    add(bytes(w.code == NarrowCode::Nibble ? size / 2 : size, 255));
    add(normalArray({blocks}, 2, DataType::FLOAT));
    if (w.zeros == NarrowZeros::None) return;
    add(bytes(w.zeros == NarrowZeros::Shared ? 1 : blocks,
              w.code == NarrowCode::Nibble ? 15 : 255));
  }

  NDArray bytes(int64_t count, uint64_t mask) const {
    std::vector<uint8_t> all(count);
    for (size_t i = 0; i < all.size(); ++i) all[i] = RandomStream(parts.size()).bits(i) & mask;
    return NDArray::vectorOf(all).castTo(w.code == NarrowCode::Int8 ? DataType::INT8
                                                                    : DataType::UINT8);
  }

  void add(const NDArray& array) {
    void* fenced = fences[parts.size()].place(static_cast<const std::byte*>(array.rawData()),
                                              array.byteSize());
    parts.push_back(NDArray::wrap(array.shape(),
                                  DataBuffer::wrapRaw(fenced, array.dataType(), array.size(), {})));
    numbers.push_back(array.toVector<double>());
  }

  double at(int64_t row, int64_t column) const {
    const int64_t i = row * w.columns + column;
    if (!w.isScaled()) return numbers[0][i];
    const double code = w.code == NarrowCode::Nibble
                            ? static_cast<int>(numbers[0][i / 2]) >> (i % 2 * 4) & 15
                            : numbers[0][i];
    const int64_t block = row / w.blockRows * w.blocksInRow() + column / w.blockColumns;
    const double zero =
        w.zeros == NarrowZeros::None ? 0 : numbers[2][w.zeros == NarrowZeros::Shared ? 0 : block];
    return (code - zero) * numbers[1][block];
  }

  /// The largest error of a product, over the sum of the magnitudes of its terms.
  double errorOfProduct(const NDArray& a, bool isTransposed, int threads) const {
    const int64_t m = a.shape()[0];
    const int64_t k = a.shape()[1];
    const int64_t n = isTransposed ? w.rows : w.columns;
    std::vector<NDArray> inputs = parts;
    inputs.insert(inputs.begin(), a);
    const NDArray c = NDArray::full({m, n}, DataType::FLOAT, std::nan(""));
    runKernel(narrowProduct(m, w, isTransposed, {threads}), inputs, c);
    const std::vector<double> factors = a.toVector<double>();
    double worst = 0;
    // A sample of the elements, with the first and the last.
    for (int64_t sample = 0; sample <= 60; ++sample) {
      const int64_t i = (m * n - 1) * sample / 60;
      double sum = 0;
      double magnitudes = 1e-30;
      for (int64_t p = 0; p < k; ++p) {
        const double term = factors[i / n * k + p] * (isTransposed ? at(i % n, p) : at(p, i % n));
        sum += term;
        magnitudes += std::abs(term);
      }
      const double error = std::abs(c.data<float>()[i] - sum) / magnitudes;
      worst = std::isnan(error) ? INFINITY : std::max(worst, error);
    }
    return worst;
  }

  NarrowMatrix w;
  std::array<FencedBuffer, 3> fences;
  std::vector<NDArray> parts;
  std::vector<std::vector<double>> numbers;
};

NarrowMatrix randomNarrowMatrix(uint64_t seed) {
  auto next = [&, draws = uint64_t{0}](std::initializer_list<int64_t> among) mutable {
    return among.begin()[RandomStream(seed).bits(draws++) % among.size()];
  };
  NarrowMatrix w{static_cast<NarrowCode>(seed % 5), next({1, 3, 8, 33, 150, 301}),
                 next({2, 30, 32, 96, 126, 288, 416})};
  if (!w.isScaled()) return w;
  w.blockRows = std::min(next({1, 1, 1, 7, w.rows}), w.rows);
  w.blockColumns = std::min(next({1, 5, 16, 32, 32, 64, 96, w.columns}), w.columns);
  if (w.blockColumns == 1) w.blockRows = std::min<int64_t>(w.rows, 7);
  w.zeros = static_cast<NarrowZeros>(next({0, 1, 2}));
  return w;
}

}  // namespace

TEST_CASE("A narrow matrix expands to its numbers, and multiplies as they do") {
  const EachInstructionSet set;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const StoredMatrix stored(randomNarrowMatrix(seed));
    const NarrowMatrix& w = stored.w;
    CAPTURE(seed, w.code, w.rows, w.columns, w.blockRows, w.blockColumns, w.zeros);
    const NDArray whole = NDArray::zeros({w.rows * w.columns});
    runKernel(expandMatrix(w, {2}), stored.parts, whole);
    int64_t wrong = 0;
    for (int64_t i = 0; const float number : whole.data<float>()) {
      wrong += number == static_cast<float>(stored.at(i / w.columns, i % w.columns)) ? 0 : 1;
      ++i;
    }
    CHECK(wrong == 0);
    for (const int64_t m : {1, 3, 7, 70}) {
      for (const bool isTransposed : {false, true}) {
        CAPTURE(m, isTransposed);
        const NDArray a = normalArray({m, isTransposed ? w.columns : w.rows}, 3, DataType::FLOAT);
        CHECK(stored.errorOfProduct(a, isTransposed, 1 + static_cast<int>(seed % 3)) < 1e-6);
      }
    }
  }
}

TEST_CASE("A product with nibbles overflows only where its result does, and keeps a NaN") {
  const EachInstructionSet set;
  const StoredMatrix stored({NarrowCode::Nibble, 9, 64, 1, 32, NarrowZeros::OfEachBlock});
  const NDArray large = (normalArray({1, 64}, 4) * 1e34).castTo(DataType::FLOAT);
  CHECK(stored.errorOfProduct(large, true, 1) < 1e-6);
  large.data<float>()[40] = std::numeric_limits<float>::quiet_NaN();
  const NDArray c = NDArray::zeros({9});
  runKernel(narrowProduct(1, stored.w, true, {}),
            {large, stored.parts[0], stored.parts[1], stored.parts[2]}, c);
  CHECK(std::ranges::all_of(c.data<float>(), [](float x) { return std::isnan(x); }));
}

}  // namespace tapeless::kernels
