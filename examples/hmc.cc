// Samples the eight-schools model with Hamiltonian Monte Carlo. Many chains run side by side, and
// the whole sampler is one graph.
//
// The data is from Rubin, "Estimation in parallel randomized experiments" (1981).

#include <cmath>
#include <cstdio>

#include <tapeless/tapeless.h>

namespace {

using namespace tapeless;

constexpr int kChains = 64;
constexpr int kWarmUp = 200;
constexpr int kDraws = 1000;
constexpr int kLeaps = 12;
constexpr int kUnknowns = 10;
// The posterior means, from integrating the schools' effects out, and the rest numerically.
constexpr double kTrueMean = 4.397;
constexpr double kTrueSpread = 3.598;

/// A point holds the mean effect over 5, the logarithm of the spread, and each school's deviation.
struct Schools {
  Schools(const SameDiff& sd, const SDVariable& points)
      : mean(5 * sd.slice(points, {0, 0}, {kChains, 1})),
        spread(exp(sd.slice(points, {0, 1}, {kChains, 1}))),
        deviations(sd.slice(points, {0, 2}, {kChains, 8})) {}

  SDVariable mean, spread, deviations;
};

/// Up to a constant, [chains, 1].
SDVariable logPosterior(const SameDiff& sd, const SDVariable& points) {
  const SDVariable observed = sd.constant(NDArray::vectorOf<double>({28, 8, -3, 7, -1, 1, 18, 12}));
  const SDVariable errors = sd.constant(NDArray::vectorOf<double>({15, 10, 16, 11, 9, 11, 10, 18}));
  const auto [mean, spread, deviations] = Schools(sd, points);
  const SDVariable ofEach = dist::Normal(0, 1).logProb(deviations) +
                            dist::Normal(mean + spread * deviations, errors).logProb(observed);
  // The spread has a half-Cauchy prior. The last term is for sampling its logarithm.
  return ofEach.sum(true, 1) + dist::Normal(0, 5).logProb(mean) +
         dist::StudentT(1, 0, 5).logProb(spread) + log(spread);
}

/// Follows a trajectory from each point, and keeps its end by Metropolis's rule.
SDVariable transition(const SameDiff& sd, const SDVariable& points) {
  const SDVariable step = sd.random().uniform(0.1, 0.4, DataType::DOUBLE, {kChains, 1});
  const auto leap = [&](const Vars& state, const Vars& /*number*/) {
    const SDVariable halfway = state[0] + step / 2 * state[1];
    const SDVariable momenta =
        state[1] + step * sd.gradients(logPosterior(sd, halfway), {halfway})[0];
    return ScanResult{.carry = {halfway + step / 2 * momenta, momenta}};
  };
  const auto energy = [&](const Vars& state) {
    return square(state[1]).sum(true, 1) / 2 - logPosterior(sd, state[0]);
  };
  const Vars start = {points, sd.random().normal(0, 1, DataType::DOUBLE, {kChains, kUnknowns})};
  const Vars end = sd.scan(start, {sd.range(0, kLeaps, 1, DataType::INT64)}, leap).carry;
  const SDVariable allowed = sd.random().exponential(1, DataType::DOUBLE, {kChains, 1});
  return sd.where(end[0], points, energy(end) - energy(start) < allowed);
}

}  // namespace

int main() {
  const SameDiff sd;
  const auto draw = [&](const Vars& points, const Vars& /*number*/) {
    const SDVariable next = transition(sd, points[0]);
    const Schools schools(sd, next);
    return ScanResult{.carry = {next}, .outputs = {schools.mean, schools.spread}};
  };
  const auto run = [&](const Vars& start, int count) {
    return sd.scan(start, {sd.range(0, count, 1, DataType::INT64)}, draw);
  };
  const Vars warm = run({sd.zero(DataType::DOUBLE, {kChains, kUnknowns})}, kWarmUp).carry;
  const Vars draws = run(warm, kDraws).outputs;

  const Vars averages = {draws[0].mean(), draws[1].mean()};
  const Values values = sd.output({}, averages);
  const double mean = values.at(averages[0]).item();
  const double spread = values.at(averages[1]).item();
  std::printf("mean effect %.3f (true %.3f), spread %.3f (true %.3f)\n", mean, kTrueMean, spread,
              kTrueSpread);
  const bool agrees = std::abs(mean - kTrueMean) < 0.08 && std::abs(spread - kTrueSpread) < 0.08;
  std::puts(agrees ? "both agree to 0.08" : "they do NOT agree");
  return agrees ? 0 : 1;
}
