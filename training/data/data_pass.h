#pragma once

#include <cstdint>
#include <optional>

#include "tapeless/training/data/data_set.h"

namespace tapeless {

/// A number, never negative, that follows from `before` and from the batch's types and elements.
/// Files hold it.
int64_t digestOf(const Feeds& batch, int64_t before = 0);

/// What the batches of a pass were, so far.
struct DataTrail {
  static constexpr int64_t kUnknown = -1;

  int64_t first = kUnknown;  ///< The digest of the first.
  int64_t all = kUnknown;
  int64_t batchCount = kUnknown;  ///< As the iterator gave it.
};

/// One epoch of an iterator. It finds its place again if another pass uses the iterator meanwhile.
class DataPass {
 public:
  enum class Kind : uint8_t { Plain, WithTrail };

  DataPass(DataSetIterator& data, int64_t epoch, Kind kind = Kind::Plain)
      : data_(data), epoch_(epoch), kind_(kind) {
    restart();
  }

  void restart();
  std::optional<Feeds> next();
  const DataTrail& trail() const { return trail_; }
  /// From the start, passes over `batches`, and gives whether they are the ones that left `trail`.
  bool resume(int64_t batches, const DataTrail& trail);

 private:
  void rewind();

  DataSetIterator& data_;
  int64_t epoch_;
  Kind kind_;
  int64_t batches_ = 0;
  uint64_t restarts_ = 0;  ///< The iterator's, when this pass last had it.
  DataTrail trail_;
};

}  // namespace tapeless
