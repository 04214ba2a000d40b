// Prints what changing shapes and growing state cost. With the stem of an ONNX model and its
// inputs, as for `tapeless_bench --onnx`, it compares `output` with `compile` on that instead.

#include <algorithm>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include <tapeless/tapeless.h>

#include "measuring.h"

namespace {

using namespace tapeless;
using Work = std::function<void()>;

/// Runs the two in turn, so that the machine's drift hits both, and prints their median times.
void compare(const std::string& what, const Work& usual, const Work& changed) {
  constexpr int kRounds = 41;
  std::vector<double> before(kRounds);
  std::vector<double> after(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    before[round] = bench::secondsOf(usual);
    after[round] = bench::secondsOf(changed);
  }
  std::ranges::sort(before);
  std::ranges::sort(after);
  std::printf("| %s | %.2f | %.2f | %.2f |\n", what.c_str(), after[kRounds / 2] * 1e3,
              before[kRounds / 2] * 1e3, after[kRounds / 2] / before[kRounds / 2]);
}

/// A transformer's decoder on [1, length, width], with weights in PyTorch's layout.
class Decoder {
 public:
  Decoder(int layers, int64_t width, bool hasCache) : width_(width), hasCache_(hasCache) {
    x_ = y_ = sd_.placeHolder(DataType::FLOAT, {1, -1, width});
    for (int layer = 0; layer < layers; ++layer) {
      y_ = y_ + attend(normalize(y_));
      const SDVariable h = normalize(y_);
      y_ = y_ + project(sd_.nn().swish(project(h, 3 * width)) * project(h, 3 * width), width);
    }
  }

  /// Its caches, if it has any, start with so many rows.
  Function compile(int64_t cached = 0) const {
    Function function = sd_.compile({x_}, {y_}, {.state = caches_});
    for (const StateLink& cache : caches_) {
      function.setState(cache.past, NDArray::zeros({1, width_ / kHeadSize, cached, kHeadSize}));
    }
    return function;
  }

  NDArray tokens(int64_t length) const { return NDArray::ones({1, length, width_}); }

 private:
  static constexpr int64_t kHeadSize = 64;

  SDVariable normalize(const SDVariable& h) const {
    return sd_.nn().rmsNorm(h, sd_.var(NDArray::ones({width_})));
  }

  SDVariable project(const SDVariable& h, int64_t width) const {
    const SDVariable w = sd_.var(WeightInit::Xavier, DataType::FLOAT, {width, h.getShape()[2]});
    return sd_.mmul(h, sd_.transpose(w));
  }

  SDVariable heads(const SDVariable& h) const {
    return sd_.permute(sd_.reshape(project(h, width_), {1, -1, width_ / kHeadSize, kHeadSize}),
                       {0, 2, 1, 3});
  }

  SDVariable cached(const SDVariable& rows) {
    if (!hasCache_) return rows;
    const SDVariable past =
        sd_.placeHolder(DataType::FLOAT, {1, width_ / kHeadSize, -1, kHeadSize});
    const SDVariable present = sd_.concat(2, {past, rows});
    caches_.push_back({past, present});
    return present;
  }

  SDVariable attend(const SDVariable& h) {
    const SDVariable keys = cached(heads(h));
    const SDVariable values = cached(heads(h));
    const SDVariable mixed =
        sd_.nn().dotProductAttention(heads(h), keys, values, {.causal = !hasCache_});
    return project(sd_.reshape(sd_.permute(mixed, {0, 2, 1, 3}), {1, -1, width_}), width_);
  }

  SameDiff sd_;
  int64_t width_;
  bool hasCache_;
  SDVariable x_;
  SDVariable y_;
  std::vector<StateLink> caches_;
};

void alternateLengths() {
  const Decoder model(6, 384, false);
  Function one = model.compile();
  Function other = one.clone();
  Function both = one.clone();
  const auto run = [&](Function& first, Function& second) {
    first.run({model.tokens(8)});
    second.run({model.tokens(9)});
  };
  compare(
      "two lengths in turn, against a function for each", [&] { run(one, other); },
      [&] { run(both, both); });
}

void meetNewLengths(int64_t width) {
  const Decoder model(30, width, false);
  Function function = model.compile();
  int64_t length = 0;
  const auto run = [&] { function.run({model.tokens(length)}); };
  ++length;
  run();
  compare(message("30 layers of width ", width, " at a new length, against the last one"), run,
          [&] {
            ++length;
            run();
          });
}

void generate() {
  const Decoder plain(30, 576, false);
  Function alone = plain.compile();
  const Decoder model(30, 576, true);
  Function step = model.compile(16);
  compare(
      "a token with a growing cache, against one with none", [&] { alone.run({plain.tokens(1)}); },
      [&] { step.run({model.tokens(1)}); });
}

void appendRows() {
  const SameDiff sd;
  const SDVariable row = sd.placeHolder(DataType::FLOAT, {8, 1, 64});
  const SDVariable past = sd.placeHolder(DataType::FLOAT, {8, -1, 64});
  Function few = sd.compile({row}, {sd.sum(row)}, {.state = {{past, sd.concat(1, {past, row})}}});
  Function many = few.clone();
  few.setState(past, NDArray::zeros({8, 10, 64}));
  many.setState(past, NDArray::zeros({8, 50000, 64}));
  const auto append = [in = NDArray::ones({8, 1, 64})](Function& function) {
    for (int i = 0; i < 10; ++i) function.run({in});
  };
  compare(
      "ten appends to 50,000 rows, against those to a few", [&] { append(few); },
      [&] { append(many); });
}

void runImported(const std::string& stem) {
  const SameDiff sd = SameDiff::importOnnx(stem + ".onnx");
  const NamedArrays arrays = loadArrays(stem + ".npz");
  std::vector<NDArray> inputs;
  Feeds feeds;
  for (const std::string& name : sd.inputs()) feeds.set(name, inputs.emplace_back(arrays.at(name)));
  Function function = sd.compile(sd.inputs(), sd.outputs());
  compare(
      "`output` against `compile`", [&] { function.run(inputs); },
      [&] { sd.output(feeds, sd.outputs()); });
}

}  // namespace

int main(int argc, char** argv) {
  std::puts("| case | ms | ms of the other | ratio |\n|---|--:|--:|--:|");
  if (argc == 2) {
    runImported(argv[1]);
    return 0;
  }
  alternateLengths();
  for (const int64_t width : {128, 576}) meetNewLengths(width);
  generate();
  appendRows();
}
