#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/attention/attention.h"
#include "kernels/attention/non_finite.h"
#include "kernels/attention/row_routines.h"
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/product.h"
#include "kernels/movement/strided_walk.h"
#include "kernels/parallel.h"
#include "kernels/routines.h"

namespace tapeless::kernels::attending {

/// The matrices of one operand, over the batch.
struct Matrices {
  Matrices() = default;
  Matrices(const Operand& operand, const Shape& batch)
      : walk(batchWalk(operand, batch)),
        rowStride(operand.strides.end()[-2]),
        columnStride(operand.strides.back()) {}

  template <class T>
  const T* at(const T* data, int64_t matrix, int64_t row = 0) const {
    if (data == nullptr) return data;  // An empty array has no memory.
    return data + walk.offsetOf(matrix) + row * rowStride;
  }

  /// How many matrices in a row are the same one.
  int64_t repeats() const { return walk.inner().stride == 0 ? walk.inner().size : 1; }

  StridedWalk walk;
  int64_t rowStride = 0;
  int64_t columnStride = 0;
};

/// What attention and its gradient share: the scores of a block of queries, and the memory and the
/// products that they work with.
template <class T>
class Scorer {
 protected:
  static constexpr DataType kType = dataTypeOf<T>;
  static constexpr int64_t kBlockQueries = 32;
  static constexpr T kHidden = -std::numeric_limits<T>::infinity();

  explicit Scorer(const Attention& problem)
      : q_(problem.q, problem.batch),
        k_(problem.k, problem.batch),
        v_(problem.v, problem.batch),
        hasMask_(problem.mask.has_value()),
        hasBias_(problem.bias.has_value()),
        causal_(problem.causal),
        matrices_(problem.batch.size()),
        queries_(problem.q.shape[-2]),
        keys_(problem.k.shape[-2]),
        features_(problem.q.shape[-1]),
        values_(problem.v.shape[-1]),
        group_(std::gcd(k_.repeats(), v_.repeats())) {
    const Shape scores = problem.batch.append({queries_, keys_});
    if (problem.mask) mask_ = {problem.mask->broadcastTo(scores), problem.batch};
    if (problem.bias) bias_ = {problem.bias->broadcastTo(scores), problem.batch};
  }

  /// What one query may see: the first `keys`, but for those that the mask or the bias hides.
  struct Sight {
    int64_t keys;
    const bool* mask;
    const T* bias;
  };

  /// The same queries of some matrices that share their keys. With several, it is all the queries.
  struct Block {
    int64_t matrix, heads, first, rows;
    int64_t row;    ///< Of the first, counted through all matrices.
    int64_t keys;   ///< That the last query may see.
    int64_t pitch;  ///< Of its rows of scores.
    std::array<Sight, kBlockQueries> sights;
  };

  struct Workspace {
    std::array<std::byte*, 3> packed;  ///< The first is for the transposed keys.
    std::array<T*, 2> scores;
    T* rows;
    T* addends;
    std::byte* rest;
  };

  size_t ownInputs() const { return 4 + (hasMask_ ? 1 : 0) + (hasBias_ ? 1 : 0); }

  /// Packing pays only if many queries meet each key. The gradient decides alike, so that its
  /// scores have the same bits.
  bool readsInPlace() const {
    constexpr int64_t kFewQueries = 8;
    return group_ * queries_ <= kFewQueries;
  }

  int tasksFor(int64_t units, const KernelOptions& options) const {
    // What the other work costs, in multiplications.
    constexpr double kPerScore = 32;
    constexpr double kPerQuery = 1024;
    constexpr double kPerNumberFetched = 16;
    const auto width = static_cast<double>(features_ + values_);
    const auto keys = static_cast<double>(keys_);
    const int64_t keyMatrices = matrices_ / group_;
    const double work =
        static_cast<double>(matrices_ * queries_) * (keys * (width + kPerScore) + kPerQuery) +
        static_cast<double>(keyMatrices) * keys * width * kPerNumberFetched;
    return static_cast<int>(
        std::clamp<int64_t>(units, 1, taskCountOfProducts(work, options.threads)));
  }

