#include "tests/random_graphs/threads.h"

#include <atomic>
#include <optional>
#include <thread>

#include <pthread.h>

#include "places.h"

namespace tapeless {
namespace {

/// Whether `isRight(k)` holds `runs` times on each of the threads k = 1 to 8, all at once.
bool holdsOnEightThreads(int runs, const std::function<bool(int)>& isRight) {
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  for (int k = 1; k <= 8; ++k) {
    threads.emplace_back([&, k] {
      for (int run = 0; run < runs; ++run) wrong += isRight(k) ? 0 : 1;
    });
  }
  threads.clear();
  return wrong == 0;
}

bool manyThreadsMultiply() {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 64});
  const SDVariable y = sd.mmul(x, sd.var(WeightInit::Identity, DataType::FLOAT, {64, 64})) * 2;
  return holdsOnEightThreads(1000, [&](int k) {
    const NDArray input = NDArray::full({k, 64}, static_cast<float>(k));
    return y.eval({{x, input}}) == input * 2;
  });
}

/// Sums of whole numbers, through oneDNN and a loop.
struct Convolving {
  Convolving() {
    const auto convolve = [&](const Vars& item) {
      return sd.sum(
          sd.cnn().conv2d(item[0], w, {.sH = 2, .sW = 2, .dataFormat = DataFormat::NHWC}));
    };
    sd.sum("y", sd.vmap({x}, convolve)[0]).markAsLoss();
  }

  bool isRight(int k) const {
    const Feeds feeds = {{x, NDArray::full({2, 4, 16, 16, 8}, static_cast<float>(k))}};
    const GradientsAndOutputs results = sd.calculateGradientsAndOutputs(feeds, {"y"}, {w});
    return results.outputs.at("y").item() == k * 2 * 4 * 64 * 32 * 16 &&
           results.gradients.at(w) ==
               NDArray::full(w.getShape(), static_cast<float>(k * 2 * 4 * 64));
  }

  SameDiff sd;
  SDVariable x = sd.placeHolder(DataType::FLOAT, {2, 4, 16, 16, 8});
  SDVariable w = sd.var(NDArray::ones({2, 2, 8, 16}));
};

bool deepChainWorks() {
  const SameDiff sd;
  SDVariable y = sd.var("x", NDArray::scalarOf(0.0F));
  for (int i = 0; i < 200000; ++i) y += 1;
  y.rename("y").markAsLoss();
  const GradientsAndOutputs results = reloaded(sd).calculateGradientsAndOutputs({}, {"y"}, {"x"});
  return results.outputs.at("y").item() == 200000 && results.gradients.at("x").item() == 1;
}

bool deepChainWorksOnSmallStack() {
  const auto work = [](void* works) -> void* {
    *static_cast<bool*>(works) = deepChainWorks();
    return nullptr;
  };
  pthread_attr_t smallStack;
  pthread_attr_init(&smallStack);
  pthread_attr_setstacksize(&smallStack, size_t{512} * 1024);
  pthread_t thread{};
  bool works = false;
  if (pthread_create(&thread, &smallStack, work, &works) == 0) pthread_join(thread, nullptr);
  pthread_attr_destroy(&smallStack);
  return works;
}

}  // namespace

TEST_CASE("R1: many threads run one graph at once, each with a shape of its own") {
  CHECK(holdsInEachPlace(manyThreadsMultiply));
}

TEST_CASE("a graph that has run on workers runs wherever it is called from") {
  const Convolving model;
  REQUIRE(model.isRight(1));
  CHECK(holdsInEachPlace([&] { return model.isRight(2); }));
}

TEST_CASE("R3: nothing recurses over the depth of a graph") {
  CHECK(holdsInEachPlace(deepChainWorksOnSmallStack));
}

TEST_CASE("threads share one plan of convolutions", "[races]") {
  const Convolving model;
  CHECK(holdsOnEightThreads(30, [&](int k) { return model.isRight(k); }));
}

TEST_CASE("threads make plans of their own in one graph", "[races]") {
  CHECK(manyThreadsMultiply());
}

