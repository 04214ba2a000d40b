// Every builder and its gradients inside vmap, against the same loop run step by step.

#include "tests/ops/harness/case_graph.h"
#include "tests/support/checks.h"
#include "tests/support/closeness.h"

namespace tapeless::testing {
namespace {

/// Three steps, of which the second has other floating values, and its indices in reverse order.
SDVariable stepsLike(const SDVariable& x, const Case::Input& input) {
  const SDBase sd = x.sd();
  const bool canReverse = input.isIndex && input.array.rank() > 0;
  return sd.stack(0, {x,
                      kFloatingOrComplex.contains(x.dataType()) ? x * 0.875
                      : canReverse                              ? sd.reverse(x, {0})
                                                                : x,
                      x});
}

/// Input i varies from step to step if `varying` has its bit.
void checkInVmap(const Entry& entry, const Case& source, unsigned varying) {
  const CaseGraph graph(entry, source, Leaves::Shaped);
  const SameDiff& sd = graph.sd;
  std::vector<size_t> mapped;
  Vars stacks;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (source.inputs[i].mustBeConstant || (varying >> i % 3 & 1) == 0) continue;
    mapped.push_back(i);
    stacks.push_back(stepsLike(graph.inputs[i], source.inputs[i]));
  }
  if (stacks.empty()) return;
  const Vars results = sd.vmap(stacks, [&](const Vars& items) {
    Vars in = graph.inputs;
    for (size_t i = 0; i < mapped.size(); ++i) in[mapped[i]] = items[i];
    Vars padded = in;
    padded.resize(3);
    Vars all = entry.build(sd, padded[0], padded[1], padded[2], {source, in}).variables;
    std::erase_if(in,
                  [](const SDVariable& x) { return !kFloatingOrComplex.contains(x.dataType()); });
    if (kFloatingOrComplex.contains(all[0].dataType()) && !in.empty() && !source.isKink) {
      for (const SDVariable& gradient : sd.gradients(sin(sd.math().real(all[0])), in)) {
        all.push_back(gradient);
      }
    }
    return all;
  });
  std::array<std::optional<Values>, 2> found;
  for (const bool optimize : {false, true}) {
    sd.setOptimize(optimize);
    try {
      found[optimize ? 1 : 0] = sd.output(graph.feeds, results);
    } catch (const Error& error) {  // The second step may not suit the op.
      UNSCOPED_INFO(error.what());
    }
  }
  REQUIRE(found[0].has_value() == found[1].has_value());
  for (const auto& [variable, expected] : found[0].value_or(Values())) {
    const Tolerance tolerance{1e-9, std::max(1.0, largestFiniteMagnitude(expected))};
    CHECK(difference(found[1].value().at(variable), expected, tolerance) == "");
  }
}

bool isPlain(const NDArray& array) {
  if (isComplex(array.dataType())) return isPlain(array.real()) && isPlain(array.imag());
  if (array.dataType() != DataType::DOUBLE) {
    return isInteger(array.dataType()) || array.dataType() == DataType::BOOL;
  }
  return std::ranges::all_of(array.toVector<double>(), [](double x) { return std::abs(x) < 1e3; });
}

TEST_CASE("Every builder and its gradients give the same for all steps of a vmap at once") {
  int checked = 0;
  for (const Family* family : Family::all()) {
    for (const Entry& entry : family->entries) {
      if (entry.builder() == "batchNormLayer") continue;  // No body can keep its statistics.
      for (const Case& source : casesOf(family->name).at(entry.name).cases) {
        if (!source.errorClass.empty() || realType(source.dtype) != DataType::DOUBLE ||
            !std::ranges::all_of(source.inputs, isPlain, &Case::Input::array) ||
            !std::ranges::all_of(source.outputs, isPlain)) {
          continue;
        }
        const unsigned some = 1 + (source.number + 1) % 6;
        CAPTURE(entry.name, source.number, some);
        checkInVmap(entry, source, 7);
        if (source.inputs.size() > 1) checkInVmap(entry, source, some);
        ++checked;
      }
    }
  }
  CHECK(checked > 500);
}

}  // namespace
}  // namespace tapeless::testing
