#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tapeless/ops/feeds.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A source of batches, keyed by placeholder.
class DataSetIterator {
 public:
  virtual ~DataSetIterator() = default;

  /// Starts an epoch, counted from 0. An order that follows from `epoch` alone lets a resumed run
  /// see the same batches as an unbroken one.
  virtual void reset(int64_t epoch) = 0;
  /// The next batch, or none at the end of the epoch.
  virtual std::optional<Feeds> next() = 0;
  /// Passes over so many batches, to resume within an epoch. Override it if they are dear to read;
  /// `fit` then knows the data of a checkpoint only by its first batch and its `batchCount`.
  virtual void skip(int64_t batches);
  /// The batches in an epoch, if that is known. Progress reports use it.
  virtual std::optional<int64_t> batchCount() const { return std::nullopt; }

 private:
  friend class ArrayDataSet;
  friend class DataPass;

  /// What `skip` has been asked for and has read, which a `DataPass` sets up and looks at.
  struct Skipped {
    int64_t asked = 0;
    int64_t read = 0;
    int64_t digest = 0;
  };

  Skipped skipped_;
  uint64_t restarts_ = 0;
};

/// The rows of the first array that has any axis; 1 if none has.
int64_t exampleCount(const Feeds& batch);

struct BatchOptions {
  int64_t batch = 32;
  bool shuffle = true;
  bool dropLast = false;  ///< Leaves out a last batch that is short.
  uint64_t seed = 0;      ///< With the epoch, it fixes the order.
};

/// Batches of the rows of arrays in memory, which it shares with the caller.
class ArrayDataSet : public DataSetIterator {
 public:
  /// Throws ShapeError unless the arrays have equally many rows, and enough for one batch.
  explicit ArrayDataSet(const Feeds& arrays, const BatchOptions& options = {});

  void reset(int64_t epoch) override;
  std::optional<Feeds> next() override;
  std::optional<int64_t> batchCount() const override;

 private:
  void order(int64_t epoch);

  std::vector<Feeds::Feed> arrays_;
  BatchOptions options_;
  std::vector<int64_t> rows_;  ///< In this epoch's order.
  int64_t position_ = 0;
};

}  // namespace tapeless
