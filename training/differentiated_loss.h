#pragma once

#include <vector>

#include "ops/queries/query.h"

namespace tapeless {

/// The sum of some losses and its gradients, in a query that is being built.
struct DifferentiatedLoss {
  struct Parameter {
    ValueId source;  ///< In the user's graph.
    size_t input;    ///< Of the query.
    SDVariable weight;
    SDVariable gradient;     ///< In FLOAT for the half types.
    SDVariable rows = {};    ///< If the gradient is that of some rows only, their indices.
    SDVariable isRead = {};  ///< If it is of all rows but only some are to change, a mask of those.
  };

  /// With no `variables`, it takes all. Throws ValueError if none of them has a gradient.
  DifferentiatedLoss(QueryBuilder& builder, const ValueIds& losses, const ValueIds& variables);

  SDVariable total;  ///< A DOUBLE scalar.
  std::vector<Parameter> parameters;
};

/// Throws ValueError unless each is a variable, or a constant, which counts as a frozen one.
void requireTrainable(const Graph& graph, const ValueIds& variables);

}  // namespace tapeless
