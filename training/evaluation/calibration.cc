#include "tapeless/training/evaluation/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "training/evaluation/evaluation_batch.h"

namespace tapeless {
namespace {

using Bins = std::vector<EvaluationCalibration::Bin>;

void addToBin(Bins& bins, double probability, bool isTrue) {
  const auto above = static_cast<size_t>(std::ceil(probability * static_cast<double>(bins.size())));
  EvaluationCalibration::Bin& bin = bins[std::max<size_t>(above, 1) - 1];
  ++bin.count;
  bin.probabilitySum += probability;
  if (isTrue) ++bin.positives;
}

void mergeBins(Bins& bins, const Bins& others) {
  for (size_t i = 0; i < bins.size(); ++i) {
    bins[i].count += others[i].count;
    bins[i].probabilitySum += others[i].probabilitySum;
    bins[i].positives += others[i].positives;
  }
}

void requireProbabilities(const EvaluationBatch& batch) {
  for (size_t row = 0; row < batch.rows(); ++row) {
    for (const double p : batch.predictions(row)) {
      if (!batch.counts(row) || (p >= 0 && p <= 1)) continue;
      throw ValueError("the prediction ", p, " for example ", row,
                       " is no probability. Apply softmax or sigmoid first");
    }
  }
}

}  // namespace

EvaluationCalibration::EvaluationCalibration(int64_t bins) {
  constexpr int64_t kMostBins = 1'000'000;
  if (bins < 1 || bins > kMostBins) {
    throw ValueError("EvaluationCalibration: it cannot have ", bins, " bins");
  }
  winners_.resize(bins);
}

void EvaluationCalibration::add(const NDArray& labels, const NDArray& predictions,
                                const std::optional<NDArray>& mask) {
  const EvaluationBatch batch(EvaluationBatch::Task::Classes, labels, predictions, mask, columns_);
  requireProbabilities(batch);
  columns_ = batch.columns();
  classes_.resize(std::max<size_t>(columns_, 2), Bins(winners_.size()));
  for (size_t row = 0; row < batch.rows(); ++row) {
    if (!batch.counts(row)) continue;
    const std::array<double, 2> pair = {1 - batch.predictions(row)[0], batch.predictions(row)[0]};
    const std::span<const double> p = columns_ == 1 ? pair : batch.predictions(row);
    const size_t label = batch.classOf(row);
    for (size_t i = 0; i < p.size(); ++i) {
      addToBin(classes_[i], p[i], i == label);
      if (i > 0 || columns_ > 1) squaredErrors_ += std::pow(i == label ? 1 - p[i] : p[i], 2);
    }
    const size_t winner = std::ranges::max_element(p) - p.begin();
    addToBin(winners_, p[winner], winner == label);
    ++count_;
  }
}

const Bins& EvaluationCalibration::reliabilityDiagram(int64_t classIndex) const {
  return outputAt(classes_, classIndex);
}

double EvaluationCalibration::expectedCalibrationError() const {
  double gaps = 0;
  for (const Bin& bin : winners_) {
    gaps += std::abs(bin.probabilitySum - static_cast<double>(bin.positives));
  }
  return gaps / static_cast<double>(count_);
}

double EvaluationCalibration::brierScore() const {
  return squaredErrors_ / static_cast<double>(count_);
}

void EvaluationCalibration::merge(const EvaluationCalibration& other) {
  requireSameColumns(columns_, other.columns_);
  if (winners_.size() != other.winners_.size()) {
    throw ValueError("cannot merge ", other.winners_.size(), " bins into ", winners_.size());
  }
  columns_ = std::max(columns_, other.columns_);
  count_ += other.count_;
  squaredErrors_ += other.squaredErrors_;
  mergeBins(winners_, other.winners_);
  classes_.resize(std::max(classes_.size(), other.classes_.size()), Bins(winners_.size()));
  for (size_t i = 0; i < other.classes_.size(); ++i) mergeBins(classes_[i], other.classes_[i]);
}

Metrics EvaluationCalibration::metrics() const {
  return {{"ece", expectedCalibrationError()}, {"brier", brierScore()}};
}

}  // namespace tapeless
