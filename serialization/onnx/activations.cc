// Activations, as ops and as the settings of recurrent layers.

#include <algorithm>
#include <array>

#include "serialization/onnx/node.h"

namespace tapeless::onnx {
namespace {

SDVariable rampOf(V x, double alpha, double beta) {
  return x.sd().clipByValue(x * alpha + beta, 0, 1);
}

SDVariable eluOf(V x, double alpha) { return x.sd().where(x, alpha * expm1(x), x > 0); }

struct ActivationRow {
  std::string_view name;
  SDVariable (*apply)(V x, double alpha, double beta);
  int parameters = 0;
  double alpha = 0;
  double beta = 0;
};

// NOLINTBEGIN(readability-named-parameter)
constexpr auto kActivations = std::to_array<ActivationRow>({
    {"Affine", [](V x, double a, double b) { return x * a + b; }, 2, 1, 0},
    {"Celu", [](V x, double a, double) { return x.sd().where(x, a * expm1(x / a), x > 0); }, 1, 1},
    {"Elu", [](V x, double a, double) { return eluOf(x, a); }, 1, 1},
    {"HardSigmoid", rampOf, 2, 0.2F, 0.5},
    {"HardSwish", [](V x, double, double) { return x * rampOf(x, 1.0 / 6, 0.5); }},
    {"LeakyRelu", [](V x, double a, double) { return SDNN(x.graph()).leakyRelu(x, a); }, 1, 0.01F},
    {"Mish", [](V x, double, double) { return x * tanh(SDNN(x.graph()).softplus(x)); }},
    {"Relu", [](V x, double, double) { return SDNN(x.graph()).relu(x); }},
    {"ScaledTanh", [](V x, double a, double b) { return a * tanh(x * b); }, 2, 1, 1},
    {"Sigmoid", [](V x, double, double) { return SDNN(x.graph()).sigmoid(x); }},
    {"Softplus", [](V x, double, double) { return SDNN(x.graph()).softplus(x); }},
    {"Softsign", [](V x, double, double) { return SDNN(x.graph()).softsign(x); }},
    {"Swish", [](V x, double a, double) { return x * SDNN(x.graph()).sigmoid(x * a); }, 1, 1},
    {"Tanh", [](V x, double, double) { return tanh(x); }},
    {"ThresholdedRelu", [](V x, double a, double) { return keptWhere(x, x > a); }, 1, 1},
});
// NOLINTEND(readability-named-parameter)

SDVariable activation(N n) {
  Activation function(n.op());
  if (function.parameters > 0) function.alpha = n.real("alpha", function.alpha);
  if (function.parameters > 1) function.beta = n.real("beta", function.beta);
  return function(n[0]);
}

SDVariable selu(N n) {
  const SDVariable y = eluOf(widened(n[0]), n.real("alpha", 1.6732632423543772));
  return castLike(y * n.real("gamma", 1.0507009873554805), n[0]);
}

SDVariable geluOf(N n, V x) {
  return n.choice("approximate", {"none", "tanh"}) == "none" ? n.nn.gelu(x) : n.nn.tanhGelu(x);
}

/// Input 1 times `gate`, which is the activation of input 0.
SDVariable timesValue(N n, V gate) {
  requireSameType(n[0], n[1]);
  return castLike(gate * widened(requireShapeOf(n[1], n[0])), n[0]);
}

SDVariable swiGlu(N n) {
  Activation swish("Swish");
  swish.alpha = n.real("alpha", swish.alpha);
  return timesValue(n, swish(widened(n[0])));
}

SDVariable shrink(N n) {
  const SDVariable x = isFloating(n[0].dataType()) ? n[0] : n.sd.castTo(n[0], DataType::DOUBLE);
  const double bias = n.real("bias", 0);
  const double bound = n.real("lambd", 0.5);
  const SDVariable upper = n.sd.where(x - bias, numberLike(x, 0), x > bound);
  return castLike(n.sd.where(x + bias, upper, x < -bound), n[0]);
}

}  // namespace

Activation::Activation(std::string_view name) {
  const auto* row = std::ranges::find(kActivations, name, &ActivationRow::name);
  if (row == kActivations.end()) throw ValueError("the activation '", name, "' is not supported");
  apply = row->apply;
  parameters = row->parameters;
  alpha = row->alpha;
  beta = row->beta;
}

Lowerings activationLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"Celu", activation},
      {"Elu", activation},
      {"GeGLU", [](N n) { return timesValue(n, geluOf(n, widened(n[0]))); }},
      {"Gelu", [](N n) { return geluOf(n, n[0]); }},
      {"HardSigmoid", activation},
      {"HardSwish", activation},
      {"LeakyRelu", activation},
      {"Mish", activation},
      {"PRelu", [](N n) { return n.sd.where(n[0], n[0] * n[1], n[0] > 0); }},
      {"Relu",
       [](N n) { return isInteger(n[0].dataType()) ? n.sd.scalarMax(n[0], 0) : activation(n); }},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", activation},
      {"Softplus", activation},
      {"Softsign", activation},
      {"SwiGLU", swiGlu},
      {"Swish", activation},
      {"Tanh", activation},
      {"ThresholdedRelu", activation},
  });
  return kTable;
}

}  // namespace tapeless::onnx