TEST_CASE("threads draw numbers, find shapes in a loop, fail and save, all in one graph",
          "[races]") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::INT32, {2, 8});
  const SDVariable bound = sd.constant(8);
  const auto countBelow = [&](const Vars& row) {
    return sd.size(sd.where(row[0], row[0] < bound));
  };
  const SDVariable counts = sd.vmap({x}, countBelow)[0];
  const SDVariable draw = sd.random().uniform(1, 2, DataType::DOUBLE, {});
  const SDVariable quotient = 8 / (x - 8);
  CHECK(holdsOnEightThreads(20, [&](int k) {
    const Feeds feeds = {{x, NDArray::full({2, 8}, k)}};
    const Values values = sd.output(feeds, {counts, draw});
    const bool fails = missingError<ValueError>([&] { quotient.eval(feeds); }, {"zero"}).empty();
    return values.at(counts) == NDArray::full({2}, int64_t{k < 8 ? 8 : 0}) &&
           values.at(draw).item() >= 1 && fails == (k == 8) && reloaded(sd).hasVariable("x");
  }));
}

TEST_CASE("clones of a function split their work over the same workers", "[races]") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {1024, 256});
  const SDVariable product = sd.mmul(x + 1, sd.var(NDArray::ones({256, 8})));
  const Function function = sd.compile({x}, {product, sd.sum(x * 2, {0})});
  std::vector<Function> clones;
  for (int k = 0; k < 8; ++k) clones.push_back(function.clone());
  CHECK(holdsOnEightThreads(3, [&](int k) {
    testing::splitWorkThreeWays();
    const auto value = static_cast<float>(k);
    const auto results = clones[k - 1].run({NDArray::full({1024, 256}, value)});
    return results[0] == NDArray::full({1024, 8}, (value + 1) * 256) &&
           results[1] == NDArray::full({256}, value * 2048);
  }));
}

TEST_CASE("clones meet new shapes of a deep model while its graph is destroyed", "[races]") {
  std::optional<SameDiff> sd(std::in_place);
  std::vector<Function> clones;
  {
    const SDVariable x = sd->placeHolder(DataType::FLOAT, {-1, 32});
    SDVariable y = x;
    for (int block = 0; block < 16; ++block) {
      SDVariable h = sd->mmul(y, sd->var(WeightInit::Identity, DataType::FLOAT, {32, 32}));
      for (int i = 0; i < 16; ++i) h = h + 1;
      y = h - y;
    }
    clones.push_back(sd->compile({x}, {y + x}));
  }
  for (int k = 1; k < 8; ++k) clones.push_back(clones[0].clone());
  std::atomic<int> calls = 0;
  CHECK(holdsOnEightThreads(6, [&](int k) {
    const int call = calls++;
    if (call == 4) sd.reset();
    const NDArray input = NDArray::full({1 + call % 7, 32}, static_cast<float>(k));
    return clones[k - 1].run({input})[0] == input + 16;
  }));
}

TEST_CASE("a training step splits its convolutions, sums and updates over workers", "[races]") {
  testing::splitWorkThreeWays();
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {8, 32, 32, 16});
  const SDVariable filters = sd.var(NDArray::ones({2, 2, 16, 128}));
  const SDVariable bias = sd.var(NDArray::zeros({8, 16, 16, 128}));
  const SDVariable y =
      sd.cnn().conv2d(x, filters, {.sH = 2, .sW = 2, .dataFormat = DataFormat::NHWC}) + bias;
  const Trainer trainer = sd.trainer("sgd", {.updater = Sgd(1), .losses = {sd.sum(y)}});
  for (int step = 0; step < 3; ++step) trainer.step({{x, NDArray::ones({8, 32, 32, 16})}});
  CHECK((filters.getArr() == NDArray::full({2, 2, 16, 128}, 1.0F - 3 * 8 * 16 * 16)));
  CHECK((bias.getArr() == NDArray::full({8, 16, 16, 128}, -3.0F)));
}

TEST_CASE("clones of a function run while its graph trains, and keep their weights", "[races]") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {3, 8});
  const SDVariable y = sd.mmul(x, sd.var(NDArray::ones({8, 8})));
  const Function function = sd.compile({x}, {y});
  std::vector<Function> clones;
  for (int k = 0; k < 8; ++k) clones.push_back(function.clone());
  const Trainer trainer = sd.trainer("sgd", {.updater = Sgd(0.1), .losses = {y}});
  const NDArray ones = NDArray::ones({3, 8});
  CHECK(holdsOnEightThreads(200, [&](int k) {
    if (k == 8) return trainer.step({{x, ones}}).applied;
    return clones[k].run({ones})[0] == ones * 8;
  }));
}

}  // namespace tapeless
