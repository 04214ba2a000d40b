#include "tapeless/training/evaluation/evaluation.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_format.h>

namespace tapeless {

double metricNamed(const Metrics& metrics, const std::string& name) {
  if (const auto found = metrics.find(name); found != metrics.end()) return found->second;
  std::string names;
  for (const auto& metric : metrics) {
    names += message(names.empty() ? "'" : ", '", metric.first, "'");
  }
  throw ValueError("there is no metric '", name, "', only ", names);
}

bool isErrorMetric(std::string_view name) {
  constexpr std::array<std::string_view, 7> kErrors = {"loss", "mse", "mae",  "rmse",
                                                       "rse",  "ece", "brier"};
  return std::ranges::count(kErrors, name.substr(name.rfind('/') + 1)) > 0;
}

std::string IEvaluation::stats() const {
  std::string text;
  for (const auto& [name, value] : metrics()) {
    absl::StrAppendFormat(&text, "%-10s %#.4g\n", name, value);
  }
  return text;
}

}  // namespace tapeless
