// Every entry of the harness, with its gradient, on an empty batch.
//
// Which axes are a batch is found by trying: they are those that can be made 2, 3 and 4 times as
// long together. The shapes of those results then say what to expect of length 0.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include <catch2/catch_test_macros.hpp>

#include "tapeless/core/indices.h"
#include "tests/ops/harness/case_graph.h"
#include "tests/support/checks.h"
#include "tests/support/closeness.h"

namespace tapeless::testing {
namespace {

/// Why a builder may refuse: the axis was not a batch, but one whose places it needs.
constexpr auto kReasonsToRefuse = std::to_array<std::string_view>(
    {"is outside [0, 0)", ", of size 0", "has no element to choose",
     "a window cannot have the size 0", "-1 beside a 0", "from 0 to the size of axis",
     "from 0 to the number of steps", "too short to be mirrored", "from each row of",
     "the extra columns of a full basis", "has nothing to transform", "the length must be above 0",
     "has no frames", "shorter than one frame"});

/// The sizes of their results are the smaller of two.
const std::set<std::string_view> kClamping = {"qr", "svd", "stridedSlice"};

/// The axis of each input that takes part.
using Batch = std::map<size_t, int64_t>;

/// Some inputs' first axes, or with those the second axis of the first input, as a sequence has it.
std::vector<Batch> possibleBatches(const Case& source) {
  std::vector<Batch> batches;
  const auto sizeOf = [&](size_t input, int64_t axis) {
    return source.inputs[input].array.shape()[axis];
  };
  if (!source.inputs.empty() && source.inputs[0].array.rank() > 1) batches.push_back({{0, 1}});
  const size_t unjoined = batches.size();
  for (size_t i = 0; i < source.inputs.size(); ++i) {
    if (source.inputs[i].array.rank() == 0 || source.inputs[i].array.size() == 0) continue;
    for (size_t known = batches.size(); known-- > 0;) {
      Batch joined = batches[known];
      const auto [input, axis] = *joined.begin();
      if (sizeOf(input, axis) == sizeOf(i, 0) && joined.emplace(i, 0).second) {
        batches.push_back(joined);
      }
    }
    batches.push_back({{i, 0}});
  }
  batches.erase(batches.begin(), batches.begin() + static_cast<int64_t>(unjoined));
  return batches;
}

Case repeated(Case source, const Batch& batch, int64_t times) {
  for (const auto& [input, axis] : batch) {
    NDArray& array = source.inputs[input].array;
    const int64_t length = array.shape()[axis];
    std::vector<int64_t> sizes = array.shape().dims();
    sizes[axis] *= times;
    const NDArray longer = NDArray::zeros(sizes, array.dataType());
    for (int64_t i = 0; i < times * length; ++i) {
      std::vector<Index> place(axis, indices::all());
      std::vector<Index> origin = place;
      place.push_back(indices::at(i));
      origin.push_back(indices::at(i % length));
      longer.slice(place).copyFrom(array.slice(origin));
    }
    array = longer;
  }
  return source;
}

/// The case with an empty batch, whose outputs have the shapes to expect. None if it is no batch.
std::optional<Case> emptied(const Entry& entry, const Case& source, const Batch& batch) {
  std::vector<std::vector<NDArray>> results;
  for (const int64_t times : {2, 3, 4}) {
    const Case longer = repeated(source, batch, times);
    try {
      const CaseGraph graph(entry, longer, Leaves::Shaped);
      graph.sd.setOptimize(false);
      const Values values = graph.sd.output(graph.feeds, graph.outputs);
      results.emplace_back();
      for (const SDVariable& output : graph.outputs) results.back().push_back(values.at(output));
    } catch (const Error&) {
      return std::nullopt;
    }
    if (results.back().size() != source.outputs.size()) return std::nullopt;
  }
  Case empty = repeated(source, batch, 0);
  empty.gradients.clear();
  for (size_t i = 0; i < source.outputs.size(); ++i) {
    std::vector<int64_t> sizes = source.outputs[i].shape().dims();
    for (const auto& result : results) {
      if (result[i].rank() != std::ssize(sizes)) return std::nullopt;
    }
    for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
      const int64_t growth = results[0][i].shape()[axis] - sizes[axis];
      const bool isSteady = results[1][i].shape()[axis] == sizes[axis] + 2 * growth &&
                            results[2][i].shape()[axis] == sizes[axis] + 3 * growth;
      if ((sizes[axis] -= growth) < 0 || !isSteady) return std::nullopt;
    }
    empty.outputs[i] = NDArray::zeros(sizes, source.outputs[i].dataType());
  }
  return empty;
}

bool hasOnlyFinite(const NDArray& array) {
  return !isFloating(array.dataType()) ||
         std::ranges::all_of(array.toVector<double>(), [](double x) { return std::isfinite(x); });
}

/// Gives `empty` the sizes that do not follow from those of longer batches, since they are clamped
/// or depend on values. Every other way to run must then agree with them.
void settleOpenSizes(const Entry& entry, Case& empty) {
  const CaseGraph graph(entry, empty, Leaves::Shaped);
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const SDVariable& output = graph.outputs[i];
    const bool isOpen = output.getShape().hasUnknownDimension() &&
                        output.getShape().isCompatibleWith(empty.outputs[i].shape());
    if (isOpen || kClamping.contains(entry.builder())) empty.outputs[i] = output.eval(graph.feeds);
  }
}

