// Swings up a pendulum by model-predictive control. A network learns how the pendulum moves, and is
// saved. The controller loads it, rolls it out in a loop, and improves its plan by the gradient of
// the cost, in a function that never allocates.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <numbers>
#include <random>
#include <vector>

#include <tapeless/tapeless.h>

namespace {

using namespace tapeless;

constexpr double kTimeStep = 0.05;
constexpr double kMostTorque = 2;  // Two fifths of what would hold the pendulum level.
constexpr double kMostSpeed = 10;
constexpr int64_t kHorizon = 40;

/// The real thing, of which the controller knows nothing. The angle is 0 at the top.
struct Pendulum {
  double acceleration(double torque) const {
    return 15 * std::sin(angle) - 0.1 * speed + 3 * torque;
  }
  void step(double torque) {
    speed += kTimeStep * acceleration(torque);
    angle += kTimeStep * speed;
  }

  double angle = std::numbers::pi;
  double speed = 0;
};

/// Rows of (angle, speed, torque), and the acceleration that was measured for each.
Feeds experiments(int64_t count) {
  std::mt19937 generator(1);
  const auto within = [&](double most) {
    return most * (2.0 * generator() / std::mt19937::max() - 1);
  };
  std::vector<double> situations;
  std::vector<double> accelerations;
  for (int64_t i = 0; i < count; ++i) {
    const Pendulum pendulum{within(std::numbers::pi), within(kMostSpeed)};
    const double torque = within(kMostTorque);
    situations.insert(situations.end(), {pendulum.angle, pendulum.speed, torque});
    accelerations.push_back(pendulum.acceleration(torque));
  }
  return {{"situation", NDArray::fromFlat<float>({count, 3}, situations)},
          {"measured", NDArray::vectorOf<float>(accelerations)}};
}

void learnDynamics(const std::filesystem::path& file) {
  const SameDiff sd;
  const SDVariable situation = sd.placeHolder("situation", DataType::FLOAT, {-1, 3});
  const Vars parts = sd.unstack(situation, 1, 3);
  const SDVariable features =
      sd.stack(1, {cos(parts[0]), sin(parts[0]), parts[1] / kMostSpeed, parts[2] / kMostTorque});
  const SDVariable hidden = tanh(Dense(sd, "hidden", 4, 32)(features));
  const SDVariable guess = sd.reshape("acceleration", 10 * Dense(sd, "out", 32, 1)(hidden), {-1});
  sd.mean(square(guess - sd.placeHolder("measured", DataType::FLOAT, {-1}))).markAsLoss();
  sd.setTrainingConfig({.updater = Adam(CosineSchedule(ScheduleType::EPOCH, 1e-2, 100))});
  const History history = sd.fit(ArrayDataSet(experiments(4096)), 100, {.showProgress = false});
  std::printf("the network is off by %.3f rad/s^2\n", std::sqrt(history.epochLosses.back()));
  sd.save(file);
}

/// (angle and speed, the torque of each step) gives the cost of that plan, and its gradient.
Function compileCost(const SameDiff& dynamics) {
  const SameDiff sd;
  const SDVariable start = sd.placeHolder("start", DataType::FLOAT, {2});
  const SDVariable plan = sd.placeHolder("plan", DataType::FLOAT, {kHorizon});
  const ScanResult rollout =
      sd.scan({start[0], start[1]}, {plan}, [&](const Vars& state, const Vars& torque) {
        const SDVariable situation =
            sd.reshape(sd.stack(0, {state[0], state[1], torque[0]}), {1, 3});
        const SDVariable acceleration =
            sd.include("dynamics", dynamics, {"acceleration"}, {{"situation", situation}})[0];
        const SDVariable speed = state[1] + kTimeStep * acceleration[0];
        const SDVariable angle = state[0] + kTimeStep * speed;
        // Far from the top it aims for the energy that gets it there.
        const SDVariable height = cos(angle) - 1;
        const SDVariable cost =
            square(square(speed) / 30 + height) - 0.3 * height + 1e-3 * square(torque[0]);
        return ScanResult{{angle, speed}, {cost}};
      });
  const SDVariable cost = sd.sum(rollout.outputs[0]);
  return sd.compile({start, plan}, {cost, sd.gradients(cost, {plan})[0]}, {.realtime = true});
}

class Controller {
 public:
  explicit Controller(const SameDiff& dynamics) : cost_(compileCost(dynamics)) {}

  /// Improves the last plan, and gives its first torque.
  double torqueFor(const Pendulum& pendulum) {
    constexpr int kIterations = 30;
    start_.data<float>()[0] = static_cast<float>(pendulum.angle);
    start_.data<float>()[1] = static_cast<float>(pendulum.speed);
    const std::span<float> plan = plan_.data<float>();
    std::shift_left(plan.begin(), plan.end(), 1);
    float stride = 1;
    float best = costOf(plan_, slope_);
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      std::ranges::transform(
          plan, slope_.data<float>(), trial_.data<float>().begin(), [&](float torque, float slope) {
            return std::clamp<float>(torque - stride * slope, -kMostTorque, kMostTorque);
          });
      const float cost = costOf(trial_, trialSlope_);
      stride *= cost < best ? 2 : 0.25F;
      if (!(cost < best)) continue;
      best = cost;
      std::ranges::copy(trial_.data<float>(), plan.begin());
      std::swap(slope_, trialSlope_);
    }
    return plan[0];
  }

 private:
  float costOf(const NDArray& plan, const NDArray& slope) {
    cost_.run({start_, plan}, {value_, slope});
    return value_.item<float>();
  }

  Function cost_;
  NDArray start_ = NDArray::zeros({2});
  NDArray value_ = NDArray::zeros({});
  NDArray plan_ = NDArray::ones({kHorizon});
  NDArray slope_ = NDArray::zeros({kHorizon});
  NDArray trial_ = NDArray::zeros({kHorizon});
  NDArray trialSlope_ = NDArray::zeros({kHorizon});
};

}  // namespace

int main() {
  const std::filesystem::path file = "dynamics.tlg";
  learnDynamics(file);
  Controller controller(SameDiff::load(file));

  constexpr int kSteps = 200;
  constexpr int kStepsToHold = 60;
  Pendulum pendulum;
  double worst = 0;
  for (int step = 1; step <= kSteps; ++step) {
    pendulum.step(controller.torqueFor(pendulum));
    const double tilt = std::remainder(pendulum.angle, 2 * std::numbers::pi);
    if (step % 20 == 0) std::printf("%4.1f s: %+.2f rad from the top\n", step * kTimeStep, tilt);
    if (step > kSteps - kStepsToHold) worst = std::max(worst, std::abs(tilt));
  }
  std::printf("in the last %.0f s it stayed within %.3f rad of the top\n", kStepsToHold * kTimeStep,
              worst);
  return worst < 0.1 ? 0 : 1;
}
