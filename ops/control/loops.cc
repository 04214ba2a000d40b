#include <limits>

#include "graph/control/loop.h"
#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "ops/complex/parts.h"
#include "ops/control/subgraphs.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless {
namespace {

/// A loop carries, slices and stacks the two parts of a complex value apart.
Vars withPartsApart(const Vars& values) {
  Vars apart;
  for (const SDVariable& x : values) {
    if (isComplex(x.dataType())) {
      const auto [re, im] = Parts::of(x);
      apart.insert(apart.end(), {re, im});
    } else {
      apart.push_back(x);
    }
  }
  return apart;
}

/// Undoes that for a list `like` the one that was taken apart, with the values from `next` on.
Vars withPartsJoined(const Vars& like, Vars::const_iterator& next) {
  Vars values;
  for (const SDVariable& x : like) {
    values.push_back(isComplex(x.dataType()) ? Parts{next[0], next[1]}.joined() : *next);
    next += isComplex(x.dataType()) ? 2 : 1;
  }
  return values;
}

/// What building the two kinds of loop shares. The first carry counts the iterations, for the sake
/// of random ops; the planner drops it if there are none.
class LoopBuilder {
 public:
  LoopBuilder(Graph& graph, const Vars& start, const Vars& sliced)
      : sd_(graph),
        start_(start),
        startParts_(withPartsApart(start)),
        slicedParts_(withPartsApart(sliced)),
        tracer_(graph) {
    counter_ = tracer_.addParameter({DataType::INT64, {}});
    tracer_.varyRandomNumbersWith(counter_);
    for (const SDVariable& x : start) carries.push_back(addParameter(x, x.getShape()));
    for (const SDVariable& x : sliced) {
      if (x.getShape().isScalar()) throw RankError("the scalar ", x, " has no axis to slice");
      items.push_back(
          addParameter(x, x.getShape().isUnknown() ? x.getShape() : x.getShape().tail()));
    }
  }

  Vars carries;
  Vars items;

  /// `verdict` is null for a scan.
  ScanResult finish(const ScanResult& step, const SDVariable& verdict, const SDVariable& length,
                    const ScanOptions& options = {}) {
    if (step.carry.size() != carries.size()) {
      throw ValueError("the body takes ", carries.size(), " carries, but gives ",
                       step.carry.size());
    }
    Vars given = {counter_ + 1};
    for (size_t i = 0; i < carries.size(); ++i) given.push_back(checkedCarry(step.carry[i], i));
    given.insert(given.end(), step.outputs.begin(), step.outputs.end());
    idsOf(sd_.graph(), given);
    std::vector<Vars> results = {withPartsApart(given)};
    if (!verdict.isNull()) results.push_back({verdict});
    const SubgraphTracer::Traced traced = tracer_.finish(results, true);

    const Loop loop{.isWhile = !verdict.isNull(),
                    .body = traced.subgraphs[0],
                    .condition = verdict.isNull() ? nullptr : traced.subgraphs[1],
                    .carries = std::ssize(startParts_) + 1,
                    .slices = std::ssize(slicedParts_),
                    .reverse = options.reverse};
    Vars inputs = {length, sd_.constant(int64_t{0})};
    for (const Vars* list : {&startParts_, &slicedParts_, &traced.captures}) {
      inputs.insert(inputs.end(), list->begin(), list->end());
    }
    const Vars outputs = addNodeOutputs(loop, inputs);
    auto next = outputs.begin() + 1;
    return {withPartsJoined(start_, next), withPartsJoined(step.outputs, next)};
  }

 private:
  SDVariable addParameter(const SDVariable& like, const Shape& shape) {
    const auto add = [&] { return tracer_.addParameter({realType(like.dataType()), shape}, like); };
    if (!isComplex(like.dataType())) return add();
    SDVariable z = Parts{add(), add()}.joined();
    sd_.graph().setLabel(z.id(), sd_.graph().value(like.id()).name);
    return z;
  }

  SDVariable checkedCarry(const SDVariable& next, size_t i) const {
    const std::string change =
        message("carry ", i, " starts as ", start_[i], ", but the body gives ", next);
    if (next.dataType() != start_[i].dataType()) throw TypeError(change);
    if (!next.getShape().isCompatibleWith(start_[i].getShape())) throw ShapeError(change);
    return requireShapeOf(next, carries[i]);
  }

  SDBase sd_;
  const Vars& start_;
  const Vars startParts_;
  const Vars slicedParts_;
  SubgraphTracer tracer_;
  SDVariable counter_;
};

}  // namespace

Vars control::whileLoop(Graph& graph, const Vars& start, const Body<const Vars&>& condition,
                        const Body<const Vars&>& body) {
  const SDVariable unlimited = SDBase(graph).constant(std::numeric_limits<int64_t>::max());
  LoopBuilder loop(graph, start, {});
  const Vars verdict = callUserCode(graph, [&] { return condition(loop.carries); });
  if (verdict.size() != 1) {
    throw ValueError("the condition must give one variable, not ", verdict.size());
  }
  if (!require(verdict[0], kBool).getShape().isScalar()) {
    throw RankError("the condition ", verdict[0], " must be a scalar. Reduce it with all or any");
  }
  return loop
      .finish({callUserCode(graph, [&] { return body(loop.carries); })}, verdict[0], unlimited)
      .carry;
}

ScanResult control::scan(Graph& graph, const Vars& start, const Vars& inputs, const ScanBody& body,
                         const ScanOptions& options) {
  if (inputs.empty()) {
    throw ValueError("it needs an input to slice. To count steps, give it a range");
  }
  const SDVariable length = SDBase(graph).sizeAt(inputs[0], 0);
  LoopBuilder loop(graph, start, inputs);
  return loop.finish(callUserCode(graph, [&] { return body(loop.carries, loop.items); }), {},
                     length, options);
}

void registerLoopOps(OpRegistry& ops) {
  ops.add(Loop{.isWhile = false});
  ops.add(Loop{.isWhile = true});
}

}  // namespace tapeless
