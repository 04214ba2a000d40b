#include "tests/ops/harness/checks.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "tapeless/autodiff/check_gradient.h"
#include "tapeless/core/indices.h"
#include "tapeless/graph/graph.h"
#include "tests/ops/harness/case_graph.h"
#include "tests/support/closeness.h"

namespace tapeless::testing {
namespace {

using Arrays = std::vector<NDArray>;
using Action = std::function<void()>;

template <class... Pieces>
void expect(bool holds, const Pieces&... complaint) {
  if (!holds) throw std::runtime_error(message(complaint...));
}

void within(std::string_view context, const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    throw std::runtime_error(message(context, ": ", error.what()));
  }
}

bool hasClass(const Error& error, const std::string& name) {
  if (name == "ShapeError") return dynamic_cast<const ShapeError*>(&error) != nullptr;
  if (name == "RankError") return dynamic_cast<const RankError*>(&error) != nullptr;
  if (name == "IndexError") return dynamic_cast<const IndexError*>(&error) != nullptr;
  if (name == "TypeError") return dynamic_cast<const TypeError*>(&error) != nullptr;
  if (name == "MemoryError") return dynamic_cast<const MemoryError*>(&error) != nullptr;
  return name == "ValueError" && dynamic_cast<const ValueError*>(&error) != nullptr;
}

/// Returns the message.
std::string expectError(const Entry& entry, const std::string& errorClass,
                        std::vector<std::string> fragments, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string text = error.what();
    expect(hasClass(error, errorClass), "this is no ", errorClass, ": ", text);
    fragments.emplace_back(entry.builder());
    for (const std::string& fragment : fragments) {
      expect(text.find(fragment) != std::string::npos, "\"", fragment, "\" is not in: ", text);
    }
    return text;
  }
  throw std::runtime_error("it throws no " + errorClass);
}

double relativeTolerance(DataType dtype) {
  return epsilonOf(dtype) * (isHalfWidth(dtype) ? 1 : realType(dtype) == DataType::FLOAT ? 8 : 16);
}

/// Below this, a floating type loses precision.
double smallestNormal(DataType dtype) {
  return dtype == DataType::HALF ? 0x1p-14 : dtype == DataType::DOUBLE ? 0x1p-1022 : 0x1p-126;
}

bool isAllFinite(const NDArray& array) {
  if (isComplex(array.dataType())) return isAllFinite(array.real()) && isAllFinite(array.imag());
  if (!isFloating(array.dataType())) return true;
  return std::ranges::all_of(array.toVector<double>(), [](double x) { return std::isfinite(x); });
}

/// The same elements, lying backwards and with gaps between them.
NDArray stridedCopy(const NDArray& array) {
  std::vector<int64_t> sizes = array.shape().dims();
  for (int64_t& size : sizes) size *= 2;
  const std::vector<Index> selectors(sizes.size(), indices::step(-2));
  return NDArray::zeros(sizes, array.dataType()).slice(selectors).copyFrom(array);
}

Vars withDtype(const Vars& variables, DataType dtype) {
  Vars some = variables;
  std::erase_if(some, [&](const SDVariable& each) { return each.dataType() != dtype; });
  return some;
}

class CaseCheck {
 public:
  CaseCheck(const Entry& entry, const Case& source) : entry_(entry), case_(source) {
    Arrays arrays = source.outputs;
    for (const Case::Input& input : source.inputs) arrays.push_back(input.array);
    for (const NDArray& array : arrays) {
      largest_ = std::max(largest_, largestFiniteMagnitude(array));
      isSmooth_ &= isAllFinite(array);
    }
    isSmooth_ &= !source.isKink && source.gradients.empty();
  }

  void everyWay() {
    within("with known shapes", [&] { with(Leaves::Shaped); });
    within("with constants", [&] { with(Leaves::Constants); });
    within("with unknown sizes", [&] { with(Leaves::UnknownSizes); });
    within("with transposed inputs", [&] { with(Leaves::Transposed); });
    const auto isWideComplex = [](const Case::Input& input) {
      return input.array.dataType() == DataType::COMPLEX128 && !input.mustBeConstant;
    };
    if (isSmooth_ && case_.errorClass.empty() && std::ranges::any_of(case_.inputs, isWideComplex)) {
      within("by parts", [&] {
        CaseGraph graph(entry_, case_, Leaves::Parts);
        graph.addGradients();
        compareWithDifferences(graph);
      });
    }
    if (!needsRank()) within("with unknown ranks", [&] { with(Leaves::UnknownRank); });
  }

