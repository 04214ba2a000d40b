// Trains a convolutional network on Fashion-MNIST, or on any images in MNIST's format.

#include <cstdio>
#include <filesystem>
#include <iostream>
#include <memory>
#include <string>

#include <CLI/CLI.hpp>
#include <tapeless/tapeless.h>

namespace {

namespace fs = std::filesystem;
using namespace tapeless;

constexpr int64_t kHidden = 128;
constexpr int64_t kClasses = 10;

NDArray readPlainOrGzip(const fs::path& path) {
  const fs::path compressed = path.string() + ".gz";
  return readIdx(fs::exists(compressed) && !fs::exists(path) ? compressed : path);
}

Feeds readExamples(const fs::path& folder, const std::string& prefix) {
  return {{"images", readPlainOrGzip(folder / (prefix + "-images-idx3-ubyte"))},
          {"labels",
           readPlainOrGzip(folder / (prefix + "-labels-idx1-ubyte")).castTo(DataType::INT64)}};
}

/// Convolution, pooling, batch normalisation and ReLU. It halves the height and the width.
SDVariable block(const SameDiff& sd, const std::string& name, const SDVariable& x,
                 int64_t filters) {
  const NameScope scope = sd.withNameScope(name);
  const SDVariable w =
      sd.var("w", WeightInit::Relu, DataType::FLOAT, {3, 3, x.getShape()[3], filters});
  const SDVariable convolved =
      sd.cnn().conv2d(x, w, {.paddingMode = PaddingMode::SAME, .dataFormat = DataFormat::NHWC});
  const SDVariable pooled = sd.cnn().maxPooling2d(
      convolved, {.kH = 2, .kW = 2, .sH = 2, .sW = 2, .dataFormat = DataFormat::NHWC});
  return sd.nn().relu(sd.nn().batchNormLayer(pooled, sd.var("gamma", NDArray::ones({filters})),
                                             sd.var("beta", NDArray::zeros({filters})), -1));
}

SameDiff buildModel(const Shape& images) {
  if (images.rank() != 3) {
    throw RankError("the images must be [examples, height, width], not ", images);
  }
  SameDiff sd;
  const SDVariable pixels = sd.placeHolder("images", DataType::UINT8, {-1, images[1], images[2]});
  const SDVariable labels = sd.placeHolder("labels", DataType::INT64, {-1});
  SDVariable x = sd.expandDims(sd.castTo(pixels, DataType::FLOAT) / 255, -1);
  x = block(sd, "second", block(sd, "first", x, 32), 64);
  x = sd.reshape(x, {-1, x.getShape().tail().size()});
  x = sd.nn().relu(Dense(sd, "hidden", x.getShape()[1], kHidden)(x));
  const SDVariable logits = Dense(sd, "output", kHidden, kClasses)(x).rename("logits");
  sd.mean("loss", sd.loss().sparseSoftmaxCrossEntropy(logits, labels)).markAsLoss();
  return sd;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Trains a convolutional network on Fashion-MNIST.");
  fs::path folder;
  fs::path logs;
  int epochs = 3;
  bool bfloat16 = false;
  app.add_option("--data", folder, "The folder of the four IDX files, plain or gzip")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("--epochs", epochs, "Passes over the training images")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  app.add_flag("--bfloat16", bfloat16, "Multiply in bfloat16, if the CPU is faster for it");
  app.add_option("--logs", logs, "A folder for TensorBoard's event files");
  CLI11_PARSE(app, argc, argv);

  try {
    const Feeds examples = readExamples(folder, "train");
    ArrayDataSet train(examples, {.batch = 128});
    ArrayDataSet test(readExamples(folder, "t10k"), {.batch = 250, .shuffle = false});
    const SameDiff sd = buildModel(examples.at("images").shape());
    if (bfloat16 && sd.setPrecision(Precision::BFLOAT16) != Precision::BFLOAT16) {
      std::cerr << "this CPU has no bfloat16 instructions, so it multiplies in float32\n";
    }
    if (!logs.empty()) sd.addListeners({std::make_shared<TensorBoardListener>(logs)});

    const int64_t steps = epochs * train.batchCount().value();
    sd.setTrainingConfig(
        {.updater = Adam(RampSchedule(CosineSchedule(ScheduleType::ITERATION, 2e-3, steps), 100)),
         .weightDecay = 0.05});
    sd.fit(train, epochs);

    Evaluation evaluation;
    sd.evaluate(test, {{"labels", "logits", evaluation}});
    std::printf("%s\ntest accuracy: %.3f\n", evaluation.stats().c_str(), evaluation.accuracy());
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