  Block blockAt(const KernelArgs& args, int64_t matrix, int64_t heads, int64_t first) const {
    const int64_t count = std::min(kBlockQueries, queries_ - first);
    Block block;
    block.matrix = matrix;
    block.heads = heads;
    block.first = first;
    block.rows = heads * count;
    block.row = matrix * queries_ + first;
    block.keys = keysSeenBy(first + count - 1);
    block.pitch = pitchOf(block.keys);
    for (int64_t head = 0; head < heads; ++head) {
      const bool* mask = hasMask_ ? mask_.at(args.in<bool>(4), matrix + head, first) : nullptr;
      const T* bias =
          hasBias_ ? bias_.at(args.in<T>(ownInputs() - 1), matrix + head, first) : nullptr;
      for (int64_t i = 0; i < count; ++i) {
        block.sights[head * count + i] = {keysSeenBy(first + i),
                                          mask == nullptr ? mask : mask + i * mask_.rowStride,
                                          bias == nullptr ? bias : bias + i * bias_.rowStride};
      }
    }
    return block;
  }

  bool sees(const Block& block, int64_t row, int64_t key) const {
    const Sight& sight = block.sights[row];
    return key < sight.keys && (!hasMask_ || sight.mask[key * mask_.columnStride]) &&
           (!hasBias_ || sight.bias[key * bias_.columnStride] != kHidden);
  }

  size_t taskBytes() const {
    return 3 * packedBytes() + 2 * scoreBytes() + rowBytes() + addendBytes() +
           product_.mostScratchBytes;
  }

  Workspace workspaceOf(const KernelArgs& args, int task) const {
    std::byte* next = args.scratch + task * taskBytes();
    const auto bytes = [&](size_t size) { return std::exchange(next, next + size); };
    const auto numbers = [&](size_t size) { return reinterpret_cast<T*>(bytes(size)); };
    return {{bytes(packedBytes()), bytes(packedBytes()), bytes(packedBytes())},
            {numbers(scoreBytes()), numbers(scoreBytes())},
            numbers(rowBytes()),
            numbers(addendBytes()),
            next};
  }

  Rows<T> keysOf(const KernelArgs& args, int64_t matrix) const {
    return {k_.at(args.in<T>(1), matrix), keys_, features_, k_.rowStride};
  }

  Rows<T> valuesOf(const KernelArgs& args, int64_t matrix) const {
    return {v_.at(args.in<T>(2), matrix), keys_, values_, v_.rowStride};
  }

  /// Copies them to `space.rows` if they are of several matrices.
  Rows<T> queriesOf(const KernelArgs& args, const Block& block, const Workspace& space) const {
    if (block.heads == 1) {
      return {q_.at(args.in<T>(0), block.matrix, block.first), block.rows, features_, q_.rowStride};
    }
    for (int64_t r = 0; r < block.rows; ++r) {
      std::copy_n(q_.at(args.in<T>(0), block.matrix + r / queries_, r % queries_), features_,
                  space.rows + r * features_);
    }
    return {space.rows, block.rows, features_, features_};
  }

  void pack(const Rows<T>& b, void* to) const {
    product_.pack({kType, 0, b.width, b.count, 0, 0, b.stride, 1}, b.data, to);
  }

  void packTransposed(const Rows<T>& b, void* to) const {
    product_.pack({kType, 0, b.count, b.width, 0, 0, 1, b.stride}, b.data, to);
  }

  /// Sets to 0 what is not finite in packed keys or values, and says whether there was any.
  bool clearPacked(std::byte* packed, int64_t width) const {
    T* numbers = reinterpret_cast<T*>(packed);
    const auto count = static_cast<int64_t>(product_.packedBytes(keys_, width) / sizeof(T));
    if (routines_.isFinite(numbers, count)) return false;
    clearNonFinite(numbers, count);
    return true;
  }

  /// Also takes sizes of 0.
  void multiply(const ProductShape& s, const T* a, const void* b, T* c,
                const Workspace& space) const {
    if (s.m > 0 && s.n > 0 && s.k > 0) return product_.multiply(s, a, b, c, space.rest);
    for (int64_t r = 0; r < s.m && !s.accumulates; ++r) std::fill_n(c + r * s.cRow, s.n, T{0});
  }

