// Prints how costs grow: those of a loop's gradients, of planning and of a new batch size.

#include <cstdio>
#include <cstdlib>
#include <functional>

#include <sys/wait.h>
#include <tapeless/tapeless.h>
#include <unistd.h>

#include "measuring.h"
#include "workloads.h"

namespace {

using namespace tapeless;

/// Memory that an earlier case has freed would hide part of a later one's peak.
void inNewProcess(const std::function<void()>& work) {
  std::fflush(stdout);
  if (fork() == 0) {
    work();
    std::fflush(stdout);
    _exit(0);
  }
  wait(nullptr);
}

/// A while loop on 16 numbers. With `rows`, each step also gathers a row from a table of so many.
SDVariable derivative(int order, int64_t steps, int64_t rows) {
  const SameDiff sd;
  const SDVariable w =
      sd.var(WeightInit::Uniform, DataType::DOUBLE, {std::max<int64_t>(rows, 1), 16});
  SDVariable y = sd.whileLoop(
      {sd.constant(int64_t{0}), sd.one(DataType::DOUBLE, {16})},
      [&](const Vars& v) { return v[0] < steps; },
      [&](const Vars& v) {
        const SDVariable row =
            rows > 0 ? sd.gather(w, sd.math().floorMod(v[0], rows), 0) : sd.squeeze(w, 0);
        return Vars{v[0] + 1, v[1] + 1e-4 * sin(v[1] * row)};
      })[1];
  for (int i = 0; i < order; ++i) y = sd.gradients(y * y, {w})[0];
  return y;
}

void measureLoop(int order, int steps, int rows) {
  inNewProcess([=] {
    derivative(order, 2, rows > 0 ? 2 : 0).eval();  // Loads the code.
    const bench::MemoryWatch memory;
    const SDVariable y = derivative(order, steps, rows);
    y.eval();
    const double seconds = bench::secondsOf([&] { y.eval(); });
    std::printf("| %d | %d | %d | %.1f | %.0f |\n", order, steps, rows, seconds * 1e3,
                memory.peakMegabytes());
  });
}

/// Builds, differentiates, plans and runs one step of a deep and narrow network.
void trainOnce(int layers) {
  const SameDiff sd;
  SDVariable h = sd.constant(NDArray::ones({4, 8}));
  for (int i = 0; i < layers; ++i) {
    h = h + tanh(sd.mmul(h, sd.var(WeightInit::Xavier, DataType::FLOAT, {8, 8}) / layers));
  }
  sd.trainer("adam", {.updater = Adam(), .losses = {sd.mean(h)}}).step({});
}

/// What the first step at a new batch size takes, beyond a step.
double secondsToRebind(bool convolves) {
  const SameDiff sd;
  const auto weights = [&](const Shape& shape) {
    return sd.var(WeightInit::Xavier, DataType::FLOAT, shape);
  };
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1, 1, 28, 28});
  SDVariable h = x;
  if (convolves) {
    const Conv2DConfig halving{.sH = 2, .sW = 2, .paddingMode = PaddingMode::SAME};
    h = sd.nn().relu(sd.cnn().conv2d(h, weights({3, 3, 1, 16}), halving));
    h = sd.nn().relu(sd.cnn().conv2d(h, weights({3, 3, 16, 16}), halving));
  }
  h = sd.mmul(sd.nn().relu(sd.mmul(sd.reshape(h, {-1, 784}), weights({784, 128}))),
              weights({128, 10}));
  const Trainer trainer = sd.trainer("adam", {.updater = Adam(), .losses = {sd.mean(square(h))}});
  constexpr int kSizes = 10;
  double extra = 0;
  for (int size = kSizes; size >= 0; --size) {
    const Feeds feeds = {{x, NDArray::ones({32 + size, 1, 28, 28})}};
    const auto step = [&] { trainer.step(feeds); };
    const double first = bench::secondsOf(step);
    if (size < kSizes) extra += first - bench::secondsOf(step);
  }
  return extra / kSizes;
}

}  // namespace

int main() {
  std::puts("| order | steps | table rows | ms | peak MB |\n|--:|--:|--:|--:|--:|");
  for (const int order : {1, 2}) {
    for (const int steps : {10000, 100000}) measureLoop(order, steps, 0);
    for (const int rows : {10000, 100000}) measureLoop(order, 100000, rows);
  }
  std::puts("\n| layers | ms to build, differentiate and plan |\n|--:|--:|");
  trainOnce(1);
  for (const int layers : {100, 1000, 10000}) {
    std::printf("| %d | %.0f |\n", layers, bench::secondsOf([=] { trainOnce(layers); }) * 1e3);
  }
  std::printf("\nA new batch size takes %.1f ms for a dense network, ",
              secondsToRebind(false) * 1e3);
  std::printf("and %.1f ms with two convolutions.\n", secondsToRebind(true) * 1e3);
}
