// Convolutional networks. All but `resnet` have their channels first, which is the default.

#include <utility>

#include "model.h"

namespace bench {
namespace {

Steps resnet(int64_t batch, int64_t width) {
  Model m;
  const auto normalizedConvolution = [&](int64_t k, int64_t in, int64_t out,
                                         int64_t stride) -> Layer {
    const SDVariable w = m.weight({k, k, in, out});
    const Conv2DConfig config{
        .sH = stride, .sW = stride, .pH = k / 2, .pW = k / 2, .dataFormat = DataFormat::NHWC};
    return [&m, w, config, gain = m.ones({out}), bias = m.zeros({out})](const SDVariable& x) {
      return m.sd.nn().batchNormLayer(m.sd.cnn().conv2d(x, w, config), gain, bias, -1);
    };
  };
  const SDNN nn = m.sd.nn();
  SDVariable x = nn.relu(normalizedConvolution(3, 3, width, 1)(m.data({batch, 32, 32, 3})));
  for (const int64_t stride : {1, 2, 2}) {
    const int64_t in = std::exchange(width, width * stride);
    const Layer first = normalizedConvolution(3, in, width, stride);
    const SDVariable y = normalizedConvolution(3, width, width, 1)(nn.relu(first(x)));
    x = nn.relu(y + (stride > 1 ? normalizedConvolution(1, in, width, stride)(x) : x));
  }
  return m.training(
      m.crossEntropy(m.dense(width, 10)(m.sd.mean(x, {1, 2})), m.labels({batch}, 10)));
}

Steps mobilenet() {
  constexpr int64_t kBatch = 16;
  Model m;
  const SameDiff& sd = m.sd;
  const auto normalized = [&](const SDVariable& x, int64_t channels) {
    return sd.nn().batchNormLayer(x, m.ones({channels}), m.zeros({channels}), 1);
  };
  const auto convolved = [&](const SDVariable& x, int64_t k, int64_t in, int64_t out,
                             int64_t stride = 1, int64_t groups = 1) {
    const Conv2DConfig config{
        .sH = stride, .sW = stride, .pH = k / 2, .pW = k / 2, .groups = groups};
    return normalized(sd.cnn().conv2d(x, m.weight({k, k, in / groups, out}), config), out);
  };
  SDVariable x = sd.nn().relu6(convolved(m.data({kBatch, 3, 32, 32}), 3, 3, 24));
  struct Block {
    int64_t in, out, k, stride;
  };
  for (const auto [in, out, k, stride] : {Block{24, 24, 3, 1}, {24, 40, 5, 2}, {40, 40, 3, 1}}) {
    const int64_t wide = 4 * in;
    SDVariable y = sd.nn().relu6(convolved(x, 1, in, wide));
    y = sd.nn().relu6(convolved(y, k, wide, wide, stride, wide));
    const SDVariable gate = sd.nn().sigmoid(m.network({wide, in, wide}, relu)(y.mean({2, 3})));
    y *= gate.reshape({kBatch, wide, 1, 1});
    y = convolved(y, 1, wide, out);
    x = in == out ? x + y : y;
  }
  const SDVariable logits = m.dense(40, 10)(x.mean({2, 3}));
  return m.training(m.crossEntropy(logits, m.labels({kBatch}, 10)));
}

Steps unet() {
  constexpr int64_t kBatch = 4;
  constexpr int64_t kGroups = 8;
  Model m;
  const SameDiff& sd = m.sd;
  const auto groupNorm = [&](const SDVariable& x, int64_t channels) {
    const SDVariable groups = x.reshape({kBatch, kGroups, -1});
    const Vars moments = sd.math().moments(groups, 2, true);
    const SDVariable normal = (groups - moments[0]) * rsqrt(moments[1] + 1e-5);
    const Shape each = {channels, 1, 1};
    return normal.reshape(x.getShape()) * m.ones(each) + m.zeros(each);
  };
  const auto block = [&](const SDVariable& x, int64_t in, int64_t out, int64_t stride = 1) {
    const Conv2DConfig config{.sH = stride, .sW = stride, .pH = 1, .pW = 1};
    return swish(groupNorm(sd.cnn().conv2d(x, m.weight({3, 3, in, out}), config), out));
  };
  const auto up = [&](const SDVariable& x, const SDVariable& skip, int64_t out) {
    const SDVariable larger =
        sd.cnn().deconv2d(x, m.weight({2, 2, out, 2 * out}), m.zeros({out}), {.sH = 2, .sW = 2});
    return block(sd.concat(1, {larger, skip}), 2 * out, out);
  };
  const SDVariable top = block(block(m.data({kBatch, 3, 64, 64}), 3, 32), 32, 32);
  const SDVariable middle = block(block(top, 32, 64, 2), 64, 64);
  const SDVariable bottom = block(block(middle, 64, 128, 2), 128, 128);
  const SDVariable features = up(up(bottom, middle, 64), top, 32);
  const SDVariable y =
      sd.cnn().conv2d(features, m.weight({1, 1, 32, 3}), m.zeros({3}), Conv2DConfig());
  return m.training(meanSquare(y - m.data({kBatch, 3, 64, 64})));
}

Steps wavenet() {
  constexpr int64_t kBatch = 8;
  constexpr int64_t kTime = 1024;
  constexpr int64_t kWidth = 32;
  Model m;
  const SameDiff& sd = m.sd;
  const auto causal = [&](const SDVariable& x, int64_t k, int64_t in, int64_t out, int64_t d = 1) {
    return sd.cnn().conv1d(x, m.weight({k, in, out}), m.zeros({out}),
                           {.d = d, .paddingMode = PaddingMode::CAUSAL});
  };
  SDVariable x = causal(m.data({kBatch, 1, kTime}), 2, 1, kWidth);
  SDVariable skips;
  for (int64_t dilation = 1; dilation <= 128; dilation *= 2) {
    const Vars halves = sd.split(causal(x, 2, kWidth, 2 * kWidth, dilation), 2, 1);
    const SDVariable y = causal(tanh(halves[0]) * sd.nn().sigmoid(halves[1]), 1, kWidth, kWidth);
    x += y;
    skips = skips.isNull() ? y : skips + y;
  }
  const SDVariable y = causal(relu(skips), 1, kWidth, 1);
  return m.training(meanSquare(y - m.data({kBatch, 1, kTime}) - 1));
}

Steps lenet() {
  constexpr int64_t kBatch = 64;
  Model m;
  const SDCNN cnn = m.sd.cnn();
  const auto stage = [&](const SDVariable& x, int64_t in, int64_t out, int64_t padding) {
    const SDVariable y =
        cnn.conv2d(x, m.weight({5, 5, in, out}), m.zeros({out}), {.pH = padding, .pW = padding});
    return cnn.maxPooling2d(relu(y), {.kH = 2, .kW = 2, .sH = 2, .sW = 2});
  };
  const SDVariable x = stage(stage(m.data({kBatch, 1, 28, 28}), 1, 6, 2), 6, 16, 0);
  const SDVariable logits = m.network({400, 120, 84, 10}, relu)(x.reshape({kBatch, 400}));
  return m.training(m.crossEntropy(logits, m.labels({kBatch}, 10)));
}

}  // namespace

Workloads convolutionalNetworks() {
  return {
      {"lenet", lenet},         {"resnet", [] { return resnet(64, 32); }},
      {"mobilenet", mobilenet}, {"unet", unet},
      {"wavenet", wavenet},
  };
}

}  // namespace bench
