#pragma once

#include <cstdint>

#include "tapeless/ops/builder.h"
#include "tapeless/ops/cnn_configs.h"
#include "tapeless/ops/weight_init.h"

/// Layers make their variables in the graph `sd`, and can be applied any number of times. A copy
/// of one shares its variables. Biases start as zeros.
namespace [[gnu::visibility("default")]] tapeless {

/// `linear`, with "name/w" [in, out] and "name/b" [out].
struct Dense {
  Dense(const Builders& sd, Name name, int64_t in, int64_t out, DataType dtype = DataType::FLOAT,
        const WeightInit& init = WeightInit::XavierUniform);
  SDVariable operator()(const SDVariable& x) const;

  SDVariable w, b;
};

/// `conv2d`, with "name/w" [kH, kW, in / groups, out] and "name/b" [out].
struct Conv2d {
  /// `window` must give kH and kW.
  Conv2d(const Builders& sd, Name name, int64_t in, int64_t out, const Conv2DConfig& window,
         DataType dtype = DataType::FLOAT, const WeightInit& init = WeightInit::XavierUniform);
  SDVariable operator()(const SDVariable& x) const;

  SDVariable w, b;
  Conv2DConfig config;
};

/// The rows of "name/table" [count, size] at integer indices.
struct Embedding {
  Embedding(const Builders& sd, Name name, int64_t count, int64_t size,
            DataType dtype = DataType::FLOAT,
            const WeightInit& init = WeightInit::Distribution(NormalDistribution{}));
  SDVariable operator()(const SDVariable& indices) const;

  SDVariable table;
};

/// `layerNorm` over the last axis, with "name/gain" [size], which starts as ones, and "name/bias".
struct LayerNorm {
  LayerNorm(const Builders& sd, Name name, int64_t size, DataType dtype = DataType::FLOAT,
            double addedToVariance = 1e-5);
  SDVariable operator()(const SDVariable& x) const;

  SDVariable gain, bias;
  double epsilon;
};

}  // namespace tapeless
