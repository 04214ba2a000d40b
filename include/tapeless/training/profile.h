#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tapeless/graph/step_timer.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Where the time of some runs went, by the kernels that really ran. The kernels inside a loop have
/// rows of their own, and the loop's row has only the time that is left.
class Profile final : public StepTimer {
 public:
  struct Row {
    std::string ops;  ///< Several if they were fused.
    /// The builder's call that the last of them, or its gradient, came from: "linear 'logits'".
    std::string origin;
    int64_t calls = 0;
    double seconds = 0;
  };

  int64_t runs() const { return runs_; }
  /// In all the kernels of all the runs.
  double seconds() const;
  /// The slowest first.
  std::vector<Row> rows() const;
  /// The time for each run of the `most` slowest rows, and of the rest together.
  std::string table(size_t most = 25) const;
  /// For Perfetto or chrome://tracing. It holds the first 200,000 calls.
  void writeChromeTrace(const std::filesystem::path& path) const;

  void countRun() { ++runs_; }

 private:
  struct Event {
    size_t row;
    double start;
    double seconds;
  };

  void stepDone(std::string_view ops, const Call* call, double start, double end,
                double own) override;

  int64_t runs_ = 0;
  std::vector<Row> rows_;
  std::map<std::pair<std::string, std::string>, size_t> positions_;
  std::vector<Event> events_;
};

}  // namespace tapeless
