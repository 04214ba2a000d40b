#include "training/evaluation/evaluation_batch.h"

#include <algorithm>
#include <cmath>

namespace tapeless {

void requireSameColumns(size_t known, size_t given) {
  if (known == 0 || given == 0 || known == given) return;
  throw ShapeError("these predictions have ", given, " columns, but earlier ones had ", known);
}

EvaluationBatch::EvaluationBatch(Task task, const NDArray& labels, const NDArray& predictions,
                                 const std::optional<NDArray>& mask, size_t knownColumns)
    : labels_(labels.toVector<double>()), predictions_(predictions.toVector<double>()) {
  const Shape& shape = predictions.shape();
  Shape examples = shape;
  if (shape.rank() > 1) {
    columns_ = shape[shape.rank() - 1];
    examples = shape.take(shape.rank() - 1);
  }
  if (columns_ == 0) throw ShapeError("the predictions ", shape, " have no column");
  requireSameColumns(knownColumns, columns_);
  rows_ = examples.size();

  const auto suits = [&](const Shape& given, bool mayBeRows, bool mayBeWhole) {
    return ((mayBeRows || columns_ == 1) && (given == examples || given == examples.append(1))) ||
           (mayBeWhole && given == shape);
  };
  if (!suits(labels.shape(), task == Task::Classes, true)) {
    throw ShapeError("the labels ", labels.shape(), " do not suit the predictions ", shape);
  }
  if (mask && !suits(mask->shape(), true, task != Task::Classes)) {
    throw ShapeError("the mask ", mask->shape(), " does not suit the predictions ", shape);
  }
  if (mask) mask_ = mask->toVector<double>();
  for (size_t row = 0; row < rows_; ++row) requireValid(task, row);
}

bool EvaluationBatch::counts(size_t row, size_t column) const {
  return mask_.empty() || mask_[mask_.size() == rows_ ? row : row * columns_ + column] != 0;
}

size_t EvaluationBatch::classOf(size_t row) const {
  if (labels_.size() == rows_) return static_cast<size_t>(labels_[row]);
  const auto oneHot = std::span(labels_).subspan(row * columns_, columns_);
  return std::ranges::max_element(oneHot) - oneHot.begin();
}

void EvaluationBatch::requireClass(size_t row) const {
  if (labels_.size() != rows_) {
    const auto oneHot = std::span(labels_).subspan(row * columns_, columns_);
    const auto isShare = [](double share) { return share >= 0 && share <= 1; };
    if (std::ranges::all_of(oneHot, isShare) && oneHot[classOf(row)] > 0) return;
    throw ValueError("the labels of example ", row, " are not one-hot");
  }
  const size_t classes = std::max<size_t>(columns_, 2);
  const double index = labels_[row];
  if (index >= 0 && index < static_cast<double>(classes) && index == std::floor(index)) return;
  throw IndexError("the label ", index, " of example ", row, " is not one of ", classes,
                   " classes");
}

void EvaluationBatch::requireValid(Task task, size_t row) const {
  if (task == Task::Values) return;
  if (task == Task::Classes && counts(row)) requireClass(row);
  for (size_t column = 0; column < columns_; ++column) {
    if (!counts(row, column)) continue;
    if (std::isnan(predictions(row)[column])) {
      throw ValueError("a prediction for example ", row, " is NaN");
    }
    if (task == Task::Binary && label(row, column) != 0 && label(row, column) != 1) {
      throw ValueError("the label ", label(row, column), " of example ", row,
                       " is neither 0 nor 1");
    }
  }
}

}  // namespace tapeless
