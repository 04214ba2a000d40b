// Learns to balance a pole on a cart with PPO. The policy acts through a `Function`, which is
// refreshed after each round of training. The example then trains again with a stop halfway, and
// checks that the resumed run ends on the same bits.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <span>
#include <vector>

#include <tapeless/tapeless.h>

namespace {

using namespace tapeless;

constexpr int64_t kCarts = 16;
constexpr int64_t kStepsInRound = 256;
constexpr int64_t kEpochsInRound = 6;
constexpr int64_t kRounds = 30;
constexpr int64_t kSensors = 4;

/// Barto, Sutton and Anderson's cart and pole: the place, its rate, the angle and its rate. It
/// gives whether the pole still stands.
bool push(std::span<float> cart, bool toTheRight) {
  constexpr float kTimeStep = 0.02F;
  constexpr float kMass = 1.1F;
  constexpr float kPoleMass = 0.1F;
  constexpr float kHalfLength = 0.5F;
  const float cosine = std::cos(cart[2]);
  const float sine = std::sin(cart[2]);
  const float thrust =
      ((toTheRight ? 10.0F : -10.0F) + kPoleMass * kHalfLength * cart[3] * cart[3] * sine) / kMass;
  const float turn = (9.8F * sine - cosine * thrust) /
                     (kHalfLength * (4.0F / 3 - kPoleMass * cosine * cosine / kMass));
  const std::array rates = {cart[1], thrust - kPoleMass * kHalfLength * turn * cosine / kMass,
                            cart[3], turn};
  for (size_t i = 0; i < rates.size(); ++i) cart[i] += kTimeStep * rates[i];
  return std::abs(cart[0]) < 2.4F && std::abs(cart[2]) < 0.21F;
}

SDVariable network(const SameDiff& sd, const char* name, const SDVariable& x, int64_t outputs) {
  const NameScope scope = sd.withNameScope(name);
  const SDVariable hidden =
      tanh(Dense(sd, "second", 64, 64)(tanh(Dense(sd, "first", kSensors, 64)(x))));
  return Dense(sd, "last", 64, outputs, DataType::FLOAT, WeightInit::Zero)(hidden);
}

SameDiff newAgent() {
  SameDiff sd(Seed{1});
  const SDVariable seen = sd.placeHolder("seen", DataType::FLOAT, {-1, kSensors});
  const SDVariable logits = network(sd, "policy", 4 * seen, 2);
  const SDVariable value = sd.reshape("value", 10 * network(sd, "critic", 4 * seen, 1), {-1});
  sd.argmax("bestAction", logits, 1);
  sd.random().uniform("start", -0.05, 0.05, DataType::FLOAT, sd.shape(seen));
  // Acting computes the action, and training feeds it.
  const SDVariable action = sd.random().categorical("action", logits);
  const SDVariable surprise = sd.loss().sparseSoftmaxCrossEntropy("surprise", logits, action);

  const auto given = [&](const char* name) { return sd.placeHolder(name, DataType::FLOAT, {-1}); };
  const SDVariable ratio = exp(given("oldSurprise") - surprise);
  const SDVariable advantage = given("advantage");
  const SDVariable gain = sd.min(ratio * advantage, sd.clipByValue(ratio, 0.8, 1.2) * advantage);
  sd.mean(0.01 * square(value - given("return")) - gain).markAsLoss();
  sd.setTrainingConfig(
      {.updater = Adam(CosineSchedule(ScheduleType::EPOCH, 1e-3, kRounds * kEpochsInRound)),
       .clipNorm = 0.5,
       .groups = {{.variables = sd.trainableVariables({value}), .rateScale = 3}}});
  return sd;
}

/// What all carts did in a round, as [steps, carts, ...].
struct Experience {
  NDArray seen = NDArray::zeros({kStepsInRound + 1, kCarts, kSensors});
  NDArray actions = NDArray::zeros({kStepsInRound + 1, kCarts}, DataType::INT64);
  NDArray surprises = NDArray::zeros({kStepsInRound + 1, kCarts});
  NDArray values = NDArray::zeros({kStepsInRound + 1, kCarts});
  NDArray stands = NDArray::zeros({kStepsInRound + 1, kCarts});
};

/// Each round starts its carts afresh, so the agent's file is all that a resumed run needs.
Experience play(Function& act) {
  Experience all;
  const NDArray carts = act.run({all.seen.get({0})})[3];
  const NDArray starts = carts.dup();
  for (int64_t t = 0; t <= kStepsInRound; ++t) {
    act.run({all.seen.get({t}).copyFrom(carts)},
            {all.actions.get({t}), all.surprises.get({t}), all.values.get({t}), starts});
    for (int64_t i = 0; i < kCarts; ++i) {
      const bool stands = push(carts.get({i}).data<float>(), all.actions.getScalar<bool>({t, i}));
      all.stands.setScalar(stands, {t, i});
      if (!stands) carts.set(starts.get({i}), {i});
    }
  }
  return all;
}

/// Each step earns 1. The advantages are generalised estimates, scaled to a variance of 1.
Feeds lessonsFrom(const Experience& all) {
  constexpr double kDiscount = 0.99;
  constexpr double kTrace = 0.95;
  const NDArray advantages = NDArray::zeros({kStepsInRound + 1, kCarts});
  for (int64_t t = kStepsInRound - 1; t >= 0; --t) {
    const NDArray later = all.values.get({t + 1}) + kTrace * advantages.get({t + 1});
    advantages.set(1 + kDiscount * all.stands.get({t}) * later - all.values.get({t}), {t});
  }
  const auto rows = [](const NDArray& steps) {
    return steps.slice({indices::sliceTo(kStepsInRound)})
        .reshape(steps.shape().tail().tail().prepend(-1));
  };
  const NDArray centred = rows(advantages) - rows(advantages).mean();
  return {{"seen", rows(all.seen)},
          {"action", rows(all.actions)},
          {"oldSurprise", rows(all.surprises)},
          {"advantage", centred / (std::sqrt((centred * centred).mean().item()) + 1e-8)},
          {"return", rows(advantages + all.values)}};
}

void trainUntil(int64_t round, const SameDiff& agent) {
  Function act = agent.compile({"seen"}, {"action", "surprise", "value", "start"});
  while (agent.trainer("default").epochCount() < round * kEpochsInRound) {
    agent.fit(ArrayDataSet(lessonsFrom(play(act)), {.batch = 256}), kEpochsInRound,
              {.showProgress = false});
    act.refresh();
  }
}

/// The mean number of steps, up to 500, for which the best actions keep a pole up.
double meanLife(const SameDiff& agent) {
  constexpr int kLongest = 500;
  Function choose = agent.compile({"seen"}, {"bestAction"});
  int steps = 0;
  for (int64_t i = 0; i < kCarts; ++i) {
    const NDArray cart =
        NDArray::full({1, kSensors}, DataType::FLOAT, 0.1 * static_cast<double>(i) / kCarts - 0.05);
    for (int t = 0; t < kLongest && push(cart.data<float>(), choose.run({cart})[0].item<bool>());
         ++t) {
      ++steps;
    }
  }
  return static_cast<double>(steps) / kCarts;
}

}  // namespace

int main() {
  const SameDiff agent = newAgent();
  for (int64_t round = 5; round <= kRounds; round += 5) {
    trainUntil(round, agent);
    std::printf("after %2d rounds a pole stands for %.0f steps\n", static_cast<int>(round),
                meanLife(agent));
  }

  const SameDiff stopped = newAgent();
  trainUntil(kRounds / 2 - 2, stopped);
  stopped.save("cartpole.tlg");
  const SameDiff resumed = SameDiff::load("cartpole.tlg");
  trainUntil(kRounds, resumed);
  const bool isSame =
      std::ranges::all_of(agent.trainableVariables(), [&](const SDVariable& weight) {
        return weight.getArr() == resumed.getArrForVarName(weight.name());
      });
  std::printf("stopped and resumed, it ends on %s bits\n", isSame ? "the same" : "other");
  return isSame && meanLife(agent) >= 475 ? 0 : 1;
}
