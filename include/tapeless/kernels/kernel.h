#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "tapeless/core/data_type.h"
#include "tapeless/core/shape.h"

namespace [[gnu::visibility("default")]] tapeless {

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
  bool isSteady = false;  ///< Whether its data is the same in run after run, and so worth packing.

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
  std::byte* scratch;     ///< `Kernel::scratchBytes` of uninitialised memory.
  const StopToken* stop;  ///< May be null. Only kernels that can run for ever need to look.
  /// Whether scratch memory and the steady inputs are as this kernel's last run left them.
  bool isRepeat = false;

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

  /// Rearranges one input for `run`, which gets the result after its last input. It is a step of
  /// its own, with that one input and output, so that a steady input is packed only once.
  struct Packing {
    size_t input;
    size_t bytes;
    std::function<void(const KernelArgs&)> run;
    size_t scratchBytes = 0;
  };

  std::function<void(const KernelArgs&)> run;
  size_t scratchBytes = 0;
  /// The outputs that may be given the very memory of an input which nothing needs afterwards.
  std::vector<InPlace> inPlace;
  bool allocates = false;  ///< Whether `run` may allocate or lock when it succeeds.
  std::optional<Packing> packing = {};

  /// Fills its output, of this size, with zeros.
  static Kernel zeros(size_t bytes);
};

}  // namespace tapeless