  /// `a` times the first `columns` of a matrix of `packedRows` that was packed.
  void timesPacked(const Rows<T>& a, const void* packed, int64_t packedRows, int64_t columns, T* c,
                   int64_t cRow, const Workspace& space) const {
    multiply({kType, a.count, columns, a.width, a.stride, 1, 0, 0, cRow, false, packedRows}, a.data,
             packed, c, space);
  }

  /// Comes before the scores of a matrix.
  void prepareKeys(const KernelArgs& args, int64_t matrix, const Workspace& space) const {
    if (!readsInPlace()) packTransposed(keysOf(args, matrix), space.packed[0]);
  }

  /// Writes the scores to `space.scores[0]`, with -inf where a key is hidden and up to the pitch.
  /// Gives the peak of each row.
  std::array<T, kBlockQueries> score(const KernelArgs& args, const Block& block,
                                     const Workspace& space) const {
    T* scores = space.scores[0];
    const Rows<T> q = queriesOf(args, block, space);
    if (readsInPlace()) {
      Rows<T> k = keysOf(args, block.matrix);
      k.count = block.keys;
      routines_.dots(q, k, scores, block.pitch);
    } else {
      // Whole panels are quicker to write.
      const int64_t columns = std::min(block.pitch, roundUp(keys_, product_.panelColumns));
      timesPacked(q, space.packed[0], features_, columns, scores, block.pitch, space);
    }
    const bool hasAddends = hasMask_ || hasBias_;
    std::array<T, kBlockQueries> peaks;
    for (int64_t r = 0; r < block.rows; ++r) {
      const Sight& sight = block.sights[r];
      const bool isAsBefore =
          r > 0 && sight.mask == block.sights[r - 1].mask && sight.bias == block.sights[r - 1].bias;
      if (hasAddends && !isAsBefore) writeAddends(sight, block.keys, space.addends);
      peaks[r] = routines_.adjust(scores + r * block.pitch, sight.keys, block.pitch, *args.in<T>(3),
                                  hasAddends ? space.addends : nullptr);
    }
    return peaks;
  }

  Matrices q_, k_, v_, mask_, bias_;
  bool hasMask_, hasBias_, causal_;
  int64_t matrices_, queries_, keys_, features_, values_;
  int64_t group_;  ///< So many matrices in a row have the same keys and values.
  RowRoutines<T> routines_ = RowRoutines<T>::find();

 private:
  static int64_t pitchOf(int64_t keys) { return roundUp(keys, kVectorBytes / sizeof(T)); }

  int64_t keysSeenBy(int64_t query) const {
    return causal_ ? std::max<int64_t>(query + 1 + keys_ - queries_, 0) : keys_;
  }

  size_t packedBytes() const {
    const int64_t widest = std::max(features_, values_);
    return alignUp(
        std::max(product_.packedBytes(widest, keys_), product_.packedBytes(keys_, widest)));
  }
  size_t scoreBytes() const {
    return kBlockQueries * pitchOf(std::max(keys_, values_)) * sizeof(T);
  }
  size_t rowBytes() const {
    return kBlockQueries * pitchOf(std::max(features_, values_)) * sizeof(T);
  }
  size_t addendBytes() const { return pitchOf(keys_) * sizeof(T); }

  /// The mask and the bias of a query as one dense row.
  void writeAddends(const Sight& sight, int64_t keys, T* addends) const {
    if (!hasBias_) {
      std::fill_n(addends, keys, T{0});
    } else if (bias_.columnStride == 1) {
      std::copy_n(sight.bias, keys, addends);
    } else {
      for (int64_t j = 0; j < keys; ++j) addends[j] = sight.bias[j * bias_.columnStride];
    }
    if (!hasMask_) return;
    const auto* keeps = reinterpret_cast<const uint8_t*>(sight.mask);
    if (mask_.columnStride == 1) {
#pragma omp simd
      for (int64_t j = 0; j < keys; ++j) addends[j] = keeps[j] == 0 ? kHidden : addends[j];
    } else {
      for (int64_t j = 0; j < keys; ++j) {
        if (keeps[j * mask_.columnStride] == 0) addends[j] = kHidden;
      }
    }
  }

  VectorProduct product_ = VectorProduct::find(kType);
};

}  // namespace tapeless::kernels::attending
