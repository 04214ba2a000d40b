// Prints what ten times the graph costs, for the kinds of graph where that could be far more.

#include <algorithm>
#include <cstdio>
#include <functional>
#include <sstream>
#include <vector>

#include <tapeless/tapeless.h>

#include "measuring.h"

namespace {

using namespace tapeless;

/// Each case builds its graph, of `size` parts, and gives the seconds of what it is about.
struct Cases {
  Cases() { sd.setThreads(1); }

  static double secondsOfRun(const std::function<void()>& run) {
    run();
    return bench::secondsEach(run, 0.05);
  }

  SDVariable layer(const SDVariable& h) const {
    return tanh(sd.mmul(h, sd.var(WeightInit::Xavier, DataType::FLOAT, {4, 4})));
  }

  Trainer trainerOf(const SDVariable& y) const { return sd.trainer("t", {.losses = {sd.mean(y)}}); }

  double masks(int size) const {
    SDVariable y = x;
    for (int i = 0; i < size; ++i) y = layer(y) + 0.01 * sd.sum(sd.where(y, y > -9));
    return secondsOfRun([&, trainer = trainerOf(y)] { trainer.step(feeds); });
  }

  double importedBranches(int size) const {
    SDVariable y = x;
    for (int i = 0; i < size; ++i) {
      y = sd.ifCond(sd.mean(y) > 0, [&] { return layer(y); }, [&] { return -y; });
    }
    std::stringstream file;
    sd.exportOnnx(file, {y.rename("y")});
    const SameDiff imported = SameDiff::importOnnx(file);
    return secondsOfRun([&] { imported.outputSingle(feeds, "y"); });
  }

  double placeholders(int size) const {
    Vars columns;
    Feeds all;
    for (int i = 0; i < size; ++i) {
      all.set(columns.emplace_back(sd.placeHolder(DataType::FLOAT, {3, 4})), input);
    }
    return secondsOfRun([&, y = sd.concat(1, columns)] { y.eval(all); });
  }

  double recomputedBlocks(int size) const {
    SDVariable y = x;
    for (int i = 0; i < size; ++i) {
      y = sd.recompute({y}, [&](const Vars& in) { return layer(in[0]); })[0];
    }
    return bench::secondsOf([&] { trainerOf(y).step(feeds); });
  }

  SDVariable elseIfsFrom(int count) const {
    if (count == 0) return x;
    return sd.ifCond(
        sd.sum(x) > count, [&] { return layer(x); }, [&] { return elseIfsFrom(count - 1); });
  }
  double elseIfs(int size) const {
    return bench::secondsOf([&] { elseIfsFrom(size); });
  }

  double outputs(int size) const {
    Vars ys;
    for (int i = 0; i < size; ++i) ys.push_back(x + i);
    Function function = sd.compile({x}, ys);
    const std::vector<NDArray> results = function.run({input});
    return secondsOfRun([&] { function.run({input}, results); });
  }

  SameDiff sd;
  SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 4});
  NDArray input = NDArray::full({3, 4}, 0.5F);
  Feeds feeds = {{"x", input}};
};

void measure(const char* what, double (Cases::*run)(int) const, int size) {
  const auto best = [&](int parts) {
    return std::min({(Cases().*run)(parts), (Cases().*run)(parts), (Cases().*run)(parts)});
  };
  const double small = best(size);
  const double large = best(10 * size);
  std::printf("| %s | %d | %.2f | %.0f |\n", what, size, small * 1e3, large / small);
}

}  // namespace

int main() {
  std::puts("| case | parts | ms | time for ten times the parts |\n|---|--:|--:|--:|");
  measure("sizes that depend on data, each training step", &Cases::masks, 20);
  measure("`ifCond`s, exported and imported, each run", &Cases::importedBranches, 30);
  measure("placeholders, each run", &Cases::placeholders, 200);
  measure("`recompute` blocks, the first training step", &Cases::recomputedBlocks, 200);
  measure("building a chain of else-ifs", &Cases::elseIfs, 20);
  measure("a `Function`'s outputs, each run", &Cases::outputs, 500);
}
