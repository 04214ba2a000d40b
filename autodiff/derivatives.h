#pragma once

#include "tapeless/ops/sd_variable.h"

/// What is built from reverse mode. The caller makes the `BuilderCall`.
namespace tapeless {

/// `vectors`, each checked to have the dtype and shape of its value. Messages use the two words.
Vars fittedTo(const Vars& values, const Vars& vectors, std::string_view kind,
              std::string_view role);

/// How `ys` change as `xs` move along `tangents`.
Vars jacobianVectorProduct(const Vars& ys, const Vars& xs, const Vars& tangents);

/// Of shape y + x. It is a loop with one reverse pass for each element of `y`, or where that
/// is much cheaper, one transposed pass for each element of `x`.
SDVariable jacobianOf(const SDVariable& y, const SDVariable& x);

}  // namespace tapeless
