#pragma once

#include "tapeless/graph/graph.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless::control {

/// A scan whose body is part of a builder, and not the user's code: its values get no names.
inline ScanResult innerScan(const Vars& start, const Vars& inputs, const ScanBody& body) {
  Graph& graph = inputs.at(0).graph();
  return scan(graph, start, inputs,
              [&, call = graph.currentCall](const Vars& carry, const Vars& item) {
                const CallScope inside(graph, call);
                return body(carry, item);
              });
}

}  // namespace tapeless::control
