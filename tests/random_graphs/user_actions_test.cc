// Does to random networks what a user might, in a random order. Each result is compared with the
// unoptimised run of a twin, on the weights that the caller ought to have.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_test_macros.hpp>

#include "tests/random_graphs/dice.h"
#include "tests/random_graphs/network.h"
#include "tests/random_graphs/threads.h"
#include "tests/support/closeness.h"

namespace tapeless::testing {
namespace {

using Arrays = std::vector<NDArray>;

Arrays copiesOf(Arrays arrays) {
  for (NDArray& array : arrays) array = array.dup();
  return arrays;
}

bool haveSameBits(const NDArray& a, const NDArray& b) {
  const NDArray wideA = a.castTo(DataType::DOUBLE);
  const NDArray wideB = b.castTo(DataType::DOUBLE);
  return a.shape() == b.shape() && std::ranges::equal(std::as_bytes(wideA.data<double>()),
                                                      std::as_bytes(wideB.data<double>()));
}

/// Shows up whoever still reads an array that is the user's.
void spoil(const NDArray& array) {
  array.copyFrom(NDArray::full(array.shape(), array.dataType(), 777));
}

/// The weights at one time, with what the unoptimised run gives for them.
struct Snapshot {
  Arrays weights;
  std::map<size_t, Arrays> outputsByInput;
};

/// What one way of running ought to give.
struct Expectation {
  std::shared_ptr<Snapshot> snapshot;
  std::vector<size_t> outputs;
  std::map<size_t, Arrays> earlierResultsByInput;
};

class RandomUser {
 public:
  RandomUser(NetworkKind kind, uint64_t seed)
      : dice_(~seed), plain_(kind, seed), fast_(std::in_place, kind, seed) {
    plain_.sd.setOptimize(false);
    plain_.sd.setThreads(1);
    fast_->sd.setThreads(dice_.oneOf({1, 2, 3, 3}));
    rowCounts_ = kind == NetworkKind::Wide ? std::vector<int64_t>{0, 1, 1, 2, 5, 7, 48, 67, 130}
                                           : std::vector<int64_t>{0, 1, 1, 2, 3, 4, 6, 7, 13};
    direct_.outputs = someOutputs();
    adopt(weightsOf(plain_));
    twinHolds_ = direct_.snapshot;
  }

  void act(int64_t count) {
    INFO(plain_.description);
    compile();
    for (int64_t i = 0; i < count; ++i) {
      if (fast_ && 4 * i > 3 * count && dice_.oneIn(3)) destroyGraph();
      if (fast_ && dice_.oneIn(2)) {
        actOnGraph();
      } else {
        actOnFunction();
      }
    }
    for (Compiled& compiled : functions_) run(compiled, someInput());
  }

 private:
  struct Compiled {
    Function function;
    Expectation expectation;
    int64_t number;
  };

  void actOnGraph() {
    switch (dice_.below(9)) {
      case 0:
        return compile();
      case 1:
      case 2:
        return setArray();
      case 3:
        return train();
      case 4:
        return freezeOrThaw();
      case 5:
      case 6:
        return refresh(someFunction());
      default:
        return output(someInput());
    }
  }

  void actOnFunction() {
    Compiled& compiled = someFunction();
    switch (dice_.below(12)) {
      case 0:
      case 1:
        log(message("clone f", compiled.number));
        return keep(compiled.function.clone(), compiled.expectation);
      case 2:
        return runAndFail(compiled);
      default:
        return run(compiled, someInput());
    }
  }

  void compile() {
    const Expectation expectation{direct_.snapshot, someOutputs()};
    CompileOptions options{.threads = dice_.oneOf({0, 0, 1, 2})};
    if (dice_.oneIn(3)) {
      for (const NDArray& array : inputs_[someInput()]) options.shapes.push_back(array.shape());
    }
    log("compile");
    keep(fast_->sd.compile(fast_->inputs, outputsOf(expectation), options), expectation);
  }

  void keep(Function function, Expectation expectation) {
    constexpr int64_t kMostFunctions = 3;
    if (std::ssize(functions_) == kMostFunctions) {
      functions_.erase(functions_.begin() + dice_.below(kMostFunctions));
    }
    log(message("as f", functionCount_));
    functions_.push_back({std::move(function), std::move(expectation), functionCount_++});
  }

