#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "tapeless/training/evaluation/evaluation.h"

namespace [[gnu::visibility("default")]] tapeless {

/// How well scores rank true examples above false ones. It keeps every score, so it is exact.
/// Predictions have one column, or two probabilities of which the second is used.
class ROC : public IEvaluation {
 public:
  /// What happens if the scores from `threshold` up count as true.
  struct Point {
    double threshold;
    double falsePositiveRate;
    double truePositiveRate;  ///< The recall.
    double precision;
  };

  /// One point for each distinct score, from the highest down.
  std::vector<Point> curve() const;
  /// The area under the ROC curve. NaN unless both labels occur.
  double calculateAUC() const;
  /// The area under the steps of the precision-recall curve, which is the average precision.
  /// It is 0 if no example is true.
  double calculateAUCPR() const;

  void merge(const ROC& other);
  void reset() override { examples_.clear(); }
  /// "auc" and "auprc".
  Metrics metrics() const override;

 private:
  friend class ROCBinary;
  friend class ROCMultiClass;

  void add(const NDArray& labels, const NDArray& predictions,
           const std::optional<NDArray>& mask) override;

  std::vector<std::pair<double, bool>> examples_;
};

/// A `ROC` for each column.
class ROCColumns : public IEvaluation {
 public:
  int64_t outputCount() const { return std::ssize(columns_); }
  const ROC& output(int64_t index) const;
  double calculateAUC(int64_t index) const { return output(index).calculateAUC(); }
  double calculateAUCPR(int64_t index) const { return output(index).calculateAUCPR(); }
  double calculateAverageAUC() const;
  double calculateAverageAUCPR() const;

  void merge(const ROCColumns& other);
  void reset() override { columns_.clear(); }
  /// The means of "auc" and "auprc".
  Metrics metrics() const override;

 protected:
  std::vector<ROC>& columns() { return columns_; }

 private:
  std::vector<ROC> columns_;
};

/// For outputs that are each true or false.
class ROCBinary : public ROCColumns {
  void add(const NDArray& labels, const NDArray& predictions,
           const std::optional<NDArray>& mask) override;
};

/// Each class against all others, by its probability.
class ROCMultiClass : public ROCColumns {
  void add(const NDArray& labels, const NDArray& predictions,
           const std::optional<NDArray>& mask) override;
};

}  // namespace tapeless
