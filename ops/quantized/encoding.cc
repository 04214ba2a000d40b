#include "ops/quantized/encoding.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "kernels/parallel.h"
#include "tapeless/core/errors.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless {
namespace {

using Block = std::span<const float>;

/// Evenly spaced numbers, of which 0 is one. They are counted in steps from 0.
struct Grid {
  /// The nearest. Adding a large number rounds, and unlike a call lets loops be vectorised.
  float stepsOf(float x) const {
    constexpr float kRounder = 0x1.8p23F;
    const float steps = x / scale;
    const float raised = steps < least ? least : steps;
    return ((raised > most ? most : raised) + kRounder) - kRounder;
  }

  /// In units of `unit`, so that no square overflows.
  float squaredErrorOf(Block block, float unit) const {
    float sum = 0;
    for (const float x : block) {
      const float error = (stepsOf(x) * scale - x) / unit;
      sum += error * error;
    }
    return sum;
  }

  float scale, least, most;
};

/// The least and the most of the numbers and 0.
std::pair<double, double> rangeOf(Block block) {
  float least = 0;
  float most = 0;
  for (const float x : block) {
    if (!std::isfinite(x)) throw ValueError("it holds ", x, ", which no code can stand for");
    least = std::min(least, x);
    most = std::max(most, x);
  }
  return {least, most};
}

float scaleOf(double span, double steps) {
  return std::max(static_cast<float>(span / steps), std::numeric_limits<float>::denorm_min());
}

Grid nibbleGridOf(Block block) {
  constexpr float kSteps = 15;
  const auto [least, most] = rangeOf(block);
  const float unit = scaleOf(most - least, kSteps);
  Grid best{unit, 0, kSteps};
  float leastError = std::numeric_limits<float>::infinity();
  for (const double share : {1.03, 1.0, 0.97, 0.94, 0.91, 0.87}) {
    const float scale = scaleOf((most - least) * share, kSteps);
    const double centred = (kSteps - (least + most) / scale) / 2;
    const auto zero = static_cast<float>(std::clamp<double>(std::round(centred), 0, kSteps));
    const Grid grid{scale, -zero, kSteps - zero};
    const float error = grid.squaredErrorOf(block, unit);
    if (error < leastError) best = grid;
    leastError = std::min(leastError, error);
  }
  return best;
}

/// Calls `encode(block, its number, the position of its first element)` for each block.
template <class Encode>
void forEachBlock(const NDArray& matrix, int64_t blockSize, const Encode& encode) {
  const int64_t columns = matrix.shape()[1];
  const int64_t blocks = ceilDiv(columns, blockSize);
  const Block all = matrix.data<const float>();
  const int tasks = kernels::taskCount(matrix.size(), kernels::availableThreads(0));
  kernels::parallelFor(tasks, [&](int task) {
    const kernels::TaskRange range(matrix.shape()[0] * blocks, task, tasks);
    for (int64_t number = range.begin; number < range.end; ++number) {
      const int64_t column = number % blocks * blockSize;
      const int64_t first = number / blocks * columns + column;
      encode(all.subspan(first, std::min(blockSize, columns - column)), number, first);
    }
  });
}

NDArray oneForEachBlock(const NDArray& matrix, int64_t blockSize, DataType dtype) {
  return NDArray::uninitialized({matrix.shape()[0], ceilDiv(matrix.shape()[1], blockSize)}, dtype);
}

}  // namespace

EncodedMatrix encodeInBytes(const NDArray& matrix, int64_t blockSize) {
  constexpr float kMost = 127;
  EncodedMatrix encoded{NDArray::uninitialized(matrix.shape(), DataType::INT8),
                        oneForEachBlock(matrix, blockSize, DataType::FLOAT), NDArray()};
  const std::span<int8_t> codes = encoded.codes.data<int8_t>();
  const std::span<float> scales = encoded.scales.data<float>();
  forEachBlock(matrix, blockSize, [&](Block block, int64_t number, int64_t at) {
    const auto [least, most] = rangeOf(block);
    const Grid grid{scaleOf(std::max(most, -least), kMost), -kMost, kMost};
    scales[number] = grid.scale;
    for (const float x : block) codes[at++] = static_cast<int8_t>(grid.stepsOf(x));
  });
  return encoded;
}

EncodedMatrix encodeInNibbles(const NDArray& matrix, int64_t blockSize) {
  EncodedMatrix encoded{
      NDArray::uninitialized({matrix.shape()[0], matrix.shape()[1] / 2}, DataType::UINT8),
      oneForEachBlock(matrix, blockSize, DataType::FLOAT),
      oneForEachBlock(matrix, blockSize, DataType::UINT8)};
  const std::span<uint8_t> codes = encoded.codes.data<uint8_t>();
  const std::span<float> scales = encoded.scales.data<float>();
  const std::span<uint8_t> zeros = encoded.zeros.data<uint8_t>();
  forEachBlock(matrix, blockSize, [&](Block block, int64_t number, int64_t first) {
    const Grid grid = nibbleGridOf(block);
    scales[number] = grid.scale;
    zeros[number] = static_cast<uint8_t>(-grid.least);
    const auto codeOf = [&](int64_t i) { return grid.stepsOf(block[i]) - grid.least; };
    for (int64_t i = 0; i < std::ssize(block); i += 2) {
      codes[(first + i) / 2] = static_cast<uint8_t>(codeOf(i) + 16 * codeOf(i + 1));
    }
  });
  return encoded;
}

}  // namespace tapeless
