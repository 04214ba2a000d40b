#include "adapters.h"

#include <algorithm>
#include <string>

namespace {

using namespace tapeless;

/// What a product reads, before it is rounded to bytes.
SDVariable inputOf(const SDVariable& product) {
  const SDVariable x = product.inputs().at(0);
  return x.opName() == "DynamicQuantizeLinear" ? x.inputs().at(0) : x;
}

/// The sum with its bias, which a product of bytes reaches through a cast and a scale.
SDVariable outputOf(SDVariable product) {
  while (product.opName() != "Add") product = product.readers().at(0);
  return product;
}

/// "encoder.layer.0.attention.self.query" for "/encoder/layer.0/attention/self/query/MatMul".
std::string layerOf(const SDVariable& product) {
  std::string path = product.name().substr(0, product.name().rfind('/'));
  std::ranges::replace(path, '/', '.');
  return path.substr(path.starts_with('.') ? 1 : 0);
}

}  // namespace

Vars addAdapters(const SameDiff& sd, int64_t rank) {
  Vars adapters;
  for (const SDVariable& product : sd.ops()) {
    const std::string layer = layerOf(product);
    const bool isChosen = layer.ends_with(".query") || layer.ends_with(".value");
    if (!isChosen || !product.opName().starts_with("MatMul")) continue;
    const Shape matrix = product.inputs().at(1).getShape();
    const SDVariable a =
        sd.var(layer + ".lora_a", WeightInit::Xavier, DataType::FLOAT, {matrix[0], rank});
    const SDVariable b = sd.var(layer + ".lora_b", DataType::FLOAT, {rank, matrix[1]});
    const SDVariable h = outputOf(product);
    sd.replace(h, h + sd.mmul(sd.mmul(inputOf(product), a), b));
    adapters.insert(adapters.end(), {a, b});
  }
  if (adapters.empty()) throw ValueError("the model has no layer named 'query' or 'value'");
  return adapters;
}
