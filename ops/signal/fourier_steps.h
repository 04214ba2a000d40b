#pragma once

#include "kernels/fourier/fourier.h"
#include "ops/building/toolkit.h"

namespace tapeless {

/// Whether the kernel cannot do this transform, or not well.
bool needsSteps(const kernels::FourierProblem& problem);

/// Such a transform, by way of easier ones. The data of `inputs` has the shape [outer, size,
/// inner], and the results are to be reshaped.
Vars fourierInSteps(const kernels::FourierProblem& problem, const Vars& inputs);

}  // namespace tapeless
