#include "tapeless/ops/layers.h"

#include <algorithm>
#include <string>

#include "tapeless/ops/sd_base.h"
#include "tapeless/ops/sd_cnn.h"
#include "tapeless/ops/sd_math.h"
#include "tapeless/ops/sd_nn.h"

namespace tapeless {
namespace {

struct Parameter {
  std::string_view role;
  WeightInit init;
  std::vector<int64_t> sizes;
};

/// Makes all the variables of a layer, or none.
Vars addParameters(const Builders& sd, std::string_view layer, Name name, DataType dtype,
                   const std::vector<Parameter>& parameters) {
  std::vector<std::string> texts(parameters.size());
  std::ranges::transform(parameters, texts.begin(),
                         [&](const Parameter& each) { return message(name.text, "/", each.role); });
  const NameList names(texts);
  return BuilderCall(sd.graph(), layer, names.values, {}).run([&] {
    Vars variables;
    for (const auto& [role, init, sizes] : parameters) {
      if (std::ranges::min(sizes) < 0) {
        throw ShapeError("a size cannot be ", std::ranges::min(sizes));
      }
      variables.push_back(SDBase(sd.graph()).var(init, dtype, sizes));
    }
    return variables;
  });
}

}  // namespace

Dense::Dense(const Builders& sd, Name name, int64_t in, int64_t out, DataType dtype,
             const WeightInit& init) {
  const Vars made = addParameters(sd, "Dense", name, dtype,
                                  {{"w", init, {in, out}}, {"b", WeightInit::Zero, {out}}});
  w = made[0];
  b = made[1];
}

SDVariable Dense::operator()(const SDVariable& x) const { return SDNN(w.graph()).linear(x, w, b); }

Conv2d::Conv2d(const Builders& sd, Name name, int64_t in, int64_t out, const Conv2DConfig& window,
               DataType dtype, const WeightInit& init)
    : config(window) {
  if (config.kH < 1 || config.kW < 1) {
    throw ValueError("Conv2d '", name.text, "': the config must give kH and kW");
  }
  if (config.groups < 1 || in % config.groups != 0 || out % config.groups != 0) {
    throw ValueError("Conv2d '", name.text, "': ", in, " and ", out,
                     " channels do not divide into ", config.groups, " groups");
  }
  const Vars made = addParameters(sd, "Conv2d", name, dtype,
                                  {{"w", init, {config.kH, config.kW, in / config.groups, out}},
                                   {"b", WeightInit::Zero, {out}}});
  w = made[0];
  b = made[1];
}

SDVariable Conv2d::operator()(const SDVariable& x) const {
  return SDCNN(w.graph()).conv2d(x, w, b, config);
}

Embedding::Embedding(const Builders& sd, Name name, int64_t count, int64_t size, DataType dtype,
                     const WeightInit& init)
    : table(addParameters(sd, "Embedding", name, dtype, {{"table", init, {count, size}}})[0]) {}

SDVariable Embedding::operator()(const SDVariable& indices) const {
  return table.math().embeddingLookup(table, indices);
}

LayerNorm::LayerNorm(const Builders& sd, Name name, int64_t size, DataType dtype,
                     double addedToVariance)
    : epsilon(addedToVariance) {
  const Vars made =
      addParameters(sd, "LayerNorm", name, dtype,
                    {{"gain", WeightInit::One, {size}}, {"bias", WeightInit::Zero, {size}}});
  gain = made[0];
  bias = made[1];
}

SDVariable LayerNorm::operator()(const SDVariable& x) const {
  return SDNN(gain.graph()).layerNorm(x, gain, bias, -1, epsilon);
}

}  // namespace tapeless