/// Empty if nothing is wrong.
std::string faultOn(const Entry& entry, const Case& empty, Leaves leaves, bool optimize) {
  CaseGraph graph(entry, empty, leaves);
  graph.sd.setOptimize(optimize);
  const Values outputs = graph.sd.output(graph.feeds, graph.outputs);
  bool hasElements = false;
  bool isFinite = std::ranges::all_of(empty.inputs, hasOnlyFinite, &Case::Input::array);
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const NDArray& output = outputs.at(graph.outputs[i]);
    if (output.shape() != empty.outputs[i].shape() ||
        !graph.outputs[i].getShape().isCompatibleWith(output.shape())) {
      return message(graph.outputs[i], " is ", output, ", not of ", empty.outputs[i].shape());
    }
    hasElements |= output.size() > 0;
    isFinite &= hasOnlyFinite(output);
  }
  graph.addGradients();
  if (graph.gradients.empty()) return "";
  const Values gradients = graph.sd.output(graph.feeds, graph.gradients);
  size_t i = 0;
  for (const Case::Input& input : empty.inputs) {
    if (!isFloating(input.array.dataType())) continue;
    const NDArray& gradient = gradients.at(graph.gradients[i++]);
    const NDArray zeros = NDArray::zeros(input.array.shape(), input.array.dataType());
    const bool isRight =
        hasElements ? gradient.shape() == zeros.shape() && (hasOnlyFinite(gradient) || !isFinite)
                    : difference(gradient, zeros, {}).empty();
    if (!isRight) return message("gradient ", i - 1, " is ", gradient);
  }
  return "";
}

std::string faultOn(const Entry& entry, Case empty) {
  try {
    settleOpenSizes(entry, empty);
    for (const Leaves leaves : {Leaves::Shaped, Leaves::UnknownSizes}) {
      std::string fault = faultOn(entry, empty, leaves, true);
      if (fault.empty() && leaves == Leaves::Shaped) fault = faultOn(entry, empty, leaves, false);
      if (!fault.empty()) return fault;
    }
  } catch (const Error& error) {
    std::string text = error.what();
    const auto says = [&](std::string_view words) { return text.find(words) != std::string::npos; };
    if (!says(entry.builder()) || std::ranges::none_of(kReasonsToRefuse, says)) return text;
  }
  return "";
}

}  // namespace

TEST_CASE("Every builder and its gradient take an empty batch", "[ops][empty]") {
  int tried = 0;
  for (const Family* family : Family::all()) {
    for (const Entry& entry : family->entries) {
      std::set<int> seen;
      // Float32 has the most kernels of its own.
      std::vector<Case> cases = casesOf(family->name).at(entry.name).cases;
      std::ranges::stable_partition(cases,
                                    [](const Case& c) { return c.dtype == DataType::FLOAT; });
      for (const Case& source : cases) {
        if (!source.errorClass.empty() || !seen.insert(source.number).second) continue;
        for (const Batch& batch : possibleBatches(source)) {
          const std::optional<Case> empty = emptied(entry, source, batch);
          if (!empty) continue;
          ++tried;
          std::string inputs;
          for (const Case::Input& input : empty->inputs) {
            inputs += message(" ", input.array.shape());
          }
          const std::string fault = faultOn(entry, *empty);
          INFO(entry.name << ", case " << source.number << " on" << inputs << ": " << fault);
          CHECK(fault.empty());
        }
      }
    }
  }
  CHECK(tried > 1000);
}

TEST_CASE("So do the builders that have no entry, and the layers", "[ops][empty]") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 3});
  const Sizes like = {sd.sizeAt(x, 0), 3};
  const SDRandom random = sd.random();
  constexpr DataType kType = DataType::FLOAT;
  const SDVariable isPositive = sd.sum(x) >= 0;
  const Conv2d convolution(sd, "convolution", 3, 3, {.kH = 1, .kW = 1});
  const Vars results = {x * random.uniform(0, 1, kType, like),
                        x * random.normal(0, 1, kType, like),
                        x * random.logNormal(0, 1, kType, like),
                        x * random.normalTruncated(0, 1, kType, like),
                        x * random.exponential(1, kType, like),
                        x * random.bernoulli(0.5, kType, like),
                        x * random.binomial(3, 0.5, kType, like),
                        x * random.poisson(x),
                        random.gamma(x, x),
                        random.beta(x, x),
                        x * Embedding(sd, "embedding", 3, 3)(random.categorical(x)),
                        Dense(sd, "dense", 3, 3)(x),
                        LayerNorm(sd, "norm", 3)(x),
                        sd.reshape(convolution(sd.reshape(x, {sd.sizeAt(x, 0), 3, 1, 1})), like),
                        sd.ifCond(
                            isPositive, [&] { return exp(x); }, [&] { return x; }),
                        sd.recompute({x}, [](const Vars& in) { return exp(in[0]); })[0],
                        sd.vmap({x}, [](const Vars& in) { return exp(in[0]); })[0]};
  const NDArray none = NDArray::zeros({0, 3});
  for (const SDVariable& y : results) {
    CAPTURE(y);
    CHECK(y.eval({{x, none}}) == none);
    CHECK(sd.gradients(y, {x})[0].eval({{x, none}}) == none);
  }
}

}  // namespace tapeless::testing
