#include "autodiff/reverse.h"
#include "autodiff/subgraph_gradients.h"
#include "ops/control/subgraphs.h"

namespace tapeless {

void recomputeGradient(const Recompute& block, GradContext& g) {
  const size_t resultCount = block.subgraph->outputs.size();
  std::vector<size_t> differentiated;
  Vars dys;
  for (size_t i = 0; i < resultCount; ++i) {
    if (!g.hasDy(i)) continue;
    differentiated.push_back(i);
    dys.push_back(g.wideDy(i));
  }

  Vars xs;
  std::vector<size_t> positions;
  Vars results;
  g.reach().buildForward([&] {
    Vars arguments;
    for (size_t i = resultCount; i < g.inputCount(); ++i) {
      const SDVariable x = g.input(i);
      arguments.push_back(kFloatingOrComplex.contains(x.dataType()) ? after(x, dys[0]) : x);
      if (!g.needs(i)) continue;
      xs.push_back(arguments.back());
      positions.push_back(i);
    }
    results = inlineSubgraph(dys[0].graph(), *block.subgraph, arguments);
  });
  Vars ys;
  for (const size_t i : differentiated) ys.push_back(results[i]);
  const std::vector<GradientSum> sums = backpropagate(g.reach(), ys, dys, xs);
  for (size_t i = 0; i < xs.size(); ++i) {
    if (!sums[i].empty()) g.set(positions[i], sums[i].unroundedTotal(xs[i]));
  }
}

}  // namespace tapeless
