// Dense, recurrent and attention networks, and those that look up rows.

#include <cmath>
#include <memory>

#include "model.h"

namespace bench {
namespace {

Steps mlp(const std::vector<int64_t>& widths, int64_t batch) {
  Model m;
  const SDVariable logits = m.network(widths, relu)(m.data({batch, widths.front()}));
  return m.training(m.crossEntropy(logits, m.labels({batch}, widths.back())));
}

Steps latency() {
  Model m;
  return m.computing({m.network({64, 128, 128, 8}, squash)(m.data({1, 64}))});
}

Steps transformer(int64_t batch, int64_t length, int64_t width) {
  constexpr int kBlocks = 4;
  constexpr int kHeads = 4;
  constexpr int kTokens = 256;
  Model m;
  const SameDiff& sd = m.sd;
  const auto normalized = [&](const SDVariable& x) {
    return sd.nn().layerNorm(x, m.ones({width}), m.zeros({width}));
  };
  SDVariable x =
      sd.gather(m.parameter({kTokens, width}, 0.1), m.labels({batch, length}, kTokens), 0);
  x += m.parameter({length, width}, 0.1);
  for (int block = 0; block < kBlocks; ++block) {
    const SDVariable split =
        sd.reshape(m.dense(width, 3 * width)(normalized(x)), {batch, length, 3, kHeads, -1});
    const Vars qkv = sd.unstack(sd.permute(split, {2, 0, 3, 1, 4}), 0, 3);
    const SDVariable mixed = sd.nn().dotProductAttention(qkv[0], qkv[1], qkv[2], {.causal = true});
    x += m.dense(width, width)(sd.reshape(sd.permute(mixed, {0, 2, 1, 3}), {batch, length, width}));
    const SDVariable hidden = sd.nn().gelu(m.dense(width, 4 * width)(normalized(x)));
    x += m.dense(4 * width, width)(hidden);
  }
  const SDVariable logits = sd.reshape(m.dense(width, kTokens)(normalized(x)), {-1, kTokens});
  return m.training(m.crossEntropy(logits, m.labels({batch * length}, kTokens)));
}

Steps cellLoop(int64_t batch, int64_t steps, int64_t width) {
  Model m;
  const Layer zx = m.dense(16, width);
  const Layer zh = m.dense(width, width);
  const Layer cx = m.dense(16, width);
  const Layer ch = m.dense(width, width);
  const Layer head = m.dense(width, 10);
  const SDVariable xs = m.data({steps, batch, 16});
  const SDVariable start = m.data({batch, width}, 0.1);
  const ScanResult run = m.sd.scan({start}, {xs}, [&](const Vars& state, const Vars& x) {
    const SDVariable& h = state[0];
    const SDVariable z = m.sd.nn().sigmoid(zx(x[0]) + zh(h));
    return ScanResult{.carry = {h + z * (tanh(cx(x[0]) + ch(z * h)) - h)}};
  });
  return m.training(m.crossEntropy(head(run.carry[0]), m.labels({batch}, 10)));
}

Steps lstm() {
  constexpr int64_t kTime = 35;
  constexpr int64_t kBatch = 20;
  constexpr int64_t kWords = 2000;
  constexpr int64_t kWidth = 256;
  Model m;
  const SDVariable table = m.parameter({kWords, kWidth});
  SDVariable x = m.sd.gather(table, m.labels({kTime, kBatch}, kWords), 0);
  for (int layer = 0; layer < 2; ++layer) {
    const LSTMLayerWeights weights{.wx = m.weight({kWidth, 4 * kWidth}),
                                   .wr = m.weight({kWidth, 4 * kWidth}),
                                   .bias = m.zeros({4 * kWidth})};
    x = m.sd.rnn().lstmLayer(x, weights)[0];
  }
  const SDVariable logits = m.dense(kWidth, kWords)(x);
  return m.training(m.crossEntropy(logits, m.labels({kTime, kBatch}, kWords)));
}

Steps llama() {
  constexpr int64_t kBatch = 4;
  constexpr int64_t kTime = 127;
  constexpr int64_t kWidth = 192;
  constexpr int64_t kHeads = 6;
  constexpr int64_t kHidden = 512;
  constexpr int64_t kWords = 8000;
  constexpr int64_t kHalf = kWidth / kHeads / 2;
  Model m;
  const SameDiff& sd = m.sd;
  const auto angle = [](int64_t i) {
    const int64_t position = i / kHalf;
    return static_cast<double>(position) * std::pow(1e4, -static_cast<double>(i % kHalf) / kHalf);
  };
  const SDVariable cosines = sd.constant(
      tabulated({kTime, kHalf}, DataType::FLOAT, [&](int64_t i) { return std::cos(angle(i)); }));
  const SDVariable sines = sd.constant(
      tabulated({kTime, kHalf}, DataType::FLOAT, [&](int64_t i) { return std::sin(angle(i)); }));
  const auto rotated = [&](const SDVariable& x) {
    const Vars h = sd.split(x, 2, -1);
    return sd.concat(-1, {h[0] * cosines - h[1] * sines, h[1] * cosines + h[0] * sines});
  };
  const auto normalized = [&](const SDVariable& x) { return sd.nn().rmsNorm(x, m.ones({kWidth})); };
  const auto heads = [&](const SDVariable& x) {
    return x.mmul(m.weight({kWidth, kWidth}))
        .reshape({kBatch, kTime, kHeads, -1})
        .permute({0, 2, 1, 3});
  };
  const SDVariable table = m.parameter({kWords, kWidth});
  SDVariable x = sd.gather(table, m.labels({kBatch, kTime}, kWords), 0);
  for (int block = 0; block < 2; ++block) {
    SDVariable h = normalized(x);
    const Vars qkv = {rotated(heads(h)), rotated(heads(h)), heads(h)};
    const SDVariable mixed = sd.nn().dotProductAttention(qkv[0], qkv[1], qkv[2], {.causal = true});
    x += mixed.permute({0, 2, 1, 3})
             .reshape({kBatch, kTime, kWidth})
             .mmul(m.weight({kWidth, kWidth}));
    h = normalized(x);
    const SDVariable gate = swish(h.mmul(m.weight({kWidth, kHidden})));
    const SDVariable hidden = gate * h.mmul(m.weight({kWidth, kHidden}));
    x += hidden.mmul(m.weight({kHidden, kWidth}));
  }
  const SDVariable logits = normalized(x).mmul(m.weight({kWidth, kWords}));
  return m.training(m.crossEntropy(logits, m.labels({kBatch, kTime}, kWords)));
}

/// One token through four GPT-2 blocks. Its key and value replace the oldest of 256 in each cache.
Steps decode() {
  constexpr int64_t kWidth = 768;
  constexpr int64_t kHeads = 12;
  constexpr int64_t kLength = 256;
  Model m;
  const SameDiff& sd = m.sd;
  const auto normalized = [&](const SDVariable& x) {
    return sd.nn().layerNorm(x, m.ones({kWidth}), m.zeros({kWidth}));
  };
  const SDVariable token = m.data({1, kWidth});
  const SDVariable slot = m.fed(NDArray::zeros({1}, DataType::INT64));
  CompileOptions options;
  Vars caches;
  SDVariable x = token;
  for (int block = 0; block < 4; ++block) {
    const Vars qkv =
        sd.split(m.dense(kWidth, 3 * kWidth)(normalized(x)).reshape({3, kHeads, -1}), 3, 0);
    const auto cached =
        [&](const SDVariable& entry) {  // Scatters go along axis 0: time comes first.
          const SDVariable cache = caches.emplace_back(m.data({kLength, kHeads, kWidth / kHeads}));
          const SDVariable next = sd.scatterUpdate(cache, slot, entry);
          options.state.push_back({cache, next});
          return next.permute({1, 0, 2});
        };
    const Vars kv = {cached(qkv[1]), cached(qkv[2])};
    const SDVariable mixed = sd.nn().dotProductAttention(qkv[0].permute({1, 0, 2}), kv[0], kv[1]);
    x += m.dense(kWidth, kWidth)(mixed.reshape({1, kWidth}));
    const SDVariable hidden = sd.nn().gelu(m.dense(kWidth, 4 * kWidth)(normalized(x)));
    x += m.dense(4 * kWidth, kWidth)(hidden);
  }

  struct Decoding {
    Function function;
    std::vector<NDArray> inputs;
    std::vector<NDArray> outputs;
    int64_t steps = 0;
  };
  const auto state = std::make_shared<Decoding>(sd.compile({token, slot}, {x}, options),
                                                std::vector{m.feeds.at(token), m.feeds.at(slot)},
                                                std::vector{NDArray::zeros({1, kWidth})});
  for (const SDVariable& cache : caches) state->function.setState(cache.name(), m.feeds.at(cache));
  const auto run = [state] {
    state->inputs[1].fill(state->steps++ % kLength);
    state->function.run(state->inputs, state->outputs);
  };
  const auto attach = [state](std::shared_ptr<Profile> profile) {
    state->function.setProfile(std::move(profile));
  };
  return {run,
          [state, last = caches.back().name()] {
            return std::vector{digest(state->outputs[0]), digest(state->function.state(last))};
          },
          [=] { return profileOf(attach, run); }};
}

Steps recommender() {
  constexpr int64_t kUsers = 1'000'000;
  constexpr int64_t kItems = 100'000;
  constexpr int64_t kWidth = 32;
  constexpr int64_t kBatch = 512;
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable users = sd.placeHolder(DataType::INT64, {kBatch});
  const SDVariable items = sd.placeHolder(DataType::INT64, {kBatch});
  const SDVariable ratings = sd.placeHolder(DataType::FLOAT, {kBatch});
  const SDVariable u = sd.gather(m.parameter({kUsers, kWidth}), users, 0);
  const SDVariable v = sd.gather(m.parameter({kItems, kWidth}), items, 0);
  const SDVariable deep = m.network({2 * kWidth, 64, 1}, relu)(sd.concat(1, {u, v}));
  std::vector<Feeds> batches;
  for (int i = 0; i < 128; ++i) {
    batches.push_back({{users, m.integers({kBatch}, kUsers)},
                       {items, m.integers({kBatch}, kItems)},
                       {ratings, m.numbers({kBatch})}});
  }
  batches[4] = batches[0];  // So that the check sees the tables change.
  return m.training(meanSquare((u * v).sum(1) + sd.squeeze(deep, 1) - ratings), Sgd(0.05), batches);
}

Steps graphNet() {
  constexpr int64_t kNodes = 5000;
  constexpr int64_t kEdges = 50'000;
  constexpr int64_t kWidth = 64;
  Model m;
  const SameDiff& sd = m.sd;
  SDVariable h = m.data({kNodes, kWidth});
  const SDVariable from = m.labels({kEdges}, kNodes);
  const SDVariable to = m.labels({kEdges}, kNodes);
  for (int layer = 0; layer < 3; ++layer) {
    const SDVariable sent = sd.gather(m.dense(kWidth, kWidth)(h), from, 0);
    const SDVariable own = sd.gather(m.dense(kWidth, kWidth)(h), to, 0);
    const SDVariable received = sd.unsortedSegmentSum(relu(sent + own), to, kNodes);
    h += relu(m.dense(kWidth, kWidth)(0.1 * received));
  }
  const SDVariable logits = m.dense(kWidth, 7)(h);
  return m.training(m.crossEntropy(logits, m.labels({kNodes}, 7)));
}

Steps varyingBatch() {
  constexpr int64_t kRows = 8192;
  constexpr int64_t kMost = 300;
  constexpr int64_t kBatches = 2000;
  Model m;
  const SDVariable x = m.sd.placeHolder(DataType::FLOAT, {-1, 64});
  const SDVariable y = m.sd.placeHolder(DataType::INT64, {-1});
  const SDVariable loss = m.crossEntropy(m.network({64, 128, 128, 10}, relu)(x), y);
  const NDArray rows = m.numbers({kRows, 64});
  const NDArray classes = m.integers({kRows}, 10);
  const std::vector<int64_t> sizes = m.integers({kBatches}, kMost).toVector<int64_t>();
  std::vector<int64_t> starts = m.integers({kBatches}, kRows - kMost).toVector<int64_t>();
  starts[4] = starts[0];  // So that the check sees the weights change.
  std::vector<Feeds> batches;
  for (int64_t i = 0; i < kBatches; ++i) {
    const auto part = indices::range(starts[i], starts[i] + sizes[i] + 1);
    batches.push_back({{x, rows.slice({part})}, {y, classes.slice({part})}});
  }
  Steps steps = m.training(loss, Adam(1e-3), batches);
  steps.warmUp = kBatches;  // Each size has its plan by then, however fast the machine is.
  return steps;
}

}  // namespace

Workloads networks() {
  return {
      {"mlp_small", [] { return mlp({784, 128, 10}, 32); }},
      {"mlp_wide", [] { return mlp({784, 1024, 1024, 10}, 256); }},
      {"varying_batch", varyingBatch},
      {"latency", latency},
      {"cell_loop", [] { return cellLoop(16, 100, 64); }},
      {"lstm", lstm},
      {"transformer", [] { return transformer(8, 128, 256); }},
      {"llama", llama},
      {"decode", decode},
      {"recommender", recommender},
      {"graph_net", graphNet},
  };
}

}  // namespace bench
