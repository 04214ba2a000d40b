#include "graph/interpreter/kernel_data.h"

#include <algorithm>

#include "kernels/routines.h"

namespace tapeless {
namespace {

using kernels::TextHandle;

constexpr DataType kHandleType = dataTypeOf<uintptr_t>;

}  // namespace

NDArray toKernelData(const NDArray& array) {
  if (array.dataType() != DataType::UTF8) return array.contiguous();
  NDArray handles = NDArray::uninitialized(array.shape(), kHandleType);
  std::ranges::transform(array.data<const std::string>(),
                         static_cast<TextHandle*>(handles.mutableRawData()),
                         [](const std::string& text) { return &text; });
  return handles;
}

NDArray allocateKernelData(const TensorType& type) {
  // Handles are followed afterwards, even those that a step in an untaken branch left unset.
  return type.dtype == DataType::UTF8 ? NDArray::zeros(type.shape, kHandleType)
                                      : NDArray::uninitialized(type.shape, type.dtype);
}

NDArray fromKernelData(const NDArray& data, DataType dtype) {
  if (dtype != DataType::UTF8) return data;
  NDArray array = NDArray::zeros(data.shape(), DataType::UTF8);
  const auto* handle = static_cast<const TextHandle*>(data.rawData());
  for (std::string& text : array.data<std::string>()) {
    if (const TextHandle source = *handle++) text = *source;
  }
  return array;
}

NDArray wrapKernelData(void* data, const TensorType& type) {
  const DataType stored = type.dtype == DataType::UTF8 ? kHandleType : type.dtype;
  return fromKernelData(
      NDArray::wrap(type.shape, DataBuffer::wrapRaw(data, stored, type.shape.size())), type.dtype);
}

NDArray allocateBytes(size_t bytes) { return NDArray::uninitialized({bytes}, DataType::UINT8); }

NDArray runPreparation(const Kernel::Preparation& preparation, const std::vector<void*>& sources,
                       const StopToken* stop) {
  NDArray result = allocateBytes(preparation.bytes);
  void* const output = bytesOf(result);
  const NDArray scratch = allocateBytes(preparation.scratchBytes);
  preparation.run({sources.data(), &output, bytesOf(scratch), stop});
  return result;
}

}  // namespace tapeless
