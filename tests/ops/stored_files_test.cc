// That files of earlier releases still load and run, and how more of them are made.

#include "tests/support/stored_files.h"

#include <complex>

#include "ops/building/toolkit.h"
#include "ops/elementwise/bit_cast.h"
#include "ops/quantized/byte_products.h"
#include "ops/quantized/dequantize.h"
#include "tests/ops/harness/case_graph.h"
#include "tests/support/checks.h"

namespace tapeless::testing {
namespace {

using NameSet = std::set<std::string>;

/// In one run, because each draws new random numbers.
Values resultsOf(const SameDiff& sd) { return sd.output({}, sd.outputs()); }

void checkResults(const SameDiff& sd) {
  const Values results = resultsOf(sd);
  for (const std::string& name : sd.outputs()) {
    CAPTURE(name);
    const NDArray expected = sd.getArrForVarName(expectedName(name));
    if (const DataType real = realType(expected.dataType()); isFloating(real)) {
      CHECK_CLOSE(results.at(name), expected, real == DataType::DOUBLE ? 1e-12 : 1e-5);
    } else {
      CHECK(results.at(name) == expected);
    }
  }
}

NameSet opsNotStored() {
  NameSet stored;
  for (const auto& path : storedFiles("ops")) collectOps(SameDiff::load(path).graph(), stored);
  const std::vector<std::string> all = opRegistry().names();
  NameSet missing(all.begin(), all.end());
  for (const std::string& name : stored) missing.erase(name);
  return missing;
}

/// Builds a graph that has the ops which no stored file has.
class OpsFile {
 public:
  /// Adds what `build` makes if that has a missing op. `expected` is for its first results.
  void offer(const std::string& name, const std::function<Vars(const SameDiff&)>& build,
             const std::vector<NDArray>& expected = {}) {
    const SameDiff trial;
    build(trial);
    NameSet used;
    collectOps(trial.graph(), used);
    if (std::erase_if(missing_, [&](const std::string& op) { return used.contains(op); }) == 0) {
      return;
    }
    const Vars results = build(sd_);
    for (size_t i = 0; i < results.size(); ++i) {
      results_.push_back(sd_.identity(message(name, "/", i, "/result"), results[i]).name());
      if (i < expected.size()) sd_.constant(expectedName(results_.back()), expected[i]);
    }
  }

  void save() const {
    if (results_.empty()) return;
    sd_.setOutputs(results_);
    const Values computed = resultsOf(sd_.dup());
    for (const std::string& name : results_) {
      if (!sd_.hasVariable(expectedName(name))) sd_.constant(expectedName(name), computed.at(name));
    }
    sd_.save(kStoredFiles / message("ops-v2-", storedFiles("ops").size() + 1, ".tlg"));
  }

