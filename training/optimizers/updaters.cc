#include "tapeless/training/optimizers/updaters.h"

#include <cmath>

#include "ops/building/toolkit.h"
#include "tapeless/training/optimizers/update_context.h"

namespace tapeless {
namespace {

constexpr Setting::Range kPositive = Setting::Range::Positive;
constexpr Setting::Range kBelowOne = Setting::Range::BelowOne;

template <size_t kIndex = 0>
Updater findUpdater(std::string_view name) {
  if constexpr (kIndex == std::variant_size_v<Updater>) {
    throw ValueError("there is no updater named '", name, "'");
  } else {
    using Candidate = std::variant_alternative_t<kIndex, Updater>;
    return name == Candidate::kName ? Candidate() : findUpdater<kIndex + 1>(name);
  }
}

SDVariable decayed(UpdateContext& c, std::string_view state, const Schedule& decay) {
  return c.number(message(state, " decay"), decay) * c.state(state);
}

SDVariable gain(UpdateContext& c, std::string_view state, const Schedule& decay) {
  return c.derived(message(state, " gain"), decay,
                   [decay](const StepTime& at) { return 1 - at(decay); });
}

SDVariable movingAverage(UpdateContext& c, std::string_view state, const Schedule& decay,
                         const SDVariable& sample) {
  return c.setState(state, decayed(c, state, decay) + gain(c, state, decay) * sample);
}

/// decay * state + (1 - decay) * x * x, which the caller stores.
SDVariable blendedSquare(UpdateContext& c, std::string_view state, const Schedule& decay,
                         const SDVariable& x) {
  return decayed(c, state, decay) + c.scaledSquare(gain(c, state, decay), x);
}

SDVariable movingSquare(UpdateContext& c, std::string_view state, const Schedule& decay,
                        const SDVariable& x) {
  return c.setState(state, blendedSquare(c, state, decay, x));
}

SDVariable velocity(UpdateContext& c, const Schedule& momentum, const SDVariable& gradient) {
  return c.setState("velocity", c.number("momentum", momentum) * c.state("velocity") + gradient);
}

/// What a moving average of a constant has reached of it.
double reached(const Schedule& decay, const StepTime& at) {
  return 1 - std::pow(at(decay), at.step);
}

// Adam's corrections of both moments are moved into scalars, which saves work on every element.

double correctedRate(const MomentUpdater& u, const StepTime& at) {
  return at.rate * std::sqrt(reached(u.beta2, at));
}

SDVariable correctedRoot(const MomentUpdater& u, const SDVariable& v, UpdateContext& c) {
  return sqrt(v) + c.coefficient("floor", [u](const StepTime& at) {
    return at(u.epsilon) * std::sqrt(reached(u.beta2, at));
  });
}

SDVariable adamRate(const MomentUpdater& u, UpdateContext& c) {
  return c.coefficient(
      "rate", [u](const StepTime& at) { return correctedRate(u, at) / reached(u.beta1, at); });
}

SDVariable adamStep(const MomentUpdater& u, const SDVariable& m, const SDVariable& v,
                    UpdateContext& c) {
  const SDVariable rate = adamRate(u, c);
  return rate * m / correctedRoot(u, v, c);
}

double nadamMomentum(double beta1, double step) {
  return beta1 * (1 - std::pow(0.96, step * 4e-3) / 2);
}

/// 1 minus the product of Nadam's momenta up to `step`.
double nadamReached(double beta1, double step) {
  constexpr int kLongEnough = 64;  // They start near 1/2 at most, so the product is below 1e-18.
  if (step > kLongEnough) return 1;
  double product = 1;
  for (int t = 1; t <= step; ++t) product *= nadamMomentum(beta1, t);
  return 1 - product;
}

}  // namespace

std::string_view nameOf(const Updater& updater) {
  return std::visit([](const auto& kind) { return kind.kName; }, updater);
}

Updater updaterNamed(std::string_view name) { return findUpdater(name); }

std::vector<Setting> Sgd::settings() {
  return {{"learningRate", &learningRate}, {"momentum", &momentum, kBelowOne}};
}

SDVariable Sgd::step(const SDVariable& gradient, UpdateContext& c) const {
  return c.rate() * (momentum.isZero() ? gradient : velocity(c, momentum, gradient));
}

std::vector<Setting> Nesterovs::settings() {
  return {{"learningRate", &learningRate}, {"momentum", &momentum, kBelowOne}};
}

SDVariable Nesterovs::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable v = velocity(c, momentum, gradient);
  return c.rate() * (gradient + c.number("momentum", momentum) * v);
}

