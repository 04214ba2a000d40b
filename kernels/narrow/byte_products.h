#pragma once

#include "kernels/windows/windows.h"
#include "tapeless/kernels/kernel.h"

/// Sums of products of INT8 or UINT8, less their zero points, as INT32 that wrap. The kernels take
/// (a, b, a's zero point, b's zero points), all dense. The result must not be empty.
namespace tapeless::kernels {

struct ByteFactors {
  Operand a, b;
  bool hasZeroForEachColumn;  ///< Of b. Otherwise it has one, as a has.
};

/// Multiplies [..., m, k] by [..., k, n] into `result`, broadcasting the leading axes.
Kernel byteProduct(const ByteFactors& factors, const Shape& result, const KernelOptions& options);

/// Convolves images [N, sizes..., channels] by filters [taps..., channels, filters]. The padding
/// holds the zero point.
Kernel byteConvolution(const ByteFactors& factors, const Windows& windows,
                       const KernelOptions& options);

}  // namespace tapeless::kernels
