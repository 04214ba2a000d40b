#include "tapeless/ops/name_scope.h"

#include <utility>

#include "tapeless/graph/graph.h"

namespace tapeless {

NameScope::NameScope(Graph& graph, Name name)
    : Builders(graph),
      outer_(std::exchange(graph.names().scope, graph.names().qualify(name.text) + "/")) {}

NameScope::~NameScope() { graph().names().scope = std::move(outer_); }

}  // namespace tapeless
