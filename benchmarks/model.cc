#include "model.h"

#include <cmath>
#include <memory>
#include <optional>

namespace bench {
namespace {

Precision precision = Precision::FLOAT;

/// In [-1, 1), and a function of its arguments alone.
double noiseAt(int64_t position, uint32_t salt) {
  uint32_t h = static_cast<uint32_t>(position) + salt * 0x9E3779B9U;
  h = (h ^ (h >> 16)) * 0x85EBCA6BU;
  h = (h ^ (h >> 13)) * 0xC2B2AE35U;
  return (h ^ (h >> 16)) / 0x1p31 - 1;
}

NDArray noise(const Shape& shape, DataType dtype, uint32_t salt, double scale) {
  return tabulated(shape, dtype, [=](int64_t i) { return noiseAt(i, salt) * scale; });
}

}  // namespace

bool useBFloat16() {
  precision = SameDiff().setPrecision(Precision::BFLOAT16);
  return precision == Precision::BFLOAT16;
}

NDArray tabulated(const Shape& shape, DataType dtype,
                  const std::function<double(int64_t)>& valueAt) {
  const NDArray values = NDArray::zeros(shape, DataType::DOUBLE);
  for (int64_t position = 0; double& value : values.data<double>()) value = valueAt(position++);
  return values.castTo(dtype);
}

double digest(const NDArray& array) {
  constexpr uint32_t kSalt = 7777;
  double sum = 0;
  for (int64_t position = 0; const double value : array.toVector<double>()) {
    sum += value * noiseAt(position++, kSalt);
  }
  return sum;
}

std::string profileOf(const std::function<void(std::shared_ptr<Profile>)>& attach,
                      const std::function<void()>& step) {
  constexpr int kSteps = 20;
  constexpr size_t kRows = 20;
  const auto profile = std::make_shared<Profile>();
  attach(profile);
  for (int i = 0; i < kSteps; ++i) step();
  attach(nullptr);
  return profile->table(kRows);
}

Model::Model(DataType dtype) : dtype_(dtype) { sd.setPrecision(precision); }

NDArray Model::numbers(const Shape& shape, double scale) {
  return noise(shape, dtype_, dataSalt_++, scale);
}

NDArray Model::integers(const Shape& shape, int64_t count) {
  return tabulated(shape, DataType::INT64, [count, salt = dataSalt_++](int64_t i) {
    return (noiseAt(i, salt) + 1) / 2 * static_cast<double>(count);
  });
}

SDVariable Model::fed(const NDArray& values) {
  SDVariable placeholder = sd.placeHolder(values.dataType(), values.shape());
  feeds.set(placeholder, values);
  return placeholder;
}

SDVariable Model::parameter(const Shape& shape, double scale) {
  return parameters.emplace_back(sd.var(noise(shape, dtype_, parameterSalt_++, scale)));
}

SDVariable Model::weight(const Shape& shape) {
  return parameter(shape, 1 / std::sqrt(shape.take(shape.rank() - 1).size()));
}

SDVariable Model::zeros(const Shape& shape) {
  return parameters.emplace_back(sd.var(dtype_, shape));
}

SDVariable Model::ones(const Shape& shape) {
  return parameters.emplace_back(sd.var(NDArray::ones(shape, dtype_)));
}

Layer Model::dense(int64_t in, int64_t out) {
  const SDVariable w = weight({in, out});
  return [w, b = zeros({out})](const SDVariable& x) { return SDNN(x.graph()).linear(x, w, b); };
}

Layer Model::network(const std::vector<int64_t>& widths, const Layer& activation) {
  std::vector<Layer> layers;
  for (size_t i = 1; i < widths.size(); ++i) layers.push_back(dense(widths[i - 1], widths[i]));
  return [=](SDVariable x) {
    for (size_t i = 0; i + 1 < layers.size(); ++i) x = activation(layers[i](x));
    return layers.back()(x);
  };
}

SDVariable Model::crossEntropy(const SDVariable& logits, const SDVariable& classes) const {
  return sd.mean(sd.loss().sparseSoftmaxCrossEntropy(logits, classes));
}

Steps Model::training(const SDVariable& loss, const Updater& updater,
                      std::vector<Feeds> batches) const {
  struct Training {
    Trainer trainer;
    std::vector<Feeds> batches;
    size_t steps = 0;
    double loss = 0;
  };
  if (batches.empty()) batches = {feeds};
  const auto state = std::make_shared<Training>(
      sd.trainer("trainer", {.updater = updater, .losses = {loss}}), std::move(batches));
  const auto run = [state] {
    state->loss = state->trainer.step(state->batches[state->steps++ % state->batches.size()]).loss;
  };
  const auto attach = [state](std::shared_ptr<Profile> profile) {
    state->trainer.setProfile(std::move(profile));
  };
  return {run, [state] { return std::vector{state->loss}; },
          [=] { return profileOf(attach, run); }};
}

Steps Model::computing(const Vars& results) {
  struct Computing {
    SameDiff sd;
    std::vector<VarRef> placeholders = {};
    std::vector<NDArray> inputs = {};
    std::vector<NDArray> outputs = {};
    std::optional<Function> function = {};
  };
  const auto state = std::make_shared<Computing>(std::move(sd));
  for (const auto& [placeholder, array] : feeds) {
    state->placeholders.push_back(placeholder);
    state->inputs.push_back(array);
  }
  const auto run = [state, results] {
    if (state->function) return state->function->run(state->inputs, state->outputs);
    state->function = state->sd.compile(state->placeholders, results);
    state->outputs = state->function->run(state->inputs);
  };
  const auto digests = [state] {
    std::vector<double> all;
    for (const NDArray& output : state->outputs) all.push_back(digest(output));
    return all;
  };
  const auto attach = [state](std::shared_ptr<Profile> profile) {
    state->function.value().setProfile(std::move(profile));
  };
  return {run, digests, [=] { return profileOf(attach, run); }};
}

}  // namespace bench
