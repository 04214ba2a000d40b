#include "tapeless/training/data/data_set.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>

#include "tapeless/core/random.h"
#include "training/data/data_pass.h"

namespace tapeless {
namespace {

NDArray takeRows(const NDArray& array, std::span<const int64_t> rows) {
  NDArray batch =
      NDArray::uninitialized(array.shape().tail().prepend(rows.size()), array.dataType());
  const bool isPlain = array.isContiguous() && array.dataType() != DataType::UTF8;
  const size_t rowBytes = batch.byteSize() / rows.size();
  for (size_t i = 0; i < rows.size() && rowBytes > 0; ++i) {
    if (isPlain) {
      std::memcpy(static_cast<std::byte*>(batch.mutableRawData()) + i * rowBytes,
                  static_cast<const std::byte*>(array.rawData()) + rows[i] * rowBytes, rowBytes);
    } else {
      batch.set(array.get({rows[i]}), {i});
    }
  }
  return batch;
}

}  // namespace

void DataSetIterator::skip(int64_t batches) {
  skipped_.asked += batches;
  for (; batches > 0; --batches) {
    const std::optional<Feeds> batch = next();
    if (!batch) return;
    ++skipped_.read;
    skipped_.digest = digestOf(*batch, skipped_.digest);
  }
}

int64_t exampleCount(const Feeds& batch) {
  for (const Feeds::Feed& feed : batch) {
    if (feed.array.rank() > 0) return feed.array.shape()[0];
  }
  return 1;
}

ArrayDataSet::ArrayDataSet(const Feeds& arrays, const BatchOptions& options)
    : arrays_(arrays.begin(), arrays.end()), options_(options) {
  if (arrays_.empty()) throw ValueError("ArrayDataSet: it needs at least one array");
  if (options.batch < 1) {
    throw ValueError("ArrayDataSet: a batch cannot have ", options.batch, " rows");
  }
  const Feeds::Feed& first = arrays_[0];
  for (const auto& [placeholder, array] : arrays_) {
    if (array.rank() == 0) {
      throw RankError("ArrayDataSet: '", placeholder.name(), "' is a scalar, and has no rows");
    }
    if (array.shape()[0] != first.array.shape()[0]) {
      throw ShapeError("ArrayDataSet: '", first.placeholder.name(), "' has ",
                       first.array.shape()[0], " rows but '", placeholder.name(), "' has ",
                       array.shape()[0]);
    }
  }
  const int64_t rows = first.array.shape()[0];
  if (rows < (options.dropLast ? options.batch : 1)) {
    throw ShapeError("ArrayDataSet: the ", rows, " rows of '", first.placeholder.name(),
                     "' make no batch");
  }
  options_.batch = std::min(options.batch, rows);
  rows_.resize(rows);
  order(0);
}

void ArrayDataSet::order(int64_t epoch) {
  ++restarts_;
  position_ = 0;
  std::iota(rows_.begin(), rows_.end(), 0);
  // Not std::shuffle, whose order differs between standard libraries.
  const RandomStream random = RandomStream(options_.seed).branch(epoch);
  for (size_t i = 1; options_.shuffle && i < rows_.size(); ++i) {
    std::swap(rows_[i], rows_[random.bits(i) % (i + 1)]);
  }
}

void ArrayDataSet::reset(int64_t epoch) { order(epoch); }

std::optional<Feeds> ArrayDataSet::next() {
  const int64_t count = std::min(options_.batch, std::ssize(rows_) - position_);
  if (count <= 0 || (options_.dropLast && count < options_.batch)) return std::nullopt;
  std::vector<Feeds::Feed> batch;
  for (const auto& [placeholder, array] : arrays_) {
    batch.push_back({placeholder, takeRows(array, std::span(rows_).subspan(position_, count))});
  }
  position_ += count;
  return Feeds(std::move(batch));
}

std::optional<int64_t> ArrayDataSet::batchCount() const {
  return (std::ssize(rows_) + (options_.dropLast ? 0 : options_.batch - 1)) / options_.batch;
}

}  // namespace tapeless
