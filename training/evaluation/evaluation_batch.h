#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tapeless/core/ndarray.h"

namespace tapeless {

/// The arguments of `IEvaluation::eval`, checked, as rows of examples.
class EvaluationBatch {
 public:
  enum class Task : uint8_t {
    Classes,  ///< One class for each row. One column stands for the second of two.
    Binary,   ///< A label of 0 or 1 for each column.
    Values,
  };

  /// `knownColumns` is the number that earlier batches had, or 0.
  EvaluationBatch(Task task, const NDArray& labels, const NDArray& predictions,
                  const std::optional<NDArray>& mask, size_t knownColumns);

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  bool counts(size_t row, size_t column = 0) const;
  std::span<const double> predictions(size_t row) const {
    return std::span(predictions_).subspan(row * columns_, columns_);
  }
  double label(size_t row, size_t column) const { return labels_[row * columns_ + column]; }
  size_t classOf(size_t row) const;

 private:
  void requireClass(size_t row) const;
  void requireValid(Task task, size_t row) const;

  size_t rows_ = 0;
  size_t columns_ = 1;
  std::vector<double> labels_;
  std::vector<double> predictions_;
  std::vector<double> mask_;
};

/// Throws ShapeError if both counts are known, which 0 is not, and differ.
void requireSameColumns(size_t known, size_t given);

/// Throws IndexError unless there is such an output.
template <class T>
const T& outputAt(const std::vector<T>& outputs, int64_t index) {
  if (index >= 0 && index < std::ssize(outputs)) return outputs[index];
  throw IndexError("there is no output ", index, " among the ", outputs.size(),
                   " that were evaluated");
}

/// NaN if there are no outputs.
template <class T>
double meanOver(const std::vector<T>& outputs, double (T::*figure)() const) {
  double sum = 0;
  for (const T& output : outputs) sum += (output.*figure)();
  return sum / static_cast<double>(outputs.size());
}

}  // namespace tapeless
