#pragma once

#include <functional>

#include "tapeless/ops/primitive.h"

/// The `simplify` rules of the binary rows. Each keeps infinities, NaN and the sign of a zero.
namespace tapeless {

/// x * 1 and 1 * x.
Rewrite::Result simplifyProduct(const Rewrite& r);
/// x - 0. Adding 0 has no such rule: it turns -0 into 0.
Rewrite::Result simplifyDifference(const Rewrite& r);
/// A quotient by a power of two, as a product.
Rewrite::Result simplifyQuotient(const Rewrite& r);
/// A small whole power as a product, and the power 0.5 as a root.
Rewrite::Result simplifyPower(const Rewrite& r);

/// For any element-wise op, which `apply` adds: does the work before the broadcasts of its inputs,
/// before a permutation that all its large inputs share, and before a concat of components.
Rewrite::Result moveBeforeViews(const Rewrite& r,
                                const std::function<SDVariable(const Vars&)>& apply);

}  // namespace tapeless