  void refresh(Compiled& compiled) {
    log(message("refresh f", compiled.number));
    compiled.function.refresh();
    Expectation& expectation = compiled.expectation;
    if (expectation.snapshot != direct_.snapshot) {
      expectation = {direct_.snapshot, expectation.outputs};
    }
    run(compiled, someInput());
  }

  void run(Compiled& compiled, size_t input) {
    const bool ownsBuffers = dice_.oneIn(2);
    log(message("run f", compiled.number, " on ", describe(input),
                ownsBuffers ? " into buffers" : ""));
    INFO(history_);
    const Arrays arguments = copiesOf(inputs_[input]);
    Arrays results;
    if (ownsBuffers) {
      results = copiesOf(expected(compiled.expectation, input));
      std::ranges::for_each(results, spoil);
      compiled.function.run(arguments, results);
    } else {
      results = compiled.function.run(arguments);
    }
    check(results, compiled.expectation, input);
    REQUIRE(arguments == inputs_[input]);
    std::ranges::for_each(arguments, spoil);
  }

  /// Later runs show whether it left anything behind.
  void runAndFail(Compiled& compiled) {
    Arrays arguments = inputs_[someInput()];
    arguments.back() = NDArray::scalarOf(Network::kChoices);
    log(message("fail f", compiled.number));
    INFO(history_);
    REQUIRE_THROWS_AS(compiled.function.run(arguments), IndexError);
  }

  void output(size_t input) {
    log("output on " + describe(input));
    INFO(history_);
    const Vars wanted = outputsOf(direct_);
    const Values values = fast_->sd.output(fast_->feedsOf(inputs_[input]), wanted);
    Arrays results;
    for (const SDVariable& variable : wanted) results.push_back(values.at(variable));
    check(results, direct_, input);
  }

  void setArray() {
    Arrays weights = direct_.snapshot->weights;
    const int64_t rarity = dice_.oneOf<int64_t>({1, 3, std::ssize(weights)});
    log(message("setArray of one in ", rarity));
    for (size_t i = 0; i < weights.size(); ++i) {
      if (!dice_.oneIn(rarity)) continue;
      weights[i] = randomWeight(dice_, weights[i].shape(), weights[i].dataType());
      const NDArray given = weights[i].dup();
      fast_->weights[i].setArray(given);
      spoil(given);
    }
    adopt(std::move(weights));
  }

  void train() {
    if (fast_->weights[0].isConstant()) return freezeOrThaw();
    const size_t input = someInput();
    log("train on " + describe(input));
    INFO(history_);
    const auto step = [&](const Network& network) {
      network.sd.trainer("step", {Sgd(0.25)}).step(network.feedsOf(inputs_[input]));
      return weightsOf(network);
    };
    Arrays trained = step(*fast_);
    if (!plain_.hasFragileGradients) {
      giveTwin(direct_.snapshot);
      twinHolds_ = std::make_shared<Snapshot>(Snapshot{step(plain_)});
      requireClose(trained, twinHolds_->weights);
    }
    adopt(std::move(trained));
  }

  void freezeOrThaw() {
    const bool thaws = fast_->weights[0].isConstant();
    log(thaws ? "thaw" : "freeze");
    for (const Network* network : {&plain_, &*fast_}) {
      if (!thaws) network->sd.freeze(true);
      for (const SDVariable& weight : network->weights) {
        if (thaws && weight.dataType() == network->dtype) weight.convertToVariable();
      }
    }
    adopt(direct_.snapshot->weights);
  }

  void destroyGraph() {
    log("destroy the graph");
    fast_.reset();
    for (Compiled& compiled : functions_) run(compiled, newInput());
  }

  /// Notes that the graph has been edited, and now has these weights.
  void adopt(Arrays weights) {
    direct_ = {std::make_shared<Snapshot>(Snapshot{std::move(weights)}), direct_.outputs};
  }

  void giveTwin(const std::shared_ptr<Snapshot>& snapshot) {
    for (size_t i = 0; i < plain_.weights.size(); ++i) {
      const NDArray& wanted = snapshot->weights[i];
      if (!wanted.overlaps(twinHolds_->weights[i])) plain_.weights[i].setArray(wanted);
    }
    twinHolds_ = snapshot;
  }

