#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "graph/weight.h"
#include "tapeless/graph/value_id.h"

namespace tapeless {

/// The data of a graph's variables, and the versions of it that runs share. Any number of threads
/// may read and share at once; a change needs it alone.
class Weights {
 public:
  Weights() = default;
  ~Weights();
  Weights(const Weights&) = delete;
  Weights& operator=(const Weights&) = delete;

  /// The data of a variable, to be read.
  const NDArray& at(ValueId id) const { return variables_.at(id).data; }
  /// Makes `data`, which must be dense, that of a variable.
  void set(ValueId id, NDArray data);
  /// Forgets all that it has for a variable or constant.
  void erase(ValueId id);

  /// Copies `array` into a variable. One of a half type also takes FLOAT, as its master copy.
  void assign(ValueId id, const NDArray& array);
  /// Must come before a variable's data is written in any other way, and `noteWrite` after it.
  /// If a `Function` has the data, the variable gets a copy.
  void detach(ValueId id);
  void noteWrite(ValueId id) { ++variables_.at(id).writes; }
  uint64_t writes(ValueId id) const { return variables_.at(id).writes; }

  /// The master copy of a HALF or BFLOAT16 variable: FLOAT values that round to the variable's, in
  /// which changes add up that the variable itself would round away. It is made on first use.
  const NDArray& masterOf(ValueId id);
  const std::map<ValueId, NDArray>& masters() const { return masters_; }
  void dropMasters() { masters_.clear(); }

  /// The present version of a variable or constant that has this `data`, for use until the next
  /// change.
  std::shared_ptr<Weight> share(ValueId id, const NDArray& data);
  /// The same, but it stays as it is for good.
  std::shared_ptr<Weight> lend(ValueId id, const NDArray& data);

  /// Grows when a constant or a weight that has been shared changes. It can be read after the graph
  /// has gone.
  std::shared_ptr<const uint64_t> changes() const { return changes_; }

 private:
  struct Variable {
    NDArray data;
    uint64_t writes = 0;
  };

  struct Version {
    std::shared_ptr<Weight> weight;
    bool isLent = false;
  };

  Version& versionOf(ValueId id, const NDArray& data);
  void dropVersion(ValueId id);

  std::unordered_map<ValueId, Variable> variables_;
  std::map<ValueId, NDArray> masters_;
  std::mutex mutex_;  ///< Guards the versions while several threads share.
  std::unordered_map<ValueId, Version> versions_;
  std::shared_ptr<uint64_t> changes_ = std::make_shared<uint64_t>();
};

}  // namespace tapeless