std::vector<Setting> AdaGrad::settings() {
  return {{"learningRate", &learningRate}, {"epsilon", &epsilon, kPositive}};
}

SDVariable AdaGrad::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable s = c.setState("s", c.state("s") + square(gradient));
  return c.rate() * gradient / (sqrt(s) + c.number("epsilon", epsilon));
}

std::vector<Setting> RmsProp::settings() {
  return {{"learningRate", &learningRate},
          {"rmsDecay", &rmsDecay, kBelowOne},
          {"epsilon", &epsilon, kPositive}};
}

SDVariable RmsProp::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable s = movingSquare(c, "s", rmsDecay, gradient);
  return c.rate() * gradient / (sqrt(s) + c.number("epsilon", epsilon));
}

std::vector<Setting> AdaDelta::settings() {
  return {
      {"rho", &rho, kBelowOne}, {"epsilon", &epsilon, kPositive}, {"learningRate", &learningRate}};
}

SDVariable AdaDelta::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable floor = c.number("epsilon", epsilon);
  const SDVariable s = movingSquare(c, "s", rho, gradient);
  const SDVariable delta = gradient * sqrt(c.state("u") + floor) / sqrt(s + floor);
  movingSquare(c, "u", rho, delta);
  return c.rate() * delta;
}

SDVariable NoOp::step(const SDVariable& gradient, UpdateContext& c) { return c.rate() * gradient; }

std::vector<Setting> MomentUpdater::settings() {
  return {{"learningRate", &learningRate},
          {"beta1", &beta1, kBelowOne},
          {"beta2", &beta2, kBelowOne},
          {"epsilon", &epsilon, kPositive}};
}

SDVariable Adam::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable m = movingAverage(c, "m", beta1, gradient);
  return adamStep(*this, m, movingSquare(c, "v", beta2, gradient), c);
}

SDVariable LazyAdam::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable m = movingAverage(c, "m", beta1, gradient);
  const SDVariable v = movingSquare(c, "v", beta2, gradient);
  return adamRate(*this, c) * m / (sqrt(v) + c.number("epsilon", epsilon));
}

SDVariable AdaMax::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable m = movingAverage(c, "m", beta1, gradient);
  const SDVariable faded = c.number("beta2", beta2) * c.state("u");
  const SDVariable u =
      c.setState("u", gradient.sd().max(faded, abs(gradient) + c.number("epsilon", epsilon)));
  const SDVariable rate =
      c.coefficient("rate", [*this](const StepTime& at) { return at.rate / reached(beta1, at); });
  return rate * m / u;
}

SDVariable Nadam::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable m = movingAverage(c, "m", beta1, gradient);
  const SDVariable v = movingSquare(c, "v", beta2, gradient);
  const SDVariable present = c.coefficient("present", [*this](const StepTime& at) {
    return correctedRate(*this, at) * (1 - nadamMomentum(at(beta1), at.step)) /
           nadamReached(at(beta1), at.step);
  });
  const SDVariable ahead = c.coefficient("ahead", [*this](const StepTime& at) {
    return correctedRate(*this, at) * nadamMomentum(at(beta1), at.step + 1) /
           nadamReached(at(beta1), at.step + 1);
  });
  return (present * gradient + ahead * m) / correctedRoot(*this, v, c);
}

SDVariable AMSGrad::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable m = movingAverage(c, "m", beta1, gradient);
  const SDVariable v = movingSquare(c, "v", beta2, gradient);
  return adamStep(*this, m, c.setState("peak", v.sd().max(c.state("peak"), v)), c);
}

SDVariable AdaBelief::step(const SDVariable& gradient, UpdateContext& c) const {
  const SDVariable m = movingAverage(c, "m", beta1, gradient);
  const SDVariable v = blendedSquare(c, "v", beta2, gradient - m) + c.number("epsilon", epsilon);
  return adamStep(*this, m, c.setState("v", v), c);
}

}  // namespace tapeless