  void with(Leaves leaves) {
    if (case_.errorClass.empty()) return succeeds(leaves);
    for (const bool optimize : {false, true}) {
      expectError(entry_, case_.errorClass, case_.errorFragments, [&] {
        const CaseGraph graph(entry_, case_, leaves);
        graph.sd.setOptimize(optimize);
        graph.sd.output(graph.feeds, graph.outputs);
      });
    }
  }

 private:
  bool needsRank() const {
    try {
      const CaseGraph graph(entry_, case_, Leaves::UnknownRank);
      graph.sd.output(graph.feeds, graph.outputs);
    } catch (const Error& error) {
      return hasClass(error, "RankError");
    }
    return false;
  }

  void succeeds(Leaves leaves) {
    CaseGraph graph(entry_, case_, leaves);
    const SameDiff& sd = graph.sd;
    expect(graph.outputs.size() == case_.outputs.size(), "it has ", graph.outputs.size(),
           " results, not ", case_.outputs.size());
    if (leaves == Leaves::Shaped) {
      expectCallsBuilder(sd);
      within("forward alone", [&] { runAndCompare(graph, sd, graph.feeds); });
    }
    graph.addGradients();

    if (leaves == Leaves::Shaped || leaves == Leaves::Transposed) {
      sd.setOptimize(false);
      within("unoptimised", [&] { runAndCompare(graph, sd, graph.feeds); });
      sd.setOptimize(true);
    }
    within("optimised", [&] { runAndCompare(graph, sd, graph.feeds); });
    if (leaves == Leaves::Shaped) {
      Feeds strided;
      for (const auto& [name, array] : graph.feeds) strided.set(name, stridedCopy(array));
      within("fed strided arrays", [&] { runAndCompare(graph, sd, strided); });
    }
    if (leaves == Leaves::UnknownSizes) {
      std::stringstream file;
      sd.save(file);
      within("once loaded", [&] { runAndCompare(graph, SameDiff::load(file), graph.feeds); });
    }
    if (isSmooth_ && (leaves == Leaves::Shaped || leaves == Leaves::UnknownSizes)) {
      compareWithDifferences(graph);
    }
    for (size_t i = 0; i < graph.inputs.size() && leaves == Leaves::Constants; ++i) {
      expect(graph.inputs[i].getArr() == case_.inputs[i].array, "it changes ", graph.inputs[i]);
    }
  }

  void expectCallsBuilder(const SameDiff& sd) const {
    // A leaf has no node, but it is named after its builder.
    bool isCalled = std::ranges::any_of(sd.variables(), [&](const SDVariable& variable) {
      return variable.name().starts_with(message(entry_.builder(), ":"));
    });
    for (NodeId id = 0; id < sd.graph().nodeCount(); ++id) {
      const Node& node = sd.graph().node(id);
      isCalled |= node.call && node.call->builder == entry_.builder();
    }
    expect(isCalled, "the entry does not call ", entry_.builder());
  }

  /// `sd` is the graph's own, or a loaded copy.
  void runAndCompare(const CaseGraph& graph, const SameDiff& sd, const Feeds& feeds) {
    std::vector<std::string> names;
    for (const SDVariable& output : graph.outputs) names.push_back(output.name());
    for (const SDVariable& gradient : graph.gradients) names.push_back(gradient.name());
    Arrays before;
    for (const Feeds::Feed& feed : feeds) before.push_back(feed.array.dup());

    const Values values = sd.output(feeds, names);
    Arrays results;
    for (const std::string& name : names) {
      const SDVariable variable = sd.getVariable(name);
      const NDArray& result = results.emplace_back(values.at(name));
      expect(variable.dataType() == result.dataType() &&
                 variable.getShape().isCompatibleWith(result.shape()),
             variable, " turns out as ", result);
    }
    for (size_t i = 0; const Feeds::Feed& feed : feeds) {
      expect(feed.array == before[i++], "it changes the array fed as ", feed.placeholder.name());
    }
    for (size_t i = 0; i < graph.outputs.size(); ++i) compareOutput(i, results[i]);
    results.erase(results.begin(), results.begin() + std::ssize(graph.outputs));
    if (!results.empty()) compareGradients(results);
  }

  void compareOutput(size_t i, const NDArray& result) const {
    const DataType dtype = result.dataType();
    const std::string found =
        difference(result, case_.outputs[i],
                   {.relative = relativeTolerance(dtype),
                    .scale = std::max(smallestNormal(dtype), case_.cancels ? largest_ : 0),
                    .checksSignOfZero = !case_.allowsEitherZero && !case_.cancels});
    expect(found.empty(), "result ", i, ": ", found);
  }

