#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tapeless/training/evaluation/evaluation.h"

namespace [[gnu::visibility("default")]] tapeless {

/// How one class or output fared. A ratio of 0 to 0 is 0, as in scikit-learn, but with no example
/// at all every figure is NaN.
struct BinaryCounts {
  int64_t truePositives = 0;
  int64_t falsePositives = 0;
  int64_t falseNegatives = 0;
  int64_t trueNegatives = 0;

  double accuracy() const;
  double precision() const;
  double recall() const;
  double f1() const;
  double matthewsCorrelation() const;
};

/// For one class out of many. Predictions are scores, logits or probabilities, of which the first
/// highest wins; a single column is the probability of class 1 of two. To judge classes that were
/// already chosen, make them one-hot.
class Evaluation : public IEvaluation {
 public:
  /// `classNames` are for `stats`.
  explicit Evaluation(int64_t topN = 1, std::vector<std::string> classNames = {});

  int64_t count() const { return count_; }
  double accuracy() const;
  /// How often the label is among the `topN` highest scores.
  double topNAccuracy() const;
  /// Means over the classes that occur as a label or as a prediction.
  double precision() const { return meanOf(&BinaryCounts::precision); }
  double recall() const { return meanOf(&BinaryCounts::recall); }
  double f1() const { return meanOf(&BinaryCounts::f1); }
  double matthewsCorrelation() const;
  /// One class against all others.
  BinaryCounts counts(int64_t classIndex) const;
  double precision(int64_t classIndex) const { return counts(classIndex).precision(); }
  double recall(int64_t classIndex) const { return counts(classIndex).recall(); }
  double f1(int64_t classIndex) const { return counts(classIndex).f1(); }
  /// INT64 [label, prediction].
  NDArray confusionMatrix() const;

  void merge(const Evaluation& other);
  void reset() override;
  /// "accuracy", "f1", and one such as "top5".
  Metrics metrics() const override;
  std::string stats() const override;

 private:
  void add(const NDArray& labels, const NDArray& predictions,
           const std::optional<NDArray>& mask) override;
  size_t classCount() const { return columns_ == 1 ? 2 : columns_; }
  std::vector<BinaryCounts> allCounts() const;
  double meanOf(double (BinaryCounts::*figure)() const) const;

  int64_t topN_;
  std::vector<std::string> classNames_;
  size_t columns_ = 0;
  int64_t count_ = 0;
  int64_t inTopN_ = 0;
  std::map<std::pair<size_t, size_t>, int64_t> confusion_;  ///< Sparse, for large vocabularies.
};

/// For outputs that are each true or false.
class EvaluationBinary : public IEvaluation {
 public:
  /// A prediction above `threshold` says true. For logits, give 0.
  explicit EvaluationBinary(double threshold = 0.5);

  int64_t outputCount() const { return std::ssize(outputs_); }
  const BinaryCounts& counts(int64_t output = 0) const;
  double accuracy(int64_t output = 0) const { return counts(output).accuracy(); }
  double precision(int64_t output = 0) const { return counts(output).precision(); }
  double recall(int64_t output = 0) const { return counts(output).recall(); }
  double f1(int64_t output = 0) const { return counts(output).f1(); }
  double matthewsCorrelation(int64_t output = 0) const {
    return counts(output).matthewsCorrelation();
  }

  void merge(const EvaluationBinary& other);
  void reset() override { outputs_.clear(); }
  /// The means of "accuracy" and "f1" over the outputs.
  Metrics metrics() const override;
  std::string stats() const override;

 private:
  void add(const NDArray& labels, const NDArray& predictions,
           const std::optional<NDArray>& mask) override;

  double threshold_;
  std::vector<BinaryCounts> outputs_;
};

}  // namespace tapeless
