#include "tapeless/training/evaluation/roc.h"

#include <algorithm>
#include <limits>

#include "training/evaluation/evaluation_batch.h"

namespace tapeless {

void ROC::add(const NDArray& labels, const NDArray& predictions,
              const std::optional<NDArray>& mask) {
  const EvaluationBatch batch(EvaluationBatch::Task::Classes, labels, predictions, mask, 0);
  if (batch.columns() > 2) {
    throw ShapeError("ROC takes one or two columns, not ", predictions.shape(),
                     ". Use ROCMultiClass or ROCBinary");
  }
  for (size_t row = 0; row < batch.rows(); ++row) {
    if (batch.counts(row)) {
      examples_.emplace_back(batch.predictions(row).back(), batch.classOf(row) == 1);
    }
  }
}

std::vector<ROC::Point> ROC::curve() const {
  std::vector<std::pair<double, bool>> sorted = examples_;
  std::ranges::sort(sorted, std::greater());
  const auto positives =
      static_cast<double>(std::ranges::count(sorted, true, &std::pair<double, bool>::second));
  const double negatives = static_cast<double>(sorted.size()) - positives;
  std::vector<Point> points;
  double right = 0;
  double wrong = 0;
  for (size_t i = 0; i < sorted.size(); ++i) {
    ++(sorted[i].second ? right : wrong);
    if (i + 1 < sorted.size() && sorted[i + 1].first == sorted[i].first) continue;
    points.push_back(
        {sorted[i].first, wrong / negatives, right / positives, right / (right + wrong)});
  }
  return points;
}

double ROC::calculateAUC() const {
  double area = examples_.empty() ? std::numeric_limits<double>::quiet_NaN() : 0;
  Point last{};
  for (const Point& point : curve()) {
    area += (point.falsePositiveRate - last.falsePositiveRate) *
            (point.truePositiveRate + last.truePositiveRate) / 2;
    last = point;
  }
  return area;
}

double ROC::calculateAUCPR() const {
  double area = examples_.empty() ? std::numeric_limits<double>::quiet_NaN() : 0;
  if (std::ranges::none_of(examples_, &std::pair<double, bool>::second)) return area;
  double recall = 0;
  for (const Point& point : curve()) {
    area += (point.truePositiveRate - recall) * point.precision;
    recall = point.truePositiveRate;
  }
  return area;
}

void ROC::merge(const ROC& other) {
  const auto added = other.examples_;  // `other` may be this.
  examples_.insert(examples_.end(), added.begin(), added.end());
}

Metrics ROC::metrics() const { return {{"auc", calculateAUC()}, {"auprc", calculateAUCPR()}}; }

const ROC& ROCColumns::output(int64_t index) const { return outputAt(columns_, index); }
double ROCColumns::calculateAverageAUC() const { return meanOver(columns_, &ROC::calculateAUC); }
double ROCColumns::calculateAverageAUCPR() const {
  return meanOver(columns_, &ROC::calculateAUCPR);
}

void ROCColumns::merge(const ROCColumns& other) {
  requireSameColumns(columns_.size(), other.columns_.size());
  columns_.resize(std::max(columns_.size(), other.columns_.size()));
  for (size_t i = 0; i < other.columns_.size(); ++i) columns_[i].merge(other.columns_[i]);
}

Metrics ROCColumns::metrics() const {
  return {{"auc", calculateAverageAUC()}, {"auprc", calculateAverageAUCPR()}};
}

void ROCBinary::add(const NDArray& labels, const NDArray& predictions,
                    const std::optional<NDArray>& mask) {
  const EvaluationBatch batch(EvaluationBatch::Task::Binary, labels, predictions, mask,
                              columns().size());
  columns().resize(batch.columns());
  for (size_t row = 0; row < batch.rows(); ++row) {
    for (size_t i = 0; i < batch.columns(); ++i) {
      if (batch.counts(row, i)) {
        columns()[i].examples_.emplace_back(batch.predictions(row)[i], batch.label(row, i) == 1);
      }
    }
  }
}

void ROCMultiClass::add(const NDArray& labels, const NDArray& predictions,
                        const std::optional<NDArray>& mask) {
  const EvaluationBatch batch(EvaluationBatch::Task::Classes, labels, predictions, mask,
                              columns().size());
  if (batch.columns() == 1) {
    throw ShapeError("ROCMultiClass needs a column for each class. Use ROC");
  }
  columns().resize(batch.columns());
  for (size_t row = 0; row < batch.rows(); ++row) {
    if (!batch.counts(row)) continue;
    const size_t label = batch.classOf(row);
    for (size_t i = 0; i < batch.columns(); ++i) {
      columns()[i].examples_.emplace_back(batch.predictions(row)[i], i == label);
    }
  }
}

}  // namespace tapeless
