#include "training/non_finite.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <optional>

#include "graph/control/loop.h"
#include "graph/dependencies.h"
#include "tapeless/core/stop_token.h"
#include "tapeless/graph/op_adapter.h"
#include "training/extremes.h"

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
  const DataType dtype = computeType(array.dataType());
  const auto [low, high] =
      extremesOf(dtype == array.dataType() ? array.contiguous() : array.castTo(dtype));
  if (std::isnan(high)) return Blame::kNaN;
  return std::isinf(low) || std::isinf(high) ? infinity : Blame::kNone;
}

/// How long loops may be followed. It counts the CPU's time, which a busy machine does not stretch.
class Patience {
 public:
  /// To be called once the program has run, which took from the construction until now.
  void allowMultipleOfRun() {
    constexpr std::clock_t kLeast = CLOCKS_PER_SEC / 4;
    constexpr std::clock_t kRuns = 10;
    const std::clock_t now = std::clock();
    if (!end_) end_ = now + kLeast + kRuns * (now - start_);
  }
  bool isSpent() const { return end_ && std::clock() > *end_; }

 private:
  std::clock_t start_ = std::clock();
  std::optional<std::clock_t> end_;
};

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
  return message(call.builder, call.result ? message(" '", *call.result, "'") : "",
                 call.arguments.empty() ? "" : message(" (of ", call.listOfArguments("'"), ")"),
                 call.place.empty() ? "" : " " + call.place);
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
              const std::vector<Blame>& given, const EvaluateOptions& options, Patience& patience)
      : graph_(*program.graph),
        options_(options),
        patience_(patience),
        values_(interpretValues(program, inputs, roots, options)),
        blames_(values_.size()) {
    patience.allowMultipleOfRun();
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
    if (options_.stop != nullptr) options_.stop->check();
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
    return flawOf(evaluateOp(node.op, inputs, options_)[output], Blame::kComputedInfinity) !=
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
      if (patience_.isSpent()) return {};
      for (int64_t i = loop->carries; i < loop->carries + loop->slices; ++i) {
        const ValueId whole = node.inputs[1 + i];
        inputs[i] = valueOf(whole).get({loop->reverse ? count - 1 - done : done});
        given[i] =
            flawOf(inputs[i], Blame::kGivenInfinity) == Blame::kNone ? Blame() : blames_[whole];
      }
      const BlameTracer iteration(body, body.outputs, inputs, given, options_, patience_);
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
  const EvaluateOptions& options_;
  Patience& patience_;
  std::vector<std::optional<NDArray>> values_;
  std::vector<Blame> blames_;
};

}  // namespace

std::string explainNonFinite(const Graph& source, const Query& query,
                             std::span<const NDArray> inputs, const ValueIds& results,
                             const EvaluateOptions& options) {
  try {
    std::vector<Blame> given(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (query.sources[i] == kNoValue) continue;
      const Value& value = source.value(query.sources[i]);
      given[i] =
          query.weights[i]
              ? blameLeaf("the constant", value, inputs[i], Blame::kConstantInfinity)
              : blameLeaf(value.kind == VariableType::PLACEHOLDER ? "the feed for" : "the weight",
                          value, inputs[i], Blame::kGivenInfinity);
    }
    // The first, which is the loss, costs much less than the others.
    for (const ValueIds& roots : {ValueIds{results.at(0)}, results}) {
      Patience patience;
      const BlameTracer tracer(*query.program, roots, inputs, given, options, patience);
      for (const ValueId id : roots) {
        if (tracer.blameOf(id).kind != Blame::kNone) return tracer.blameOf(id).text;
      }
    }
    return "";
  } catch (const CancelledError&) {
    return "";
  } catch (const MemoryError&) {
    return "";  // It keeps every value, which the step itself did not have to.
  }
}

}  // namespace tapeless
