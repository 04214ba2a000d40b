#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tapeless/core/data_type.h"
#include "tapeless/core/shape.h"

namespace [[gnu::visibility("default")]] tapeless {

class StepTimer;
class StopToken;

/// Buffers and scratch memory start at multiples of this many bytes. Views of them need not.
inline constexpr size_t kAlignment = 64;

constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t step) { return ceilDiv(a, step) * step; }
constexpr size_t alignUp(size_t bytes) { return (bytes + kAlignment - 1) & ~(kAlignment - 1); }

/// How a kernel's input or output lies in memory. Strides count elements.
struct Operand {
  DataType dtype;
  Shape shape;
  std::vector<int64_t> strides;
  /// Whether it follows from weights alone, so that what is prepared from it serves many runs.
  bool isWeight = false;

  /// Row-major, without gaps.
  static Operand dense(DataType dtype, const Shape& shape);
  bool isDense() const;
  /// The same elements repeated to `target`, which this shape must broadcast to.
  Operand broadcastTo(const Shape& target) const;
  /// The bytes that a dense copy takes. Throws MemoryError if no machine could hold them.
  size_t denseBytes() const;
};

/// The memory of one run of a kernel.
struct KernelArgs {
  void* const* inputs;
  void* const* outputs;
  std::byte* scratch;          ///< `Kernel::scratchBytes` of uninitialised memory.
  const StopToken* stop;       ///< May be null. Only kernels that can run for ever need to look.
  StepTimer* timer = nullptr;  ///< For a kernel that has steps of its own, in a profiled run.

  template <class T = std::byte>
  const T* in(size_t i) const {
    return static_cast<const T*>(inputs[i]);
  }
  template <class T = std::byte>
  T* out(size_t i = 0) const {
    return static_cast<T*>(outputs[i]);
  }
};

/// What a kernel is made for, beside its operands.
struct KernelOptions {
  int threads = 1;
  bool realtime = false;  ///< Prefer a kernel that never allocates or locks, even if slower.
  bool bfloat16 = false;  ///< Round the operands of FLOAT products and convolutions to BFLOAT16.

  bool operator==(const KernelOptions&) const = default;
};

/// Work bound to fixed dtypes, shapes and strides. Outputs are dense and start uninitialised.
/// Many threads may run one kernel at once, so all that it changes lies in `KernelArgs`.
struct Kernel {
  struct InPlace {
    size_t output;
    size_t input;
  };

  /// Work that `run` needs done first, such as packing a matrix. If its sources are weights, it is
  /// done once for each version of them. `run` gets the results in order, after its last input.
  struct Preparation {
    /// Two that have the same name and sources of the same layout give the same bytes.
    std::string name;
    std::vector<size_t> sources;  ///< Numbered as for `run`: inputs, then earlier preparations.
    size_t bytes = 0;
    std::function<void(const KernelArgs&)> run;  ///< It gets the sources, and has one output.
    size_t scratchBytes = 0;
    /// If there is one, it writes the only source back from the result.
    std::function<void(const KernelArgs&)> undo = {};
    bool canFail = false;
    bool allocates = false;
    bool isIntermediate = false;  ///< Whether only later preparations read it.
  };

  std::function<void(const KernelArgs&)> run;
  size_t scratchBytes = 0;
  /// The outputs that may be given the very memory of an input which nothing needs afterwards.
  std::vector<InPlace> inPlace;
  bool allocates = false;  ///< Whether `run` may allocate or lock when it succeeds.
  std::vector<Preparation> preparations = {};
  /// The inputs that `run` does not look at, since it reads what was prepared from them.
  std::vector<size_t> unreadInputs = {};

  /// Has `run` read one input only through `packing`.
  void pack(Preparation packing) {
    unreadInputs = packing.sources;
    preparations = {std::move(packing)};
  }

  /// Fills its output, of this size, with zeros.
  static Kernel zeros(size_t bytes);
};

}  // namespace tapeless
