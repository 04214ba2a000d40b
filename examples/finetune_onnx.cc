// Imports a pretrained ONNX model, gives it a new head, trains that and its last block, and exports
// the result. The model may classify images, as a ResNet does, or encode tokens, as BERT does.
// Either kind learns the UCI digits here; to the second, each pixel is a word.
// With --lora, an encoder stays as it is, and adapters inside it are trained instead.

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <vector>

#include <CLI/CLI.hpp>
#include <tapeless/tapeless.h>

#include "finetune_onnx/adapters.h"

namespace {

namespace fs = std::filesystem;
using namespace tapeless;

constexpr int64_t kClasses = 10;
constexpr int64_t kDigitSize = 8;
constexpr int kDarkest = 16;

/// Digits [n, 8, 8], enlarged to the images [n, channels, height, width] that `input` takes.
SDVariable asImages(const SDVariable& digits, const Shape& input) {
  const SDBase sd = digits.sd();
  SDVariable images = sd.expandDims(2 * digits.castTo(DataType::FLOAT) / kDarkest - 1, 1);
  for (const int64_t axis : {1, 2, 3}) {
    const int64_t size = input[axis] == Shape::kUnknown ? 64 : input[axis];
    const SDVariable places = sd.range(0, size, 1, DataType::INT64);
    images = sd.gather(images, places * images.getShape()[axis] / size, axis);
  }
  return images;
}

/// Each pixel's token tells its place and whether it is dark.
SDVariable asTokens(const SDVariable& digits, const std::string& input) {
  const SDBase sd = digits.sd();
  const SDVariable pixels = sd.reshape(digits, {-1, kDigitSize * kDigitSize});
  if (input.find("mask") != std::string::npos) return sd.onesLike(pixels);
  if (input.find("type") != std::string::npos) return sd.zerosLike(pixels);
  constexpr int64_t kFirstWord = 2000;
  const SDVariable places = sd.range(0, kDigitSize * kDigitSize, 1, DataType::INT64);
  return kFirstWord + 2 * places + (pixels > kDarkest / 2).castTo(DataType::INT64);
}

/// The digits from `first` up to `end`, with their labels.
Feeds digitsFor(const Vars& inputs, int64_t first, int64_t end) {
  const auto read = [&](const char* file) {
    return readIdx(fs::path(EXAMPLE_DATA_DIR) / file)
        .slice({indices::slice(first, end)})
        .castTo(DataType::INT64);
  };
  const SameDiff scratch;
  const SDVariable digits = scratch.constant(read("digits-images-idx3-ubyte.gz"));
  Feeds feeds = {{"labels", read("digits-labels-idx1-ubyte.gz")}};
  for (const SDVariable& input : inputs) {
    const SDVariable data = isFloating(input.dataType()) ? asImages(digits, input.getShape())
                                                         : asTokens(digits, input.name());
    feeds.set(input.name(), data.castTo(input.dataType()).eval());
  }
  return feeds;
}

/// [batch, features]: the mean of an encoder's tokens, or what a classifier's last layer reads.
SDVariable featuresOf(const SameDiff& sd) {
  const SDVariable output = sd.getVariable(sd.outputs().at(0));
  if (output.getShape().rank() == 3) return sd.mean("features", output, 1);
  const Vars results = sd.ops();
  const auto found = std::find_if(results.rbegin(), results.rend(), [&](const SDVariable& x) {
    return x.getShape().isMatrix() && x.getShape()[1] != output.getShape()[1];
  });
  if (found == results.rend()) {
    throw ValueError("the model has no features. Name them with --features");
  }
  return *found;
}

struct Settings {
  fs::path model;
  fs::path output;
  std::string features;
  int64_t tensors = 0;
  int64_t examples = 640;
  int64_t epochs = 3;
  bool lora = false;
};

void trainLastBlock(const SameDiff& sd, Vars block, const Vars& head, DataSetIterator& data,
                    const Settings& settings) {
  // A layer of BERT has 16 tensors, and a block of a ResNet-18 has 4.
  const int64_t usual = isFloating(sd.placeHolders().at(0).dataType()) ? 4 : 16;
  const int64_t count =
      std::min(settings.tensors > 0 ? settings.tensors : usual, std::ssize(block));
  block.erase(block.begin(), block.end() - count);
  block.insert(block.end(), head.begin(), head.end());
  sd.setTrainingConfig({.updater = Adam(3e-4), .variables = block});
  sd.fit(data, settings.epochs);

  const fs::path file = settings.output.empty() ? "finetuned.onnx" : settings.output;
  const fs::path graph = fs::path(file).replace_extension(".tlg");
  sd.exportOnnx(file);
  sd.save(graph);
  std::cout << "wrote " << file.string() << ", and " << graph.string() << " to train on\n";
}

void trainAdapters(const SameDiff& sd, const Vars& head, DataSetIterator& data,
                   const Settings& settings) {
  Vars trained = addAdapters(sd, 8);
  sd.setTrainingConfig({.updater = Adam(2e-3),
                        .variables = trained,
                        .groups = {{.variables = head, .rateScale = 3}},
                        .accumulate = 2});
  sd.fit(data, settings.epochs);

  const fs::path file = settings.output.empty() ? "adapters.safetensors" : settings.output;
  trained.insert(trained.end(), head.begin(), head.end());
  sd.saveWeights(file, trained);
  std::cout << "wrote the adapters and the head to " << file.string() << '\n';
}

void finetune(const Settings& settings) {
  const SameDiff sd = SameDiff::importOnnx(settings.model);
  const Vars inputs = sd.placeHolders();
  const SDVariable features =
      settings.features.empty() ? featuresOf(sd) : sd.getVariable(settings.features);

  const Vars pretrained = sd.trainableVariables({features});

  const SDVariable labels = sd.placeHolder("labels", DataType::INT64, {-1});
  const int64_t width = features.eval(digitsFor(inputs, 0, 1)).size();
  const SDVariable w = sd.var("new_head/w", DataType::FLOAT, {width, kClasses});
  const SDVariable b = sd.var("new_head/b", DataType::FLOAT, {kClasses});
  const SDVariable scores = sd.nn().linear("digit_scores", features, w, b);
  sd.mean(sd.loss().sparseSoftmaxCrossEntropy(scores, labels)).markAsLoss();
  const SDVariable accuracy = sd.mean(sd.eq(sd.argmax(scores, 1), labels).castTo(DataType::FLOAT));

  constexpr int64_t kHeldOut = 200;
  const Feeds test = digitsFor(inputs, 0, kHeldOut);
  ArrayDataSet data(digitsFor(inputs, kHeldOut, kHeldOut + settings.examples), {.batch = 16});

  // A head that knows nothing would send noise into the block, so it starts alone.
  sd.setTrainingConfig({.updater = Adam(3e-2), .variables = {w, b}});
  sd.fit(data, 1);
  std::printf("the head alone: test accuracy %.3f\n", accuracy.eval(test).item());
  sd.setOutputs({scores});
  if (settings.lora) {
    trainAdapters(sd, {w, b}, data, settings);
  } else {
    trainLastBlock(sd, pretrained, {w, b}, data, settings);
  }
  std::printf("with %s: test accuracy %.3f\n", settings.lora ? "adapters" : "the last block",
              accuracy.eval(test).item());
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Gives a pretrained ONNX model a new head, fine-tunes it and exports it.");
  Settings settings;
  app.option_defaults()->always_capture_default();
  app.add_option("--model", settings.model,
                 "An image classifier or a text encoder, of any batch size")
      ->required();
  app.add_option("--output", settings.output, "By default finetuned.onnx, or adapters.safetensors");
  app.add_flag("--lora", settings.lora, "Train adapters inside an encoder, not its last block");
  app.add_option("--features", settings.features,
                 "The value [batch, features] that the head reads");
  app.add_option("--tensors", settings.tensors,
                 "How many of the last weights to train; 0 for a block");
  app.add_option("--examples", settings.examples, "How many digits to learn from")
      ->check(CLI::PositiveNumber);
  app.add_option("--epochs", settings.epochs, "Passes over them");
  CLI11_PARSE(app, argc, argv);

  try {
    finetune(settings);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
