#pragma once

#include "kernels/fourier/fourier.h"
#include "ops/complex/parts.h"

/// Fourier transforms along one axis. A scaled one divides by the length.
namespace tapeless {

/// The primitive. To real data it takes the INT64 length as a last input.
Vars addFourier(kernels::FourierKind kind, int64_t axis, bool isScaled, const Vars& inputs);

Parts fourier(const Parts& z, int64_t axis, bool isScaled = false);

inline Parts inverseFourier(const Parts& z, int64_t axis) {
  return fourier(z.swapped(), axis, true).swapped();
}

/// The bins up to the middle, of FLOAT or DOUBLE data. If scaled, those that have a mirror are
/// doubled too.
Parts fourierOfReal(const SDVariable& x, int64_t axis, bool isScaled = false);

/// The transpose of that, for length / 2 + 1 `bins`. If scaled, it is the inverse of the unscaled.
SDVariable fourierToReal(const Parts& bins, int64_t axis, const SDVariable& length, bool isScaled);

}  // namespace tapeless
