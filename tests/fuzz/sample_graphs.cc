#include "sample_graphs.h"

#include "ops/quantized/byte_products.h"

namespace tapeless::fuzz {
namespace {

using S = const SameDiff&;
using V = const SDVariable&;

std::vector<SameDiff> graphsOf(std::initializer_list<SDVariable (*)(S sd, V x, V w)> builds) {
  std::vector<SameDiff> graphs;
  for (const auto build : builds) {
    const SameDiff& sd = graphs.emplace_back();
    const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 4});
    sd.setOutputs(
        {build(sd, x, sd.var("w", WeightInit::Xavier, DataType::FLOAT, {4, 4})).rename("y")});
  }
  return graphs;
}

}  // namespace

std::vector<SameDiff> exportableGraphs() {
  std::vector<SameDiff> graphs = graphsOf({
      [](S sd, V x, V w) { return sd.nn().softmax(sd.nn().gelu(sd.mmul(x, w)) + 1); },
      [](S sd, V x, V w) {
        return sd.concat(0, {sd.gather(w, {2, 0}, 0), sd.slice(x, {0, 0}, {1, 4})});
      },
      [](S sd, V x, V w) { return sd.cumsum(sd.reverse(sd.tile(x, {2, 1}), 0), 0) * sd.max(w, 1); },
      [](S sd, V x, V w) {
        return sd.nn().layerNorm(sd.nn().dotProductAttention(x, w, w), sd.sum(w, 0));
      },
      [](S sd, V x, V w) {
        return sd.nn().topK(sd.nn().pad(x, {{1, 0}, {0, 2}}, 0), 2, true)[0] * sd.mean(w);
      },
      [](S sd, V x, V w) {
        const SDVariable y =
            sd.cnn().conv2d(sd.reshape(x, {1, 1, -1, 4}), sd.reshape(w, {2, 2, 1, 4}), {.pH = 1});
        return sd.cnn().avgPooling2d(sd.cnn().maxPooling2d(y, {.kH = 2, .kW = 2}),
                                     {.kH = 1, .kW = 2});
      },
      [](S sd, V x, V w) {
        return sd.ifCond(sd.sum(x) > 0, [&] { return sd.mmul(x, w); }, [&] { return -x; });
      },
      [](S sd, V x, V w) {
        return sd
            .scan({sd.sum(w, 0)}, {x},
                  [&](const Vars& h, const Vars& row) {
                    return ScanResult{{tanh(sd.mmul(h[0], w) + row[0])}, h};
                  })
            .outputs[0];
      },
      [](S sd, V x, V w) {
        return sd.whileLoop(
            {x * sd.mean(w)}, [&](const Vars& v) { return sd.sum(abs(v[0])) < 99; },
            [](const Vars& v) { return v[0] * 2 + 1; })[0];
      },
      [](S sd, V x, V w) {
        const OffsetBytes a{x.castTo(DataType::UINT8), sd.constant(uint8_t{1})};
        const OffsetBytes b{w.castTo(DataType::INT8), sd.constant(int8_t{-1})};
        const SDVariable sums =
            multiplyBytes(a, b) + convolveBytes({sd.reshape(a.codes, {1, -1, 4}), a.zero},
                                                {sd.reshape(b.codes, {1, 4, 4}), b.zero},
                                                {{1}, {1}, {0, 0}});
        return sums.castTo(DataType::FLOAT) * sd.mean(w);
      },
  });
  for (const WeightFormat format : {WeightFormat::INT8, WeightFormat::INT4}) {
    graphs.push_back(graphsOf({[](S sd, V x, V w) {
                       return sd.mmul(x, w) + sd.var("bias", DataType::FLOAT, {4});
                     }})[0]
                         .quantize({format}));
  }
  return graphs;
}

std::vector<SameDiff> graphsBeyondOnnx() {
  return graphsOf({
      [](S sd, V x, V w) {
        const SDVariable lower = sd.linalg().cholesky(sd.mmul(w, sd.transpose(w)));
        return sd.linalg().solve(lower, sd.transpose(x)) * sd.math().matrixDeterminant(w);
      },
      [](S sd, V x, V w) {
        return sd.mmul(x, sd.linalg().qr(w)[0]) * sd.linalg().svd(w)[0] + sd.linalg().eigh(w)[0];
      },
      [](S sd, V x, V w) {
        const SDVariable rows = sd.constant(NDArray::vectorOf({3, 3}));
        return sd.cumprod(sd.scatterMul(w, rows, x), 0) + sd.sum(sd.where(x, x > 0));
      },
      [](S sd, V x, V w) {
        return sd.recompute({w}, [&](const Vars& v) { return sd.mmul(x, v[0]); })[0] *
               sd.random().binomial(100, 0.5, DataType::FLOAT, {4});
      },
      [](S sd, V x, V w) {
        const SDVariable places =
            sd.constant(NDArray::of<int64_t>({{2, 3}, {0, 1}, {2, 3}, {1, 0}}));
        return sd.linalg().sparseMmul(places, sd.sum(w, 0), {3, 4}, sd.mmul(w, sd.transpose(x)));
      },
      [](S sd, V x, V w) {
        const SDSignal signal = sd.signal();
        const SDVariable waves = signal.fft(sd.math().complex(w, -w), {0, 1});
        return signal.irfft(signal.rfft(x) * signal.rfft(sd.sum(w, 0)), 4) *
               sd.sum(abs(sd.mmul(waves, exp(waves))), 0);
      },
      [](S sd, V x, V w) {
        const SDVariable sound = sd.reshape(sd.tile(sd.mmul(x, w), {1, 5}), {-1});
        return abs(
            sd.signal().stft(sound, sd.signal().hannWindow(17), {.fftLength = 17, .hop = 5}));
      },
      [](S sd, V x, V w) {
        const dist::Gamma gamma(exp(sd.linalg().expm(w)), 2);
        return gamma.logProb(gamma.sample() + 1) * sd.math().polygamma(2, exp(w)) +
               sd.sum(erfinv(tanh(x)) * sd.random().poisson(abs(x)));
      },
  });
}

}  // namespace tapeless::fuzz
