// Times the training of the example's adapters inside MiniLM, as peer_lora.py does in PyTorch.

#include <cmath>
#include <iostream>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <tapeless/tapeless.h>

#include "examples/finetune_onnx/adapters.h"
#include "measuring.h"

namespace {

using namespace tapeless;

/// `arrays` has the first values of all that is trained.
Trainer trainerOf(const SameDiff& sd, const NamedArrays& arrays) {
  const SDVariable features = sd.mean(sd.getVariable(sd.outputs().at(0)), 1);
  const Dense head(sd, "head", arrays.at("head/w").shape()[0], arrays.at("head/w").shape()[1]);
  const SDVariable labels = sd.placeHolder("labels", DataType::INT64, {-1});
  sd.mean(sd.loss().sparseSoftmaxCrossEntropy(head(features), labels)).markAsLoss();
  const Vars adapters = addAdapters(sd, 8);
  sd.setWeights(arrays, {.partial = true});
  return sd.trainer("lora", {.updater = Adam(2e-3),
                             .variables = adapters,
                             .groups = {{.variables = {head.w, head.b}, .rateScale = 3}},
                             .accumulate = 2});
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Times tapeless on steps of LoRA.");
  std::string model;
  std::string arrayFile;
  std::string name;
  app.add_option("MODEL", model, "MiniLM's .onnx file")->required();
  app.add_option("ARRAYS", arrayFile, "The batches and the first adapters")->required();
  app.add_option("NAME", name, "What to call the workload")->required();
  CLI11_PARSE(app, argc, argv);

  const NamedArrays arrays = loadArrays(arrayFile);
  const bench::MemoryWatch memory;
  const Trainer trainer = trainerOf(SameDiff::importOnnx(model), arrays);
  std::vector<double> losses;
  const auto stepUntil = [&](int64_t end) {
    for (int64_t i = std::ssize(losses); i < end; ++i) {
      const NDArray ids = arrays.at("ids").get({i});
      losses.push_back(trainer
                           .step({{"input_ids", ids},
                                  {"attention_mask", NDArray::ones(ids.shape(), DataType::INT64)},
                                  {"token_type_ids", NDArray::zeros(ids.shape(), DataType::INT64)},
                                  {"labels", arrays.at("labels").get({i})}})
                           .loss);
    }
  };
  constexpr int64_t kUntimed = 2;
  const int64_t steps = arrays.at("ids").shape()[0];
  const double firstSeconds = bench::secondsOf([&] { stepUntil(kUntimed); });
  const double seconds = bench::secondsOf([&] { stepUntil(steps); });
  const nlohmann::ordered_json line = {
      {"workload", name},
      {"engine", "tapeless"},
      {"step_us", std::round(seconds * 1e6 / static_cast<double>(steps - kUntimed))},
      {"first_step_ms", std::round(firstSeconds * 1e3)},
      {"peak_mb", std::round(memory.peakMegabytes())},
      {"checks", losses}};
  std::cout << line.dump() << '\n';
}
