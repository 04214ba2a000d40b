#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "tapeless/core/ndarray.h"
#include "tapeless/graph/tensor_type.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless {

/// One version of a weight's data, with the forms that have been prepared from it, such as a packed
/// matrix. All shapes, stages, branches, clones and runs of `output` share it. Thread-safe.
class Weight {
 public:
  /// A hash of a computation and of all that it reads.
  using Digest = std::array<uint64_t, 2>;

  struct Form {
    Digest digest;
    NDArray bytes;
    /// The other weights that it follows from. It is of no more use once one of them has gone.
    std::vector<std::weak_ptr<const Weight>> others;
    /// If there is one, it writes the weight's data from `bytes`.
    std::function<void(const KernelArgs&)> undo;
  };

  /// Shares `data`, which must be dense, and must not change while anything runs on this object.
  explicit Weight(const NDArray& data);
  /// The same, with room for so many bytes of forms.
  Weight(NDArray data, size_t room);

  uint64_t id() const { return id_; }
  const TensorType& type() const { return type_; }
  size_t byteSize() const { return byteSize_; }

  /// The data, for a moment. If it has been dropped, it is made again.
  NDArray data();
  /// The same for a plan that reads it on every run, so that it is never dropped.
  NDArray dataToKeep();

  /// Null if there is none.
  std::shared_ptr<const Form> find(const Digest& digest);
  /// Gives the form that is stored, which another thread may have added first. Once the forms
  /// fill their room, by default several times the weight's own bytes, those that were used longest
  /// ago are dropped.
  std::shared_ptr<const Form> add(Form form);

  /// Says that its graph no longer holds the data. It then keeps only what plans read.
  void abandon();
  /// Drops the data of an abandoned weight, if no plan reads it and a form can give it back.
  void dropUnreadData();

 private:
  const NDArray& restoredData();

  const uint64_t id_;
  const TensorType type_;
  const size_t byteSize_;
  const size_t room_;
  std::mutex mutex_;
  NDArray data_;
  std::shared_ptr<const Form> standIn_;           ///< While the data is dropped.
  std::list<std::shared_ptr<const Form>> forms_;  ///< The most recently used first.
  bool isAbandoned_ = false;
  bool isDataRead_ = false;
};

/// For each input of a program, its weight; null for an input that changes from run to run.
using SharedWeights = std::vector<std::shared_ptr<Weight>>;

}  // namespace tapeless
