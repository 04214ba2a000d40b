#pragma once

#include <cstdint>
#include <vector>

#include "tapeless/training/evaluation/evaluation.h"

namespace [[gnu::visibility("default")]] tapeless {

/// For outputs that are numbers. It stays accurate for labels that lie far from 0.
class RegressionEvaluation : public IEvaluation {
 public:
  int64_t outputCount() const { return std::ssize(columns_); }
  double meanSquaredError(int64_t output = 0) const;
  double meanAbsoluteError(int64_t output = 0) const;
  double rootMeanSquaredError(int64_t output = 0) const;
  /// The squared error over that of always predicting the labels' mean. It is 1 - `rSquared`.
  double relativeSquaredError(int64_t output = 0) const;
  double pearsonCorrelation(int64_t output = 0) const;
  /// For labels that are all the same, 1 if the predictions are exact and else 0. NaN for one row.
  double rSquared(int64_t output = 0) const;

  void merge(const RegressionEvaluation& other);
  void reset() override { columns_.clear(); }
  /// The means of "mse", "mae", "rmse", "rse", "pearson" and "r2" over the outputs.
  Metrics metrics() const override;

 private:
  struct Column {
    double count = 0;
    double labelMean = 0;
    double predictionMean = 0;
    double squaredErrors = 0;
    double absoluteErrors = 0;
    // Sums of products of deviations from the means.
    double labelSquares = 0;
    double predictionSquares = 0;
    double products = 0;

    void merge(Column other);
  };

  void add(const NDArray& labels, const NDArray& predictions,
           const std::optional<NDArray>& mask) override;

  std::vector<Column> columns_;
};

}  // namespace tapeless
