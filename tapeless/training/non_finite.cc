#include "tapeless/training/non_finite.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "tapeless/graph/control/loop.h"
#include "tapeless/graph/dependencies.h"
#include "tapeless/graph/op_adapter.h"
#include "tapeless/graph/scheduler/interpreter.h"

namespace tapeless {
namespace {

/// Why a value is not finite. Of several, the one of the highest kind is blamed.
struct Blame {
  /// An infinity that was given may well be meant, and one in a constant surely is.
  enum Kind : uint8_t { kNone, kConstantInfinity, kGivenInfinity, kComputedInfinity, kNaN };

  Kind kind = kNone;
  std::string text;
};

Blame::Kind flawOf(const NDArray& array, Blame::Kind infinity) {
  if (!isFloating(array.dataType())) return Blame::kNone;
  const NDArray values = array.castTo(DataType::DOUBLE);
  Blame::Kind kind = Blame::kNone;
  for (const double value : values.data<const double>()) {
    if (std::isnan(value)) return Blame::kNaN;
    if (std::isinf(value)) kind = infinity;
  }
  return kind;
}

std::string_view nameOfFlaw(Blame::Kind kind) {
  return kind == Blame::kNaN ? "NaN" : "an infinity";
}

Blame blameLeaf(std::string_view role, const Value& value, const NDArray& array,
                Blame::Kind infinity) {
  const Blame::Kind kind = flawOf(array, infinity);
  if (kind == Blame::kNone) return {};
  return {kind, message(role, " ", value.describe(), " already held ", nameOfFlaw(kind))};
}

std::string describeCall(const Node& node) {
  if (!node.call) return std::string(node.op->name());
  const Call& call = *node.call;
  std::string text = call.builder + (call.result ? message(" '", *call.result, "'") : "");
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    text += message(i == 0 ? " (of '" : ", '", *call.arguments[i], "'");
  }
  return call.arguments.empty() ? text : text + ")";
}

NDArray withoutInfinities(const NDArray& array) {
  if (!isFloating(array.dataType())) return array;
  const NDArray values = array.castTo(DataType::DOUBLE);
  std::ranges::replace_if(values.data<double>(), [](double x) { return std::isinf(x); }, 0.5);
  return values.castTo(array.dataType());
}

/// One run of a program, with the blame for each value.
class BlameTracer {
 public:
  BlameTracer(const Program& program, const ValueIds& roots, std::span<const NDArray> inputs,
              const std::vector<Blame>& given, int threads)
      : graph_(*program.graph),
        threads_(threads),
        values_(interpretValues(program, inputs, roots, {threads})),
        blames_(values_.size()) {
    for (ValueId id = 0; id < graph_.valueCount(); ++id) {
      const Value& value = graph_.value(id);
      if (value.kind != VariableType::CONSTANT) continue;
      blames_[id] = blameLeaf("the constant", value, value.array, Blame::kConstantInfinity);
    }
    for (size_t i = 0; i < given.size(); ++i) blames_[program.inputs[i]] = given[i];
    for (const NodeId id : neededNodes(graph_, roots)) trace(graph_.node(id));
  }

  const Blame& blameOf(ValueId id) const { return blames_[id]; }

 private:
  const NDArray& valueOf(ValueId id) const { return values_[id].value(); }

  Blame::Kind flawAt(ValueId id) const {
    return values_[id] ? flawOf(valueOf(id), Blame::kComputedInfinity) : Blame::kNone;
  }

  void trace(const Node& node) {
    Blame worst;
    for (const ValueId id : node.inputs) {
      if (blames_[id].kind > worst.kind) worst = blames_[id];
    }
    std::optional<std::vector<Blame>> inner;
    for (int32_t i = 0; i < node.outputCount; ++i) {
      const Blame::Kind kind = flawAt(node.firstOutput + i);
      if (kind == Blame::kNone) continue;
      if (!inner) inner = traceInside(node);
      const bool isInside = i < std::ssize(*inner) && (*inner)[i].kind != Blame::kNone;
      blames_[node.firstOutput + i] = isInside ? (*inner)[i] : blameFor(node, i, kind, worst);
    }
  }

