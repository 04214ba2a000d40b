#include "tapeless/training/evaluation/classification.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <absl/strings/str_format.h>

#include "training/evaluation/evaluation_batch.h"

namespace tapeless {
namespace {

/// NaN if both are 0.
double shareOf(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}
double shareOrZero(int64_t part, int64_t whole) { return whole == 0 ? 0 : shareOf(part, whole); }

int64_t labelled(const BinaryCounts& c) { return c.truePositives + c.falseNegatives; }
int64_t predicted(const BinaryCounts& c) { return c.truePositives + c.falsePositives; }
int64_t allOf(const BinaryCounts& c) { return labelled(c) + c.falsePositives + c.trueNegatives; }

double unlessEmpty(const BinaryCounts& c, double figure) {
  return allOf(c) == 0 ? std::numeric_limits<double>::quiet_NaN() : figure;
}

/// Gorodkin's form, for any number of classes.
double correlationOf(const std::vector<BinaryCounts>& classes) {
  double covariance = 0;
  double labelVariance = 0;
  double predictionVariance = 0;
  for (const BinaryCounts& c : classes) {
    const double labels = shareOrZero(labelled(c), allOf(c));
    const double predictions = shareOrZero(predicted(c), allOf(c));
    covariance += shareOrZero(c.truePositives, allOf(c)) - labels * predictions;
    labelVariance += labels * (1 - labels);
    predictionVariance += predictions * (1 - predictions);
  }
  const double spread = std::sqrt(labelVariance * predictionVariance);
  return unlessEmpty(classes.empty() ? BinaryCounts() : classes[0],
                     spread == 0 ? 0 : std::clamp(covariance / spread, -1.0, 1.0));
}

std::string countsTable(const std::vector<BinaryCounts>& rows, std::vector<std::string> names) {
  while (names.size() < rows.size()) names.push_back(std::to_string(names.size()));
  size_t width = 0;
  for (const std::string& name : names) width = std::max(width, name.size());
  std::string text = absl::StrFormat("\n%*s  precision  recall      f1  labels\n", width, "");
  for (size_t i = 0; i < rows.size(); ++i) {
    absl::StrAppendFormat(&text, "%-*s  %9.4f  %6.4f  %6.4f  %6d\n", width, names[i],
                          rows[i].precision(), rows[i].recall(), rows[i].f1(), labelled(rows[i]));
  }
  return text;
}

}  // namespace

double BinaryCounts::accuracy() const {
  return shareOf(truePositives + trueNegatives, allOf(*this));
}
double BinaryCounts::precision() const {
  return unlessEmpty(*this, shareOrZero(truePositives, predicted(*this)));
}
double BinaryCounts::recall() const {
  return unlessEmpty(*this, shareOrZero(truePositives, labelled(*this)));
}
double BinaryCounts::f1() const {
  return unlessEmpty(*this, shareOrZero(2 * truePositives, labelled(*this) + predicted(*this)));
}

double BinaryCounts::matthewsCorrelation() const {
  return correlationOf({*this, {trueNegatives, falseNegatives, falsePositives, truePositives}});
}

Evaluation::Evaluation(int64_t topN, std::vector<std::string> classNames)
    : topN_(topN), classNames_(std::move(classNames)) {
  if (topN < 1) throw ValueError("Evaluation: topN cannot be ", topN);
}

void Evaluation::add(const NDArray& labels, const NDArray& predictions,
                     const std::optional<NDArray>& mask) {
  if (isInteger(predictions.dataType()) && predictions.shape() == labels.shape() &&
      isInteger(labels.dataType())) {
    throw TypeError("the predictions ", predictions.dataType(), predictions.shape(),
                    " look like chosen classes. Give the scores that they were chosen from");
  }
  const EvaluationBatch batch(EvaluationBatch::Task::Classes, labels, predictions, mask, columns_);
  columns_ = batch.columns();
  for (size_t row = 0; row < batch.rows(); ++row) {
    if (!batch.counts(row)) continue;
    const std::array<double, 2> pair = {0.5, batch.predictions(row)[0]};
    const std::span<const double> scores = columns_ == 1 ? pair : batch.predictions(row);
    const size_t label = batch.classOf(row);
    int64_t ahead = 0;
    for (size_t i = 0; i < scores.size(); ++i) {
      if (scores[i] > scores[label] || (scores[i] == scores[label] && i < label)) ++ahead;
    }
    ++count_;
    if (ahead < topN_) ++inTopN_;
    ++confusion_[{label, std::ranges::max_element(scores) - scores.begin()}];
  }
}

std::vector<BinaryCounts> Evaluation::allCounts() const {
  std::vector<BinaryCounts> classes(classCount());
  for (const auto& [cell, times] : confusion_) {
    if (cell.first == cell.second) {
      classes[cell.first].truePositives += times;
    } else {
      classes[cell.first].falseNegatives += times;
      classes[cell.second].falsePositives += times;
    }
  }
  for (BinaryCounts& c : classes) c.trueNegatives = count_ - allOf(c);
  return classes;
}

BinaryCounts Evaluation::counts(int64_t classIndex) const {
  return outputAt(allCounts(), classIndex);
}

double Evaluation::meanOf(double (BinaryCounts::*figure)() const) const {
  double sum = 0;
  double occurring = 0;
  for (const BinaryCounts& c : allCounts()) {
    sum += (c.*figure)();
    if (c.trueNegatives < count_) ++occurring;
  }
  return sum / occurring;
}

double Evaluation::accuracy() const {
  int64_t right = 0;
  for (const BinaryCounts& c : allCounts()) right += c.truePositives;
  return shareOf(right, count_);
}

double Evaluation::topNAccuracy() const { return shareOf(inTopN_, count_); }
double Evaluation::matthewsCorrelation() const { return correlationOf(allCounts()); }

NDArray Evaluation::confusionMatrix() const {
  NDArray matrix = NDArray::zeros({classCount(), classCount()}, DataType::INT64);
  for (const auto& [cell, times] : confusion_) matrix.setScalar(times, {cell.first, cell.second});
  return matrix;
}

void Evaluation::merge(const Evaluation& other) {
  requireSameColumns(columns_, other.columns_);
  if (topN_ != other.topN_) {
    throw ValueError("cannot merge a top ", other.topN_, " into a top ", topN_);
  }
  columns_ = std::max(columns_, other.columns_);
  count_ += other.count_;
  inTopN_ += other.inTopN_;
  for (const auto& [cell, times] : other.confusion_) confusion_[cell] += times;
}

void Evaluation::reset() { *this = Evaluation(topN_, classNames_); }

Metrics Evaluation::metrics() const {
  Metrics figures = {{"accuracy", accuracy()}, {"f1", f1()}};
  if (topN_ > 1) figures[message("top", topN_)] = topNAccuracy();
  return figures;
}

std::string Evaluation::stats() const {
  std::string text =
      absl::StrFormat("examples   %d\n%sprecision  %#.4g\nrecall     %#.4g\nmcc        %#.4g\n",
                      count_, IEvaluation::stats(), precision(), recall(), matthewsCorrelation());
  constexpr size_t kMostClassesShown = 20;
  if (count_ == 0 || classCount() > kMostClassesShown) return text;
  text += countsTable(allCounts(), classNames_) + "\nlabels down, predictions across\n";
  for (const auto& row : confusionMatrix().toNested<int64_t, 2>()) {
    for (const int64_t times : row) {
      absl::StrAppendFormat(&text, " %*d", std::to_string(count_).size(), times);
    }
    text += '\n';
  }
  return text;
}

EvaluationBinary::EvaluationBinary(double threshold) : threshold_(threshold) {
  if (std::isnan(threshold)) throw ValueError("EvaluationBinary: the threshold cannot be NaN");
}

void EvaluationBinary::add(const NDArray& labels, const NDArray& predictions,
                           const std::optional<NDArray>& mask) {
  const EvaluationBatch batch(EvaluationBatch::Task::Binary, labels, predictions, mask,
                              outputs_.size());
  outputs_.resize(batch.columns());
  for (size_t row = 0; row < batch.rows(); ++row) {
    for (size_t column = 0; column < batch.columns(); ++column) {
      if (!batch.counts(row, column)) continue;
      BinaryCounts& c = outputs_[column];
      const bool saysTrue = batch.predictions(row)[column] > threshold_;
      if (batch.label(row, column) == 1) {
        ++(saysTrue ? c.truePositives : c.falseNegatives);
      } else {
        ++(saysTrue ? c.falsePositives : c.trueNegatives);
      }
    }
  }
}

const BinaryCounts& EvaluationBinary::counts(int64_t output) const {
  return outputAt(outputs_, output);
}

void EvaluationBinary::merge(const EvaluationBinary& other) {
  requireSameColumns(outputs_.size(), other.outputs_.size());
  if (threshold_ != other.threshold_) {
    throw ValueError("cannot merge the threshold ", other.threshold_, " into ", threshold_);
  }
  outputs_.resize(std::max(outputs_.size(), other.outputs_.size()));
  for (size_t i = 0; i < other.outputs_.size(); ++i) {
    outputs_[i].truePositives += other.outputs_[i].truePositives;
    outputs_[i].falsePositives += other.outputs_[i].falsePositives;
    outputs_[i].falseNegatives += other.outputs_[i].falseNegatives;
    outputs_[i].trueNegatives += other.outputs_[i].trueNegatives;
  }
}

Metrics EvaluationBinary::metrics() const {
  return {{"accuracy", meanOver(outputs_, &BinaryCounts::accuracy)},
          {"f1", meanOver(outputs_, &BinaryCounts::f1)}};
}

std::string EvaluationBinary::stats() const {
  return IEvaluation::stats() + countsTable(outputs_, {});
}

}  // namespace tapeless
