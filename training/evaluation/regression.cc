#include "tapeless/training/evaluation/regression.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "training/evaluation/evaluation_batch.h"

namespace tapeless {

void RegressionEvaluation::Column::merge(Column other) {
  if (other.count == 0) return;
  const double share = other.count / (count + other.count);
  const double labelShift = other.labelMean - labelMean;
  const double predictionShift = other.predictionMean - predictionMean;
  labelSquares += other.labelSquares + count * share * labelShift * labelShift;
  predictionSquares += other.predictionSquares + count * share * predictionShift * predictionShift;
  products += other.products + count * share * labelShift * predictionShift;
  labelMean += share * labelShift;
  predictionMean += share * predictionShift;
  squaredErrors += other.squaredErrors;
  absoluteErrors += other.absoluteErrors;
  count += other.count;
}

void RegressionEvaluation::add(const NDArray& labels, const NDArray& predictions,
                               const std::optional<NDArray>& mask) {
  const EvaluationBatch batch(EvaluationBatch::Task::Values, labels, predictions, mask,
                              columns_.size());
  columns_.resize(batch.columns());
  for (size_t row = 0; row < batch.rows(); ++row) {
    for (size_t i = 0; i < batch.columns(); ++i) {
      if (!batch.counts(row, i)) continue;
      const double error = batch.predictions(row)[i] - batch.label(row, i);
      columns_[i].merge(
          {1, batch.label(row, i), batch.predictions(row)[i], error * error, std::abs(error)});
    }
  }
}

double RegressionEvaluation::meanSquaredError(int64_t output) const {
  const Column& c = outputAt(columns_, output);
  return c.squaredErrors / c.count;
}

double RegressionEvaluation::meanAbsoluteError(int64_t output) const {
  const Column& c = outputAt(columns_, output);
  return c.absoluteErrors / c.count;
}

double RegressionEvaluation::rootMeanSquaredError(int64_t output) const {
  return std::sqrt(meanSquaredError(output));
}

double RegressionEvaluation::relativeSquaredError(int64_t output) const {
  const Column& c = outputAt(columns_, output);
  if (c.count < 2 || std::isnan(c.squaredErrors)) return std::numeric_limits<double>::quiet_NaN();
  if (c.labelSquares == 0) return c.squaredErrors == 0 ? 0 : 1;
  return c.squaredErrors / c.labelSquares;
}

double RegressionEvaluation::rSquared(int64_t output) const {
  return 1 - relativeSquaredError(output);
}

double RegressionEvaluation::pearsonCorrelation(int64_t output) const {
  const Column& c = outputAt(columns_, output);
  return std::clamp(c.products / std::sqrt(c.labelSquares) / std::sqrt(c.predictionSquares), -1.0,
                    1.0);
}

void RegressionEvaluation::merge(const RegressionEvaluation& other) {
  requireSameColumns(columns_.size(), other.columns_.size());
  columns_.resize(std::max(columns_.size(), other.columns_.size()));
  for (size_t i = 0; i < other.columns_.size(); ++i) columns_[i].merge(other.columns_[i]);
}

Metrics RegressionEvaluation::metrics() const {
  const auto mean = [&](double (RegressionEvaluation::*figure)(int64_t) const) {
    double sum = 0;
    for (int64_t i = 0; i < outputCount(); ++i) sum += (this->*figure)(i);
    return sum / static_cast<double>(outputCount());
  };
  return {{"mse", mean(&RegressionEvaluation::meanSquaredError)},
          {"mae", mean(&RegressionEvaluation::meanAbsoluteError)},
          {"rmse", mean(&RegressionEvaluation::rootMeanSquaredError)},
          {"rse", mean(&RegressionEvaluation::relativeSquaredError)},
          {"pearson", mean(&RegressionEvaluation::pearsonCorrelation)},
          {"r2", mean(&RegressionEvaluation::rSquared)}};
}

}  // namespace tapeless
