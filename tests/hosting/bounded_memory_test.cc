#include <fstream>
#include <optional>

#include <malloc.h>

#include "places.h"

namespace tapeless {
namespace {

double megabytesInUse() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / (1 << 20);
}

double megabytesResident() {
  double all = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> all >> resident;
  return resident * getpagesize() / (1 << 20);
}

bool memoryLevelsOff() {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {1, 2, -1, -1});
  const SDVariable y = sd.cnn().conv2d(x, sd.var(NDArray::ones({3, 3, 2, 2})), {});
  const auto runOn = [&](int64_t shape) {
    return y.eval({{x, NDArray::ones({1, 2, 3 + shape % 100, 3 + shape / 100})}});
  };
  const double start = megabytesInUse();
  for (int64_t shape = 0; shape < 5000; ++shape) runOn(shape);
  const bool isRight = runOn(0).toVector<float>() == std::vector<float>{18, 18};
  const double level = megabytesInUse();
  for (int repeat = 0; repeat < 100000; ++repeat) runOn(0);
  constexpr double kPlanCacheAndSome = 80;
  return isRight && level - start < kPlanCacheAndSome && megabytesInUse() - level < 0.01;
}

}  // namespace

TEST_CASE("R2: memory levels off over thousands of shapes, and repeats add nothing", "[heap]") {
  CHECK(holdsInEachPlace(memoryLevelsOff));
}

TEST_CASE("memory is flat over 1,500 slowly rising lengths", "[heap]") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1, 64});
  const SDVariable hidden = tanh(sd.mmul(x, sd.var(NDArray::ones({64, 512}))));
  const SDVariable y = sd.mmul(hidden, sd.var(NDArray::ones({512, 16})));
  Function function = sd.compile({x}, {y});
  const bool compiles = GENERATE(false, true);
  const double start = megabytesResident();
  std::vector<NDArray> kept;  // Small blocks between the large ones keep the heap from shrinking.
  for (int64_t length = 1; length <= 1500; ++length) {
    const NDArray in = NDArray::ones({2 * length, 64});
    const Feeds feeds = {{x, in}};
    const std::vector inputs = {in};
    const NDArray out = compiles ? function.run(inputs)[0] : y.eval(feeds);
    kept.push_back(out.get({0}).dup());
  }
  CHECK(kept.back() == NDArray::full({16}, 512.0F));
  CHECK(megabytesResident() - start < 100);
}

TEST_CASE("memory holds the weights twice for a function and its clones, and then once", "[heap]") {
  constexpr double kWeightMegabytes = 32;
  const double start = megabytesInUse();
  const auto copies = [&] { return (megabytesInUse() - start) / kWeightMegabytes; };
  std::vector<Function> functions;
  const auto runAll = [&](int64_t rows) {
    for (Function& function : functions) {
      CHECK(function.run({NDArray::ones({rows, 1024})})[0] == NDArray::ones({rows, 1024}));
    }
  };
  {
    const SameDiff sd;
    const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1, 1024});
    SDVariable y = x;
    for (int i = 0; i < 8; ++i) {
      y = sd.mmul(y, sd.var(NDArray::full({1024, 1024}, 0x1p-10F)), false, i % 2 == 0, false);
    }
    if (GENERATE(false, true)) sd.freeze(true);
    functions.push_back(sd.compile({x}, {y}));
    for (int i = 0; i < 3; ++i) functions.push_back(functions[0].clone());
    for (const int64_t rows : {1, 8}) runAll(rows);
    CHECK(copies() < 2.1);
  }
  CHECK(copies() < 1.1);
  runAll(5);
  CHECK(copies() < 1.1);
  CHECK(copies() > 0.9);
}

TEST_CASE("memory holds filters in PyTorch's layout once, when their graph has gone", "[heap]") {
  constexpr double kFilterMegabytes = 9;
  const bool runsEarly = GENERATE(false, true);
  const NDArray image = NDArray::ones({1, 512, 3, 3});
  const double start = megabytesInUse();
  std::optional<Function> function;
  {
    const SameDiff sd;
    const SDVariable x = sd.placeHolder(DataType::FLOAT, image.shape());
    const SDVariable w = sd.var(NDArray::ones({512, 512, 3, 3}));
    function = sd.compile({x}, {sd.cnn().conv2d(x, sd.permute(w, {2, 3, 1, 0}), {})});
    if (runsEarly) function->run({image});
  }
  CHECK(function->run({image})[0] == NDArray::full({1, 512, 1, 1}, 512.0F * 9));
  CHECK(megabytesInUse() - start < 1.2 * kFilterMegabytes);
}

TEST_CASE("memory is flat over a million training steps", "[heap]") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {2, 4});
  const SDVariable loss = sd.sum(square(tanh(sd.mmul(x, sd.var(NDArray::ones({4, 4}))))));
  const Trainer trainer = sd.trainer("adam", {.updater = Adam(), .losses = {loss}});
  const Feeds feeds = {{x, NDArray::ones({2, 4})}};
  trainer.step(feeds);
  const double level = megabytesInUse();
  for (int step = 0; step < 1000000; ++step) trainer.step(feeds);
  CHECK(megabytesInUse() - level < 0.01);
}

}  // namespace tapeless
