#pragma once

#include <vector>

#include "tapeless/core/ndarray.h"
#include "tapeless/kernels/kernel.h"

namespace tapeless::kernels {

/// Runs a kernel with one output, and its preparations first. Scratch memory starts as NaN.
inline void runKernel(const Kernel& kernel, const std::vector<NDArray>& inputs,
                      const NDArray& output) {
  const auto dirty = [](size_t bytes) { return NDArray::full({bytes}, DataType::UINT8, 0xFF); };
  std::vector<void*> pointers;
  for (const NDArray& input : inputs) pointers.push_back(input.mutableRawData());
  const auto run = [](const auto& step, void* const* from, const NDArray& to,
                      const NDArray& scratch) {
    void* const result = to.mutableRawData();
    step.run({from, &result, static_cast<std::byte*>(scratch.mutableRawData()), nullptr});
  };
  std::vector<NDArray> prepared;
  for (const Kernel::Preparation& preparation : kernel.preparations) {
    std::vector<void*> sources;
    for (const size_t source : preparation.sources) sources.push_back(pointers[source]);
    run(preparation, sources.data(), prepared.emplace_back(dirty(preparation.bytes)),
        dirty(preparation.scratchBytes));
    pointers.push_back(prepared.back().mutableRawData());
  }
  for (const size_t input : kernel.unreadInputs) pointers[input] = nullptr;
  run(kernel, pointers.data(), output, dirty(kernel.scratchBytes));
}

}  // namespace tapeless::kernels