  Arrays expected(const Expectation& expectation, size_t input) {
    Arrays& all = expectation.snapshot->outputsByInput[input];
    if (all.empty()) {
      giveTwin(expectation.snapshot);
      const Values values = plain_.sd.output(plain_.feedsOf(inputs_[input]), plain_.outputs);
      for (const SDVariable& variable : plain_.outputs) all.push_back(values.at(variable).dup());
    }
    Arrays chosen;
    for (const size_t i : expectation.outputs) chosen.push_back(all[i]);
    return chosen;
  }

  void requireClose(const Arrays& actual, const Arrays& wanted) const {
    REQUIRE(actual.size() == wanted.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      const Tolerance tolerance{256 * epsilonOf(plain_.dtype),
                                std::max(1.0, largestFiniteMagnitude(wanted[i]))};
      INFO("array " << i);
      REQUIRE(difference(actual[i], wanted[i], tolerance) == "");
    }
  }

  void check(const Arrays& results, Expectation& expectation, size_t input) {
    requireClose(results, expected(expectation, input));
    const Arrays& earlier =
        expectation.earlierResultsByInput.emplace(input, copiesOf(results)).first->second;
    REQUIRE(std::ranges::equal(results, earlier, haveSameBits));
    std::ranges::for_each(results, spoil);
  }

  static Arrays weightsOf(const Network& network) {
    Arrays arrays;
    for (const SDVariable& weight : network.weights) arrays.push_back(weight.getArr());
    return arrays;
  }

  Vars outputsOf(const Expectation& expectation) const {
    Vars variables;
    for (const size_t i : expectation.outputs) variables.push_back(fast_->outputs[i]);
    return variables;
  }

  std::vector<size_t> someOutputs() {
    std::vector<size_t> chosen;
    for (const int64_t i : dice_.permutation(std::ssize(plain_.outputs))) {
      if (i == 0 || !dice_.oneIn(3)) chosen.push_back(i);
    }
    return chosen;
  }

  Compiled& someFunction() { return functions_[dice_.below(std::ssize(functions_))]; }

  size_t newInput() {
    inputs_.push_back(plain_.randomInputs(dice_, rowCounts_[dice_.below(std::ssize(rowCounts_))]));
    return inputs_.size() - 1;
  }

  size_t someInput() {
    return dice_.oneIn(std::ssize(inputs_) + 1) ? newInput() : dice_.below(std::ssize(inputs_));
  }

  std::string describe(size_t input) const {
    return message("input ", input, inputs_[input][0].shape());
  }
  void log(const std::string& action) { history_ += action + "; "; }

  Dice dice_;
  Network plain_;
  std::optional<Network> fast_;
  std::shared_ptr<Snapshot> twinHolds_;
  Expectation direct_;  ///< Of `output`, and so with the graph's present weights.
  std::vector<Compiled> functions_;
  int64_t functionCount_ = 0;
  std::vector<int64_t> rowCounts_;
  std::vector<Arrays> inputs_;
  std::string history_;
};

void useNetworks(NetworkKind kind, uint64_t first, uint64_t count) {
  splitWorkThreeWays();
  for (uint64_t seed = first; seed < first + count; ++seed) {
    DYNAMIC_SECTION("kind " << static_cast<int>(kind) << ", seed " << seed) {
      RandomUser(kind, seed).act(kind == NetworkKind::Deep ? 16 : 32);
    }
  }
}

TEST_CASE("Functions with branches, loops and masks are right whatever is done between runs",
          "[actions]") {
  useNetworks(NetworkKind::Small, 0, 60);
}

TEST_CASE("Functions with large weights are right whatever is done between runs", "[actions]") {
  useNetworks(NetworkKind::Wide, 0, 16);
}

TEST_CASE("Functions with dozens of like layers are right whatever is done between runs",
          "[actions]") {
  useNetworks(NetworkKind::Deep, 0, 6);
}

// random_graphs_tests "[soak-actions]" --rng-seed 5000
TEST_CASE("The same holds for more networks, from Catch2's seed on", "[.soak][soak-actions]") {
  useNetworks(NetworkKind::Small, Catch::getSeed(), 300);
  useNetworks(NetworkKind::Wide, Catch::getSeed(), 60);
  useNetworks(NetworkKind::Deep, Catch::getSeed(), 30);
}

}  // namespace
}  // namespace tapeless::testing
