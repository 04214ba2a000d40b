#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tapeless/core/ndarray.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The processes that train one model together. `mpiGroup` makes one. Every rank must make the same
/// calls in the same order, with dense arrays of the same type.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Replaces FLOAT or DOUBLE `values` by their sum over the ranks, with the same bits on each.
  virtual void sum(const NDArray& values) = 0;
  /// Replaces `values` by those of the rank `root`.
  virtual void broadcast(const NDArray& values, int root) = 0;
  /// Prints `reason` and ends every rank. One rank may call it alone.
  virtual void abort(const std::string& reason) = 0;
};

struct DistributeOptions {
  /// Every rank is given the whole batch, and takes its share of the rows of each placeholder whose
  /// first size is -1. If false, each rank is given batches of its own, and any number of them.
  bool splitBatches = true;
};

/// How a graph's training is spread. Without a group, the process is a group of one.
struct Distribution {
  std::shared_ptr<ProcessGroup> group;
  DistributeOptions options;

  int rank() const { return group ? group->rank() : 0; }
  int size() const { return group ? group->size() : 1; }
  /// Whether it holds on any rank.
  bool any(bool holds) const;
  /// Throws ValueError, on every rank, unless all have the same `text`.
  void requireSame(const std::string& text, const std::string& problem) const;
  /// The arrays of the rank `root`, whatever their number and types.
  std::vector<NDArray> arraysOf(int root, const std::vector<NDArray>& own) const;
  std::string textOf(int root, const std::string& own) const;
  /// To be called while an exception is handled that the other ranks may not have met. It ends the
  /// job, as they would wait for ever.
  void abortOnError() const;
};

}  // namespace tapeless
