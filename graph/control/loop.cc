#include "graph/control/loop.h"

#include <algorithm>

#include "graph/control/branch_ops.h"
#include "graph/passes/loop_motion.h"
#include "graph/passes/specialize.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

Shape shapeInBody(const Loop& loop, const InferContext& c, size_t bodyInput) {
  const Shape& shape = c.shape(bodyInput + 1);
  return loop.isSliced(bodyInput) && !shape.isUnknown() ? shape.tail() : shape;
}

/// `subgraph` for the shapes of the node's inputs, with its constant invariants folded in.
Program fitted(const Loop& loop, const Program& subgraph, const InferContext& c) {
  std::vector<std::optional<Shape>> shapes;
  std::vector<const NDArray*> constants;
  for (size_t i = 0; i < subgraph.inputs.size(); ++i) {
    shapes.emplace_back(shapeInBody(loop, c, i));
    constants.push_back(std::cmp_less(i, loop.carries + loop.slices) ? nullptr : c.constant(i + 1));
  }
  return specialize(subgraph, shapes, constants);
}

void requireInputsSuit(const Loop& loop, const Program& subgraph, const InferContext& c) {
  c.requireInputCount(subgraph.inputs.size() + 1);
  for (size_t i = 0; i < subgraph.inputs.size(); ++i) {
    if (loop.isSliced(i)) c.requireRankAtLeast(i + 1, 1);
    const TensorType& wanted = subgraph.graph->type(subgraph.inputs[i]);
    if (wanted.dtype != c.dataType(i + 1) ||
        !wanted.shape.isCompatibleWith(shapeInBody(loop, c, i))) {
      throw ShapeError("the body takes ", wanted, ", which ", c.describe(i + 1), " does not give");
    }
  }
}

void requireWellFormed(const Loop& loop, const InferContext& c) {
  c.require(0, kInt64);
  c.requireRank(0, 0);
  const Program& body = *loop.body;
  if (loop.carries < 0 || loop.slices < 0 || loop.carries > std::ssize(body.outputs) ||
      loop.slices > std::ssize(body.inputs) - loop.carries ||
      (loop.isWhile && loop.carries != std::ssize(body.outputs))) {
    throw ValueError("the body does not have ", loop.carries, " carries and ", loop.slices,
                     " slices");
  }
  requireInputsSuit(loop, body, c);
  if (!loop.isWhile) return;
  const Program& condition = *loop.condition;
  requireInputsSuit(loop, condition, c);
  if (condition.outputs.size() != 1 ||
      condition.graph->type(condition.outputs[0]) != TensorType{DataType::BOOL, {}}) {
    throw TypeError("the condition must give one bool scalar");
  }
}

/// The number of iterations of a scan, if it is known.
int64_t lengthOf(const Loop& loop, const InferContext& c) {
  const std::optional<std::vector<int64_t>> given = c.ints(0);
  if (given && given->at(0) < 0) throw ValueError("a loop cannot run ", given->at(0), " times");
  int64_t length = given ? given->at(0) : Shape::kUnknown;
  for (int64_t i = loop.carries + 1; i <= loop.carries + loop.slices; ++i) {
    if (!Shape{length}.isCompatibleWith({c.shape(i)[0]})) {
      throw ShapeError("there are ", length, " steps, but ", c.describe(i), " has ", c.shape(i)[0],
                       " slices");
    }
    length = std::max(length, c.shape(i)[0]);
  }
  return length;
}

/// A body that throws, for a loop that may yet run no iteration.
Program failingBody(const Loop& loop, const InferContext& c, const Error& error) {
  Program body;
  for (size_t i = 1; i < c.inputCount(); ++i) body.addInput(c.input(i));
  body.outputs.assign(body.inputs.begin(), body.inputs.begin() + loop.carries);
  body.checks = body.graph->addNode(makeOp(Raise::copyOf(error)), {});
  return body;
}

}  // namespace

ValueIds stableNumbers(const Program& subgraph) {
  ValueIds values = subgraph.inputs;
  for (ValueId id = 0; id < subgraph.graph->valueCount(); ++id) {
    if (subgraph.graph->producer(id) != nullptr) values.push_back(id);
  }
  return values;
}

void Loop::fields(FieldVisitor& v) {
  v("body", body);
  v("carries", carries);
  if (isWhile) {
    v("condition", condition);
  } else {
    v("slices", slices);
    v("reverse", reverse);
    v("extras", extras);
  }
}

Program Loop::wholeBody() const {
  Program whole{.graph = body->graph,
                .inputs = body->inputs,
                .outputs = body->outputs,
                .checks = body->checks};
  const ValueIds numbered = extras.empty() ? ValueIds() : stableNumbers(*body);
  for (const int64_t extra : extras) {
    if (extra < 0 || extra >= std::ssize(numbered)) {
      throw ValueError("the body has no value ", extra);
    }
    whole.outputs.push_back(numbered[extra]);
  }
  return whole;
}

std::vector<TensorType> Loop::infer(const InferContext& c) const {
  requireWellFormed(*this, c);
  const int64_t length = lengthOf(*this, c);
  Program whole = wholeBody();
  const auto isOpen = [&](ValueId id) { return whole.graph->type(id).shape.hasUnknownDimension(); };
  if (c.knowsAllShapes() &&
      std::any_of(whole.outputs.begin() + carries, whole.outputs.end(), isOpen)) {
    whole = fitted(*this, whole, c);
  }

  std::vector<TensorType> types;
  for (size_t i = 0; i < whole.outputs.size(); ++i) {
    const auto& [dtype, shape] = whole.graph->type(whole.outputs[i]);
    if (dtype == DataType::UTF8) throw TypeError("a loop can read text, but not carry or stack it");
    if (std::cmp_greater_equal(i, carries)) {
      types.push_back({dtype, shape.isUnknown() ? shape : shape.prepend(length)});
    } else if (dtype == c.dataType(i + 1) && shape.isCompatibleWith(c.shape(i + 1))) {
      types.push_back(c.input(i + 1));
    } else {
      throw ShapeError("the carry ", c.describe(i + 1), " cannot become ", dtype, shape);
    }
  }
  types.push_back({DataType::INT64, {}});
  return types;
}

std::optional<ValueIds> Loop::simplify(const Site& site) const {
  if (phase == Phase::Trimmed && !isWhile) return moveWorkOutOfLoop(*this, site);
  if (phase != Phase::Built) return std::nullopt;
  const InferContext c = site.graph.inferContext(site.inputs);
  if (lengthOf(*this, c) == 0) {
    ValueIds results(site.inputs.begin() + 1, site.inputs.begin() + 1 + carries);
    for (const auto& [dtype, shape] : site.outputs.subspan(carries)) {
      results.push_back(site.graph.addLeaf(Value::constant(NDArray::zeros(shape, dtype))));
    }
    return results;
  }

  Loop loop = *this;
  loop.phase = Phase::Fitted;
  loop.extras.clear();
  if (isWhile) loop.condition = std::make_shared<const Program>(fitted(*this, *condition, c));
  try {
    loop.body = std::make_shared<const Program>(fitted(*this, wholeBody(), c));
  } catch (const Error& error) {
    if (!isWhile) throw;
    loop.body = std::make_shared<const Program>(failingBody(*this, c, error));
  }
  return site.graph.addNode(makeOp(std::move(loop)), {site.inputs.begin(), site.inputs.end()});
}

}  // namespace tapeless