  /// Those of the same inputs in float64, unoptimised, which differences have checked.
  Arrays gradientsInDouble() const {
    Case wide = case_;
    if (isFloating(wide.dtype)) wide.dtype = DataType::DOUBLE;
    for (Case::Input& input : wide.inputs) {
      if (isFloating(input.array.dataType())) input.array = input.array.castTo(DataType::DOUBLE);
      if (isComplex(input.array.dataType())) input.array = input.array.castTo(DataType::COMPLEX128);
    }
    CaseGraph graph(entry_, wide, Leaves::Shaped);
    graph.addGradients();
    graph.sd.setOptimize(false);
    const Values values = graph.sd.output(graph.feeds, graph.gradients);
    Arrays gradients;
    for (const SDVariable& gradient : graph.gradients) gradients.push_back(values.at(gradient));
    return gradients;
  }

  /// With those that the case gives, or else with those in float64.
  void compareGradients(const Arrays& gradients) {
    if (gradients_.empty()) {
      gradients_ = case_.gradients.empty() ? gradientsInDouble() : case_.gradients;
    }
    size_t i = 0;
    for (const Case::Input& input : case_.inputs) {
      const DataType dtype = input.array.dataType();
      if (!isFloating(dtype)) continue;
      const NDArray& gradient = gradients[i];
      expect(gradient.dataType() == dtype && gradient.shape() == input.array.shape(), "gradient ",
             i, " is ", gradient, ", for the input ", input.array);
      const NDArray expected = gradients_[i].castTo(dtype);
      // A gradient is a chain of a few ops, whose terms may cancel in some of its elements. Where
      // they cancel in all, they are of the size of the weights that start it, which is near 1.
      const std::string found = difference(
          gradient, expected,
          {.relative = 4 * relativeTolerance(dtype),
           .scale = std::max(largestFiniteMagnitude(expected), case_.cancels ? 1.0 : 0.0)});
      expect(found.empty(), "gradient ", i, ": ", found);
      ++i;
    }
  }

  static void compareWithDifferences(const CaseGraph& graph) {
    Vars xs = withDtype(graph.floatingInputs, DataType::DOUBLE);
    const Vars ys = withDtype(graph.realOutputs, DataType::DOUBLE);
    if (xs.empty() || graph.gradients.empty() || ys.size() != graph.weights.size()) return;
    within("first derivatives", [&] {
      for (const SDVariable& y : ys) checkGradient(y, xs, {graph.feeds});
    });
    xs.insert(xs.end(), graph.weights.begin(), graph.weights.end());
    within("second derivatives", [&] {
      for (const SDVariable& gradient : withDtype(graph.gradients, DataType::DOUBLE)) {
        checkGradient(gradient, xs, {graph.feeds});
      }
    });
  }

  const Entry& entry_;
  const Case& case_;
  double largest_ = 0;
  bool isSmooth_ = true;
  Arrays gradients_;
};

}  // namespace

void checkCase(const Entry& entry, const Case& source) { CaseCheck(entry, source).everyWay(); }

void checkIndexTypes(const Entry& entry, const Case& source) {
  for (int i = 0; i < kDataTypeCount; ++i) {
    const auto dtype = static_cast<DataType>(i);
    if (!isInteger(dtype) || dtype == DataType::INT64) continue;
    Case retyped = source;
    bool isChanged = false;
    for (Case::Input& input : retyped.inputs) {
      if (!input.isIndex) continue;
      const NDArray narrow = input.array.castTo(dtype);
      if (narrow.castTo(DataType::DOUBLE) != input.array.castTo(DataType::DOUBLE)) continue;
      input.array = narrow;
      isChanged = true;
    }
    if (!isChanged) continue;
    retyped.isKink = true;  // Differences were taken with INT64.
    within(message("with ", dtype, " indices"), [&] {
      CaseCheck(entry, retyped).with(Leaves::Constants);
      CaseCheck(entry, retyped).with(Leaves::UnknownSizes);
    });
  }
}

void checkRejected(const Entry& entry, const Case& source, DataType dtype) {
  Case retyped = source;
  retyped.dtype = dtype;
  bool hasVariable = false;
  for (Case::Input& input : retyped.inputs) {
    if (input.followsDtype) input.array = NDArray::zeros(input.array.shape(), dtype);
    hasVariable |= input.followsDtype;
  }
  const auto isDtype = [](const auto& named) { return named.second == Case::Argument("T"); };
  if (!hasVariable && std::ranges::none_of(source.arguments, isDtype)) return;
  const std::string text = expectError(
      entry, "TypeError", {}, [&] { const CaseGraph graph(entry, retyped, Leaves::Shaped); });
  bool namesVariable = false;
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    namesVariable |=
        source.inputs[i].followsDtype && text.find("'" + inputName(i) + "'") != std::string::npos;
  }
  expect(namesVariable == hasVariable, "this names no variable: ", text);
}

}  // namespace tapeless::testing
