// Specialising a program specialises the bodies of its loops. So does a loop's shape rule, which
// is therefore here.

#include <utility>

#include "graph/control/branch_ops.h"
#include "graph/control/loop.h"
#include "graph/dependencies.h"
#include "graph/passes/passes.h"
#include "graph/passes/rewriter.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

/// `subgraph` for the shapes of the node's inputs, with its constant invariants folded in.
Program fitted(const Loop& loop, const Program& subgraph, const InferContext& c) {
  std::vector<KnownInput> inputs;
  for (size_t i = 0; i < subgraph.inputs.size(); ++i) {
    inputs.push_back({loop.shapeInBody(c, i),
                      std::cmp_less(i, loop.carries + loop.slices) ? nullptr : c.constant(i + 1)});
  }
  return specialize(normalize(subgraph), inputs).program;
}

/// A body that throws, for a loop that may yet run no iteration.
Program failingBody(const Loop& loop, const InferContext& c, const Error& error) {
  Program body;
  for (size_t i = 1; i < c.inputCount(); ++i) body.addInput(c.input(i));
  body.outputs.assign(body.inputs.begin(), body.inputs.begin() + loop.carries);
  body.checks = body.graph->addNode(makeOp(Raise::copyOf(error)), {});
  return body;
}

std::optional<ValueIds> fitLoop(const Loop& built, const Loop::Site& site) {
  const InferContext c = site.graph.inferContext(site.inputs);
  if (built.length(c) == 0) {
    ValueIds results(site.inputs.begin() + 1, site.inputs.begin() + 1 + built.carries);
    for (const auto& [dtype, shape] : site.outputs.subspan(built.carries)) {
      results.push_back(site.graph.addLeaf(Value::constant(NDArray::zeros(shape, dtype))));
    }
    return results;
  }

  Loop loop = built;
  loop.extras.clear();
  if (loop.isWhile) {
    loop.condition = std::make_shared<const Program>(fitted(built, *built.condition, c));
  }
  try {
    loop.body = std::make_shared<const Program>(fitted(built, built.wholeBody(), c));
  } catch (const Error& error) {
    if (!loop.isWhile) throw;
    loop.body = std::make_shared<const Program>(failingBody(built, c, error));
  }
  return site.graph.addNode(makeOp(std::move(loop)), {site.inputs.begin(), site.inputs.end()});
}

}  // namespace

std::vector<TensorType> Loop::infer(const InferContext& c) const {
  requireWellFormed(c);
  const int64_t steps = length(c);
  Program whole = wholeBody();
  if (c.knowsAllShapes() &&
      anyHasUnknownSize(*whole.graph, std::span(whole.outputs).subspan(carries))) {
    whole = fitted(*this, whole, c);
  }

  std::vector<TensorType> types;
  for (size_t i = 0; i < whole.outputs.size(); ++i) {
    const auto& [dtype, shape] = whole.graph->type(whole.outputs[i]);
    if (dtype == DataType::UTF8) throw TypeError("a loop can read text, but not carry or stack it");
    if (std::cmp_greater_equal(i, carries)) {
      types.push_back({dtype, shape.isUnknown() ? shape : shape.prepend(steps)});
    } else if (dtype == c.dataType(i + 1) && shape.isCompatibleWith(c.shape(i + 1))) {
      types.push_back(c.input(i + 1));
    } else {
      throw ShapeError("the carry ", c.describe(i + 1), " cannot become ", dtype, shape);
    }
  }
  types.push_back({DataType::INT64, {}});
  return types;
}

Specialized specialize(const Program& program, std::span<const KnownInput> inputs) {
  return rewrite(program, inputs, fitLoop);
}

}  // namespace tapeless
