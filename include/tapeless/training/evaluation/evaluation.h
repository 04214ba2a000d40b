#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tapeless/core/ndarray.h"

namespace [[gnu::visibility("default")]] tapeless {

using Metrics = std::map<std::string, double>;

/// Throws ValueError, listing the names, if there is no such metric.
double metricNamed(const Metrics& metrics, const std::string& name);
/// Whether lower is better for one of the supplied metrics.
bool isErrorMetric(std::string_view name);

/// Gathers how good predictions are, batch by batch.
///
/// The last axis of the predictions runs over the classes or outputs, and the others over the
/// examples; a vector is one output. Labels have the same shape or, for classes, may be indices
/// that lack that axis. A mask has an element for each example or, where outputs are judged one by
/// one, for each prediction. Where it is 0, labels and predictions may hold anything.
class IEvaluation {
 public:
  virtual ~IEvaluation() = default;

  /// Adds a batch. If it throws, nothing is added.
  void eval(const NDArray& labels, const NDArray& predictions,
            const std::optional<NDArray>& mask = {}) {
    add(labels, predictions, mask);
  }
  virtual void reset() = 0;
  /// The main figures, by name. One that is not defined is NaN.
  virtual Metrics metrics() const = 0;
  /// A report for people.
  virtual std::string stats() const;

 private:
  virtual void add(const NDArray& labels, const NDArray& predictions,
                   const std::optional<NDArray>& mask) = 0;
};

}  // namespace tapeless
