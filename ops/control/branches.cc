#include "graph/control/branch_ops.h"
#include "ops/building/families.h"
#include "ops/building/toolkit.h"

namespace tapeless {

Vars SDBase::switchOpImpl(const SDVariable& x, const SDVariable& predicate) const {
  return addNodeOutputs(Switch{}, {x, predicate});
}

SDVariable SDBase::mergeImpl(const SDVariable& x, const SDVariable& y) const {
  return addNode(Merge{}, {x, y});
}

void registerBranchOps(OpRegistry& ops) {
  ops.add<Switch>();
  ops.add<Merge>();
  // No file holds the planner's own, but equal nodes of them are merged too.
  OpAdapter<AllOf>::builtIn = true;
  OpAdapter<Choose>::builtIn = true;
}

}  // namespace tapeless
