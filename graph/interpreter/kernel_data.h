#pragma once

#include <cstddef>
#include <vector>

#include "tapeless/core/ndarray.h"
#include "tapeless/graph/tensor_type.h"
#include "tapeless/kernels/kernel.h"

/// Between arrays and the memory that kernels work on, which is dense and holds text as handles.
namespace tapeless {

/// `array` itself if kernels can read it. Text must be dense, and outlive the handles to it.
NDArray toKernelData(const NDArray& array);

/// Memory for a kernel to write a value of `type` to.
NDArray allocateKernelData(const TensorType& type);

/// Undoes `toKernelData`.
NDArray fromKernelData(const NDArray& data, DataType dtype);

/// A kernel's buffer as an array. It shares the memory, unless it holds text.
NDArray wrapKernelData(void* data, const TensorType& type);

/// Uninitialised and aligned memory for arenas and scratch.
NDArray allocateBytes(size_t bytes);

/// Runs a kernel's preparation into new memory.
NDArray runPreparation(const Kernel::Preparation& preparation, const std::vector<void*>& sources,
                       const StopToken* stop);

inline std::byte* bytesOf(const NDArray& data) {
  return static_cast<std::byte*>(const_cast<void*>(data.rawData()));
}

}  // namespace tapeless
