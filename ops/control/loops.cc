#include <limits>

#include "graph/control/loop.h"
#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "ops/control/subgraphs.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless {
namespace {

/// What building the two kinds of loop shares. The first carry counts the iterations, for the sake
/// of random ops; the planner drops it if there are none.
class LoopBuilder {
 public:
  LoopBuilder(Graph& graph, const Vars& start, const Vars& sliced)
      : sd_(graph), tracer_(graph), start_(start), sliced_(sliced) {
    counter_ = tracer_.addParameter({DataType::INT64, {}});
    tracer_.varyRandomNumbersWith(counter_);
    for (const SDVariable& x : start) {
      carries.push_back(tracer_.addParameter(graph.type(x.id()), x));
    }
    for (const SDVariable& x : sliced) {
      if (x.getShape().isScalar()) throw RankError("the scalar ", x, " has no axis to slice");
      const Shape shape = x.getShape().isUnknown() ? x.getShape() : x.getShape().tail();
      items.push_back(tracer_.addParameter({x.dataType(), shape}, x));
    }
  }

  Vars carries;
  Vars items;

  /// `verdict` is null for a scan.
  ScanResult finish(const ScanResult& step, const SDVariable& verdict, const SDVariable& length) {
    if (step.carry.size() != carries.size()) {
      throw ValueError("the body takes ", carries.size(), " carries, but gives ",
                       step.carry.size());
    }
    std::vector<Vars> results = {{counter_ + 1}};
    for (size_t i = 0; i < carries.size(); ++i) {
      results[0].push_back(checkedCarry(step.carry[i], i));
    }
    results[0].insert(results[0].end(), step.outputs.begin(), step.outputs.end());
    if (!verdict.isNull()) results.push_back({verdict});
    const SubgraphTracer::Traced traced = tracer_.finish(results, true);

    const Loop loop{.isWhile = !verdict.isNull(),
                    .body = traced.subgraphs[0],
                    .condition = verdict.isNull() ? nullptr : traced.subgraphs[1],
                    .carries = std::ssize(carries) + 1,
                    .slices = std::ssize(items)};
    Vars inputs = {length, sd_.constant(int64_t{0})};
    for (const Vars* list : {&start_, &sliced_, &traced.captures}) {
      inputs.insert(inputs.end(), list->begin(), list->end());
    }
    const Vars outputs = addNodeOutputs(loop, inputs);
    const auto stacks = outputs.begin() + loop.carries;
    return {{outputs.begin() + 1, stacks}, {stacks, outputs.end() - 1}};
  }

 private:
  SDVariable checkedCarry(const SDVariable& next, size_t i) const {
    const std::string change =
        message("carry ", i, " starts as ", start_[i], ", but the body gives ", next);
    if (next.dataType() != start_[i].dataType()) throw TypeError(change);
    if (!next.getShape().isCompatibleWith(start_[i].getShape())) throw ShapeError(change);
    return requireShapeOf(next, carries[i]);
  }

  SDBase sd_;
  SubgraphTracer tracer_;
  const Vars& start_;
  const Vars& sliced_;
  SDVariable counter_;
};

}  // namespace

Vars control::whileLoop(Graph& graph, const Vars& start, const Body<const Vars&>& condition,
                        const Body<const Vars&>& body) {
  const SDVariable unlimited = SDBase(graph).constant(std::numeric_limits<int64_t>::max());
  const Vars none;
  LoopBuilder loop(graph, start, none);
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

ScanResult control::scan(Graph& graph, const Vars& start, const Vars& inputs,
                         const ScanBody& body) {
  if (inputs.empty()) {
    throw ValueError("it needs an input to slice. To count steps, give it a range");
  }
  const SDVariable length = SDBase(graph).sizeAt(inputs[0], 0);
  LoopBuilder loop(graph, start, inputs);
  return loop.finish(callUserCode(graph, [&] { return body(loop.carries, loop.items); }), {},
                     length);
}

void registerLoopOps(OpRegistry& ops) {
  ops.add(Loop{.isWhile = false});
  ops.add(Loop{.isWhile = true});
}

}  // namespace tapeless
