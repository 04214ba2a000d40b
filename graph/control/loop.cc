#include "graph/control/loop.h"

#include <algorithm>

namespace tapeless {
namespace {

void requireInputsSuit(const Loop& loop, const Program& subgraph, const InferContext& c) {
  c.requireInputCount(subgraph.inputs.size() + 1);
  for (size_t i = 0; i < subgraph.inputs.size(); ++i) {
    if (loop.isSliced(i)) c.requireRankAtLeast(i + 1, 1);
    const TensorType& wanted = subgraph.graph->type(subgraph.inputs[i]);
    if (wanted.dtype != c.dataType(i + 1) ||
        !wanted.shape.isCompatibleWith(loop.shapeInBody(c, i))) {
      throw ShapeError("the body takes ", wanted, ", which ", c.describe(i + 1), " does not give");
    }
  }
}

}  // namespace

Shape Loop::shapeInBody(const InferContext& c, size_t bodyInput) const {
  const Shape& shape = c.shape(bodyInput + 1);
  return isSliced(bodyInput) && !shape.isUnknown() ? shape.tail() : shape;
}

void Loop::requireWellFormed(const InferContext& c) const {
  c.require(0, kInt64);
  c.requireRank(0, 0);
  if (carries < 0 || slices < 0 || carries > std::ssize(body->outputs) ||
      slices > std::ssize(body->inputs) - carries ||
      (isWhile && carries != std::ssize(body->outputs))) {
    throw ValueError("the body does not have ", carries, " carries and ", slices, " slices");
  }
  requireInputsSuit(*this, *body, c);
  if (!isWhile) return;
  requireInputsSuit(*this, *condition, c);
  if (condition->outputs.size() != 1 ||
      condition->graph->type(condition->outputs[0]) != TensorType{DataType::BOOL, {}}) {
    throw TypeError("the condition must give one bool scalar");
  }
}

int64_t Loop::length(const InferContext& c) const {
  const std::optional<std::vector<int64_t>> given = c.ints(0);
  if (given && given->at(0) < 0) throw ValueError("a loop cannot run ", given->at(0), " times");
  int64_t steps = given ? given->at(0) : Shape::kUnknown;
  for (int64_t i = carries + 1; i <= carries + slices; ++i) {
    if (!Shape{steps}.isCompatibleWith({c.shape(i)[0]})) {
      throw ShapeError("there are ", steps, " steps, but ", c.describe(i), " has ", c.shape(i)[0],
                       " slices");
    }
    steps = std::max(steps, c.shape(i)[0]);
  }
  return steps;
}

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

bool hasLoop(const Graph& graph) {
  return graph.hasNode([](const OpTraits& traits) { return traits.work == OpTraits::Work::Loop; });
}

}  // namespace tapeless
