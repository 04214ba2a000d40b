#pragma once

#include <cstdint>
#include <vector>

#include "tapeless/training/evaluation/evaluation.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Whether the probabilities of classes come true as often as they say. A single column is the
/// probability of class 1 of two.
class EvaluationCalibration : public IEvaluation {
 public:
  /// The predictions in one range. The means of an empty one are NaN.
  struct Bin {
    int64_t count = 0;
    double probabilitySum = 0;
    int64_t positives = 0;

    double meanProbability() const { return probabilitySum / static_cast<double>(count); }
    double frequency() const { return static_cast<double>(positives) / static_cast<double>(count); }
  };

  /// Divides [0, 1] into equal ranges, each of which includes its upper end.
  explicit EvaluationCalibration(int64_t bins = 10);
  /// There is no moving, so that one which was moved from still has its bins.
  EvaluationCalibration(const EvaluationCalibration&) = default;
  EvaluationCalibration& operator=(const EvaluationCalibration&) = default;
  ~EvaluationCalibration() override = default;

  const std::vector<Bin>& reliabilityDiagram(int64_t classIndex) const;
  /// The mean gap, over the bins, between the winning class's probability and its being right.
  double expectedCalibrationError() const;
  /// The mean, over the examples, of the squared errors summed over the columns.
  double brierScore() const;

  void merge(const EvaluationCalibration& other);
  void reset() override { *this = EvaluationCalibration(std::ssize(winners_)); }
  /// "ece" and "brier".
  Metrics metrics() const override;

 private:
  void add(const NDArray& labels, const NDArray& predictions,
           const std::optional<NDArray>& mask) override;

  size_t columns_ = 0;
  int64_t count_ = 0;
  double squaredErrors_ = 0;
  std::vector<Bin> winners_;
  std::vector<std::vector<Bin>> classes_;
};

}  // namespace tapeless
