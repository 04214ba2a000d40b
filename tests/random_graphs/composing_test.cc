// Compares random graphs that are substituted, included and edited with the same built directly.

#include <algorithm>

#include <catch2/catch_get_random_seed.hpp>

#include "tests/random_graphs/dice.h"
#include "tests/random_graphs/recipe.h"
#include "tests/support/checks.h"
#include "tests/support/closeness.h"

namespace tapeless::testing {
namespace {

enum class Way : uint8_t { Substitute, Include, Replace };

/// It keeps a value within its bounds, and depends on a variable that is newer than the graph.
SDVariable changed(const SameDiff& sd, const SDVariable& x) {
  const NDArray one = NDArray::ones({}, x.dataType());
  return x * (isFloating(x.dataType()) ? sd.var("gain", one / 2) : sd.constant("gain", one));
}

class Composition {
 public:
  explicit Composition(uint64_t seed)
      : dice_(~seed), recipe_(randomRecipe(seed)), hidesSizes_(dice_.oneIn(2)) {}

  void compare(Way way) {
    INFO(toString(recipe_));
    const std::optional<size_t> key = chooseKey();
    if (!key) return;
    CAPTURE(*key);
    const BuiltGraph direct(recipe_, hidesSizes_,
                            [&](const SameDiff& sd, size_t step, const SDVariable& x) {
                              return step == *key ? changed(sd, x) : x;
                            });
    const BuiltGraph plain(recipe_, hidesSizes_);
    SameDiff sd = plain.sd.dup();
    const auto named = [&](const Vars& values) {
      Vars same;
      for (const SDVariable& x : values) same.push_back(sd.getVariable(x.name()));
      return same;
    };
    const SDVariable old = sd.getVariable(message("v", *key));
    Vars outputs = named(plain.outputs);
    if (way == Way::Replace) {
      sd.setOutputs(outputs);
      sd.replace(old, changed(sd, old));
      outputs = variablesNamed(sd, sd.outputs());
    } else if (way == Way::Substitute) {
      outputs = sd.substitute(outputs, {{old, changed(sd, old)}});
    } else {
      Bindings bindings = {{old.name(), changed(sd, old)}};
      for (const SDVariable& leaf : plain.sd.variables()) {
        if (leaf.opName().empty() && leaf.name() != old.name()) {
          bindings.push_back({leaf, leaf.name()});
        }
      }
      outputs = sd.include("other", plain.sd, plain.outputs, bindings);
    }

    Feeds feeds;
    for (const auto& [input, array] : plain.feeds) feeds.set(input.name(), array);
    const std::vector<NDArray> expected = resultsOf(direct.sd, direct.outputs, plain, feeds);
    requireClose(resultsOf(sd, outputs, plain, feeds), expected);
    INFO("after saving");
    sd = reloaded(sd);
    requireClose(resultsOf(sd, named(outputs), plain, feeds), expected);
  }

 private:
  static Vars variablesNamed(const SameDiff& sd, const std::vector<std::string>& names) {
    Vars found;
    for (const std::string& name : names) found.push_back(sd.getVariable(name));
    return found;
  }

  /// A value of the graph's dtype that something reads. Sizes may follow from an INT64.
  std::optional<size_t> chooseKey() {
    const BuiltGraph probe(recipe_, false);
    std::vector<size_t> keys;
    for (const Recipe::Step& step : recipe_.steps) {
      for (const size_t operand : step.operands) {
        const SDVariable x = probe.sd.getVariable(message("v", operand));
        if (x.dataType() == recipe_.dtype && x.dataType() != DataType::INT64) {
          keys.push_back(operand);
        }
      }
    }
    return keys.empty() ? std::nullopt : std::optional(keys[dice_.below(std::ssize(keys))]);
  }

  /// The outputs, and then the gradients.
  std::vector<NDArray> resultsOf(const SameDiff& sd, Vars wanted, const BuiltGraph& plain,
                                 const Feeds& feeds) const {
    if (recipe_.isDifferentiable) {
      SDVariable loss = sd.constant(NDArray::zeros({}, recipe_.dtype));
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i].dataType() != recipe_.dtype) continue;
        loss += sd.sum(sin(wanted[i] / recipe_.steps[recipe_.outputs[i]].bound));
      }
      std::vector<std::string> leaves = {"gain"};
      for (const SDVariable& leaf : plain.floatingLeaves) leaves.push_back(leaf.name());
      std::ranges::copy(sd.gradients(loss, leaves), std::back_inserter(wanted));
    }
    std::vector<NDArray> arrays;
    for (const auto& [variable, array] : sd.output(feeds, wanted)) arrays.push_back(array);
    return arrays;
  }

  void requireClose(const std::vector<NDArray>& actual,
                    const std::vector<NDArray>& expected) const {
    REQUIRE(actual.size() == expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      CAPTURE(i);
      const double scale = std::max(1.0, largestFiniteMagnitude(expected[i]));
      const double relative = isFloating(recipe_.dtype) ? 256 * epsilonOf(recipe_.dtype) : 0;
      REQUIRE(difference(actual[i], expected[i], {relative, scale}) == "");
    }
  }

  Dice dice_;
  Recipe recipe_;
  bool hidesSizes_;
};

void composeSeeds(uint64_t first, uint64_t count) {
  for (uint64_t seed = first; seed < first + count; ++seed) {
    DYNAMIC_SECTION("seed " << seed) { Composition(seed).compare(static_cast<Way>(seed % 3)); }
  }
}

}  // namespace

TEST_CASE("A random graph that is substituted, included or edited equals one built so",
          "[random]") {
  composeSeeds(0, 300);
}

TEST_CASE("The same holds for a thousand more compositions, from Catch2's seed on", "[.soak]") {
  composeSeeds(Catch::getSeed(), 1000);
}

}  // namespace tapeless::testing
