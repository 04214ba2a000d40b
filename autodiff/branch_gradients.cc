#include "autodiff/branch_gradients.h"

#include "ops/building/toolkit.h"

namespace tapeless {

void BranchGradients::ofSwitch(GradContext& g, const GradientSum& ifFalse,
                               const GradientSum& ifTrue) {
  const SDBase sd = g.input(0).sd();
  if (!ifFalse.hasAccumulators() && !ifTrue.hasAccumulators()) {
    const auto orZeros = [&](const GradientSum& sum, const SDVariable& x) {
      return sum.empty() ? filledLike(x, computeType(x.dataType()), 0)
                         : widened(sum.unroundedTotal(x));
    };
    g.set(0, sd.merge(orZeros(ifFalse, g.output(0)), orZeros(ifTrue, g.output(1))));
    return;
  }
  // The running total goes through the branches too, so that it is still updated in place.
  g.accumulate(0, [=, predicate = g.input(1)](const SDVariable& total) {
    const Vars routed = sd.switchOp(total, predicate);
    const SDVariable whenFalse = ifFalse.addedTo(routed[0]);
    const SDVariable whenTrue = ifTrue.addedTo(routed[1]);
    return ifTrue.empty() ? sd.merge(whenFalse, whenTrue) : sd.merge(whenTrue, whenFalse);
  });
}

void BranchGradients::ofMerge(GradContext& g) {
  const Vars routed = g.output(1).sd().switchOp(g.wideDy(), g.output(1));
  for (const size_t i : {0, 1}) {
    const bool knowsLess = routed[i].getShape() != g.input(i).getShape();
    if (g.needs(i)) g.set(i, knowsLess ? requireShapeOf(routed[i], g.input(i)) : routed[i]);
  }
}

bool BranchGradients::runsWheneverAlive(const Node& node, size_t input) {
  const Liveness::Id all = alive_.ofAll(node.inputs);
  if (node.op->traits().kind == OpTraits::Kind::Merge) return input == 0 || all == Liveness::kNever;
  return all == alive_.of(node.inputs[input]);
}

void BranchGradients::addWhileAlive(const Node& node, const GradContext::Contribution& given,
                                    GradientSum& sum) {
  const bool isSafe = runsWheneverAlive(node, given.input);
  const SDBase sd(graph_);
  const SDVariable x(graph_, node.inputs[given.input]);
  // A total that was added to in place would be rounded to a half type with each term.
  if (!given.accumulator || isHalfWidth(x.dataType())) {
    const SDVariable term = given.accumulator ? given.accumulator(sd.zerosLike(x)) : given.term;
    sum.add(isSafe ? term : sd.merge(term, filledLike(x, term.dataType(), 0)));
  } else if (isSafe) {
    sum.add(graph_, given.accumulator);
  } else {
    sum.add(graph_, [sd, add = given.accumulator](const SDVariable& total) {
      return sd.merge(add(total), total);
    });
  }
}

}  // namespace tapeless