  Blame blameFor(const Node& node, int32_t output, Blame::Kind kind, const Blame& worst) const {
    if (worst.kind == Blame::kNaN) return worst;
    if (worst.kind == Blame::kNone || failsOnFiniteInputs(node, output)) {
      return {kind, message(describeCall(node), " was the first to produce ", nameOfFlaw(kind))};
    }
    if (kind != Blame::kNaN) return worst;
    return {kind, message(worst.text, ", which ", describeCall(node), " turned into NaN")};
  }

  bool failsOnFiniteInputs(const Node& node, int32_t output) const {
    const OpTraits traits = node.op->traits();
    const bool routes =
        traits.kind == OpTraits::Kind::Switch || traits.kind == OpTraits::Kind::Merge;
    if (routes || traits.canFail) return false;
    std::vector<Value> inputs;
    for (const ValueId id : node.inputs) {
      inputs.push_back(Value::constant(withoutInfinities(valueOf(id))));
    }
    return flawOf(evaluateOp(*node.op, inputs, {threads_})[output], Blame::kComputedInfinity) !=
           Blame::kNone;
  }

  /// For a loop, the blames of its outputs, from following its body through each iteration.
  std::vector<Blame> traceInside(const Node& node) const {
    const Loop* loop = opAs<Loop>(*node.op);
    if (loop == nullptr) return {};
    const Program body = loop->wholeBody();
    std::vector<NDArray> inputs;
    std::vector<Blame> given;
    for (const ValueId id : std::span(node.inputs).subspan(1)) {
      inputs.push_back(valueOf(id));
      given.push_back(blames_[id]);
    }
    std::vector<Blame> results(body.outputs.size());
    const auto count = valueOf(node.firstOutput + node.outputCount - 1).item<int64_t>();
    for (int64_t done = 0; done < count; ++done) {
      for (int64_t i = loop->carries; i < loop->carries + loop->slices; ++i) {
        const ValueId whole = node.inputs[1 + i];
        inputs[i] = valueOf(whole).get({loop->reverse ? count - 1 - done : done});
        given[i] =
            flawOf(inputs[i], Blame::kGivenInfinity) == Blame::kNone ? Blame() : blames_[whole];
      }
      const BlameTracer iteration(body, body.outputs, inputs, given, threads_);
      for (size_t i = 0; i < results.size(); ++i) {
        const Blame& blame = iteration.blameOf(body.outputs[i]);
        if (std::cmp_less(i, loop->carries)) {
          inputs[i] = iteration.valueOf(body.outputs[i]);
          results[i] = given[i] = blame;
        } else if (blame.kind > results[i].kind) {
          results[i] = blame;
        }
      }
    }
    return results;
  }

  const Graph& graph_;
  int threads_;
  std::vector<std::optional<NDArray>> values_;
  std::vector<Blame> blames_;
};

}  // namespace

std::string explainNonFinite(const Graph& source, const Query& query,
                             std::span<const NDArray> inputs, const ValueIds& results,
                             int threads) {
  try {
    std::vector<Blame> given(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (query.sources[i] == kNoValue) continue;
      const Value& value = source.value(query.sources[i]);
      given[i] = blameLeaf(value.kind == VariableType::PLACEHOLDER ? "the feed for" : "the weight",
                           value, inputs[i], Blame::kGivenInfinity);
    }
    const BlameTracer tracer(*query.program, results, inputs, given, threads);
    for (const ValueId id : results) {
      if (tracer.blameOf(id).kind != Blame::kNone) return tracer.blameOf(id).text;
    }
    return "";
  } catch (const MemoryError&) {
    return "";  // It keeps every value, which the step itself did not have to.
  }
}

}  // namespace tapeless