 private:
  NameSet missing_ = opsNotStored();
  SameDiff sd_;
  std::vector<std::string> results_;
};

/// `results`, and then `order` rounds of gradients by `xs`.
Vars withGradients(const SameDiff& sd, Vars results, const Vars& xs, int order) {
  for (size_t first = 0; order > 0; --order) {
    const size_t end = results.size();
    SDVariable loss = sd.constant(0.0);
    for (; first < end; ++first) {
      if (results[first].dataType() == DataType::DOUBLE) loss += sin(results[first]).sum();
    }
    for (const SDVariable& gradient : sd.gradients(loss, xs)) results.push_back(gradient);
  }
  return results;
}

Vars buildCase(const SameDiff& sd, const Entry& entry, const Case& source, int order) {
  Vars inputs;
  Vars floating;
  for (const Case::Input& input : source.inputs) {
    const bool isVariable = isFloating(input.array.dataType()) && !input.mustBeConstant;
    inputs.push_back(isVariable ? floating.emplace_back(sd.var(input.array))
                                : sd.constant(input.array));
  }
  const auto input = [&](size_t i) { return i < inputs.size() ? inputs[i] : SDVariable(); };
  const Vars results = entry.build(sd, input(0), input(1), input(2), {source, inputs}).variables;
  return withGradients(sd, results, floating, floating.empty() ? 0 : order);
}

bool isPlain(const Case& source) {
  const auto isUsual = [](const NDArray& array) {
    return array.size() > 0 && array.allClose(array, 0, 0);
  };
  return source.errorClass.empty() && !source.isKink && source.gradients.empty() &&
         (source.dtype == DataType::DOUBLE || source.dtype == DataType::INT64) &&
         std::ranges::all_of(source.inputs, isUsual, &Case::Input::array) &&
         std::ranges::all_of(source.outputs, isUsual);
}

Vars buildWhatNoEntryHas(const SameDiff& sd) {
  const SDVariable x = sd.var(NDArray::vectorOf({0.5, 2.0}));
  const Vars looped = sd.whileLoop(
      {sd.constant(int64_t{0}), x}, [](const Vars& v) { return v[0] < 3; },
      [&](const Vars& v) {
        return Vars{v[0] + 1, v[1] * sd.random().uniform(0, 1, DataType::DOUBLE, {})};
      });
  const Vars custom = sd.customGradient(
      {x}, [](const Vars& v) { return exp(v[0]); },
      [](const Vars& /*inputs*/, const Vars& y, const Vars& dy) { return dy[0] * y[0]; });
  return withGradients(
      sd,
      {looped[1], custom[0], sd.recompute({x}, [](const Vars& v) { return tanh(v[0]); })[0],
       elementwise(Routine::FlushDenormal, {x}), elementwise(Variant::LogOfTotal, {x}),
       sd.random().categorical(x, {.topP = 0.5}),
       sd.random().binomial(1000, 0.25, DataType::INT64, {4}),
       sd.random().normalTruncated(0, 1, DataType::DOUBLE, {4})},
      {x}, 1);
}

Vars buildNarrowOps(const SameDiff& sd) {
  const auto constant = [&]<class T>(const Shape& shape, const std::vector<T>& values) {
    return sd.constant(NDArray::fromFlat(shape, values));
  };
  const auto first = [&](const Shape& shape) {
    return OffsetBytes{constant(shape, std::vector<uint8_t>{255, 3}), sd.constant(uint8_t{1})};
  };
  const auto second = [&](const Shape& shape) {
    return OffsetBytes{constant(shape, std::vector<int8_t>{-128, 127}), sd.constant(int8_t{2})};
  };
  return {
      dequantize(constant({1, 2}, std::vector<uint8_t>{0x21, 0xF3}),
                 constant({1, 2}, std::vector<float>{0.5, 2}), sd.constant(uint8_t{2}), {4, 1, 2}),
      multiplyBytes(first({1, 2}), second({2, 1})),
      convolveBytes(first({1, 2, 1}), second({2, 1, 1}), {{1}, {1}, {1, 0}})};
}

}  // namespace

TEST_CASE("Stored files hold every op, and give the results that they were stored with") {
  for (const auto& path : storedFiles("ops")) checkResults(SameDiff::load(path));
  CHECK(opsNotStored() == NameSet());
}

TEST_CASE("A file of version 1 keeps its meaning where a zero meets an infinite derivative") {
  SameDiff sd = SameDiff::load(kStoredFiles / "singular-v1-1.tlg");
  if (GENERATE(false, true)) sd = reloaded(sd);
  checkGradient(sd.getVariable("ctc"), {sd.getVariable("logits")});
  const SDVariable curvature = sd.gradients(sd.getVariable("slope"), {sd.getVariable("x")})[0];
  CHECK(curvature.eval() == NDArray::vectorOf({-1.0 / 32, 0.0, 0.0}));
  CHECK(sd.getVariable("range").getShape() == Shape{4});
}

TEST_CASE("Store the ops that no file has yet", "[.][store]") {
  OpsFile file;
  for (const int order : {0, 1, 2}) {
    for (const Family* family : Family::all()) {
      for (const Entry& entry : family->entries) {
        for (const Case& source : casesOf(family->name).at(entry.name).cases) {
          if (!isPlain(source)) continue;
          file.offer(
              message(entry.name, "/case", source.number, "/", source.dtype, "/order", order),
              [&](const SameDiff& sd) { return buildCase(sd, entry, source, order); },
              source.outputs);
        }
      }
    }
  }
  file.offer("control", buildWhatNoEntryHas);
  const auto buildBitCast = [](const SameDiff& sd) {
    return Vars{bitCast(sd.var(NDArray::vectorOf({1.0F, -0.0F})), DataType::UINT32)};
  };
  file.offer("bitCast", buildBitCast, {NDArray::vectorOf<uint32_t>({0x3F800000, 0x80000000})});
  const auto buildPrint = [](const SameDiff& sd) {
    return Vars{sd.print(sd.constant(2.0), "two")};
  };
  file.offer("print", buildPrint, {NDArray::scalarOf(2.0)});
  file.offer("draws", [](const SameDiff& sd) {
    const SDVariable parameter = sd.var(NDArray::vectorOf({0.5, 30.0}));
    return withGradients(sd,
                         {sd.random().gamma(parameter, parameter), sd.random().poisson(parameter)},
                         {parameter}, 1);
  });
  const auto buildSplit = [](const SameDiff& sd) {
    return Vars{sd.math().imag(sd.constant(NDArray::scalarOf(std::complex(1.0, 2.0))))};
  };
  file.offer("imag", buildSplit, {NDArray::scalarOf(2.0)});
  file.offer("narrow", buildNarrowOps,
             {NDArray::fromFlat({1, 4}, std::vector<float>{-0.5, 0, 2, 26}),
              NDArray::fromFlat({1, 1}, std::vector<int32_t>{254 * -130 + 2 * 125}),
              NDArray::fromFlat({1, 2, 1}, std::vector<int32_t>{254 * 125, 254 * -130 + 2 * 125})});
  file.save();
  CHECK(opsNotStored() == NameSet());
}

}  // namespace tapeless::testing
