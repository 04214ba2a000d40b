// Simulation and statistics: loops, higher derivatives and linear algebra.

#include "model.h"

namespace bench {
namespace {

Steps pendulums(int64_t count, int64_t steps) {
  Model m(DataType::DOUBLE);
  const SDVariable k = m.parameter({count});
  const SDVariable c = m.parameter({count});
  const SDVariable forces = m.data({steps, count});
  const Vars start = {m.data({count}), m.data({count})};
  const Vars last = m.sd.scan(start, {forces},
                              [&](const Vars& state, const Vars& force) {
                                const SDVariable& q = state[0];
                                const SDVariable v = state[1] + 0.01 * (force[0] - exp(k) * sin(q) -
                                                                        0.1 * exp(c) * state[1]);
                                return ScanResult{.carry = {q + 0.01 * v, v}};
                              })
                        .carry;
  return m.training(m.sd.mean(last[0] * last[0] + last[1] * last[1]));
}

Steps pinn(int64_t points, int64_t width) {
  Model m;
  const Layer network = m.network({2, width, width, width, 1}, squash);
  const SDVariable x = m.data({points, 2});
  const SDVariable f = m.data({points});
  const auto slopeAlong = [&](const SDVariable& y, int axis) {
    return m.sd.unstack(m.sd.gradients(y, {x})[0], 1, 2)[axis];
  };
  const SDVariable u = network(x);
  const SDVariable residual =
      slopeAlong(slopeAlong(u, 0), 0) + slopeAlong(slopeAlong(u, 1), 1) - f - 1;
  return m.training(m.sd.mean(residual * residual));
}

Steps likelihood(int64_t rows, int64_t columns) {
  Model m;
  const SDVariable mean = m.parameter({columns});
  const SDVariable logScale = m.parameter({columns}, 0.5);
  const SDVariable z = (m.data({rows, columns}, 3) - mean) * exp(-logScale);
  return m.training(-m.sd.mean(m.sd.math().logSumExp(-0.5 * z * z - logScale, 1)));
}

/// After SchNet: 16 molecules of 32 atoms, each with 16 neighbours.
Steps potential() {
  constexpr int64_t kMolecules = 16;
  constexpr int64_t kEach = 32;
  constexpr int64_t kNeighbours = 16;
  constexpr int64_t kBasis = 20;
  constexpr int64_t kWidth = 64;
  constexpr int64_t kAtoms = kMolecules * kEach;
  constexpr int64_t kPairs = kAtoms * kNeighbours;
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable positions = m.data({kAtoms, 3}, 2);
  const SDVariable species = m.labels({kAtoms}, 8);
  const std::vector<int64_t> offsets = m.integers({kPairs}, kEach - 1).toVector<int64_t>();
  const SDVariable i =
      m.fed(tabulated({kPairs}, DataType::INT64, [](int64_t pair) { return pair / kNeighbours; }));
  const SDVariable j = m.fed(tabulated({kPairs}, DataType::INT64, [&](int64_t pair) {
    const int64_t atom = pair / kNeighbours;
    return atom / kEach * kEach + (atom + 1 + offsets[pair]) % kEach;
  }));
  const SDVariable molecule =
      m.fed(tabulated({kAtoms}, DataType::INT64, [](int64_t atom) { return atom / kEach; }));

  const SDVariable r = sd.gather(positions, j, 0) - sd.gather(positions, i, 0);
  const SDVariable distance = sqrt(square(r).sum(true, 1));
  const SDVariable basis = exp(-square(distance - sd.linspace(DataType::FLOAT, 0, 6, kBasis)));
  SDVariable h = sd.gather(m.parameter({8, kWidth}), species, 0);
  for (int layer = 0; layer < 2; ++layer) {
    const SDVariable filter = m.network({kBasis, kWidth, kWidth}, swish)(basis);
    const SDVariable messages = sd.gather(m.dense(kWidth, kWidth)(h), j, 0) * filter;
    h += m.network({kWidth, kWidth, kWidth}, swish)(sd.unsortedSegmentSum(messages, i, kAtoms));
  }
  const SDVariable energies =
      sd.unsortedSegmentSum(m.network({kWidth, 32, 1}, swish)(h), molecule, kMolecules);
  const SDVariable forces = -sd.gradients(energies, {positions})[0];
  const SDVariable forceLoss = meanSquare(forces - m.data({kAtoms, 3}, 0.01));
  return m.training(1e4 * forceLoss + 0.01 * meanSquare(energies - m.data({kMolecules, 1})));
}

Steps perSample() {
  constexpr int64_t kBatch = 64;
  Model m;
  const Layer network = m.network({100, 256, 128, 10}, relu);
  const Vars batch = {m.data({kBatch, 100}), m.labels({kBatch}, 10)};
  return m.computing(m.sd.vmap(batch, [&](const Vars& example) {
    return m.sd.gradients(m.crossEntropy(network(example[0]), example[1]), m.parameters);
  }));
}

Steps hessian() {
  Model m;
  const SDVariable x = m.data({30});
  const SDVariable y = m.network({30, 128, 128, 30}, squash)(x);
  return m.computing({m.sd.jacobian(y, x), m.sd.hessian(square(y).sum(), x)});
}

Steps gaussianProcess() {
  constexpr int64_t kPoints = 500;
  Model m(DataType::DOUBLE);
  const SameDiff& sd = m.sd;
  const SDVariable logLengths = m.parameter({4}, 0.5);
  const SDVariable logSignal = m.zeros({});
  const SDVariable logNoise = m.zeros({});
  const SDVariable x = m.data({kPoints, 4}, 2) * exp(-logLengths);
  const SDVariable y = m.data({kPoints, 1});
  const SDVariable norms = square(x).sum(true, 1);
  const SDVariable distances = norms + sd.transpose(norms) - 2 * x.mmul(sd.transpose(x));
  const SDVariable k = exp(logSignal) * exp(-0.5 * distances) +
                       exp(logNoise) * sd.math().eye(kPoints, kPoints, DataType::DOUBLE);
  const SDVariable l = sd.linalg().cholesky(k);
  const SDVariable z = sd.linalg().triangularSolve(l, y);
  return m.training(0.5 * square(z).sum() + log(sd.math().diagPart(l)).sum(), Adam(1e-2));
}

/// Fits the speeds of a wave equation to the field after 100 steps.
Steps stencil() {
  constexpr int64_t kSide = 128;
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable speeds = 0.2 * exp(m.parameter({kSide, kSide}, 0.2));
  const SDVariable start = m.data({kSide, kSide});
  const SDVariable source = m.data({kSide, kSide}, 0.1);
  const SDVariable wavelet = m.data({100});
  const ScanResult run =
      sd.scan({start, start}, {wavelet}, [&](const Vars& state, const Vars& now) {
        const SDVariable& u = state[0];
        const SDVariable padded = sd.nn().pad(u, {{1, 1}, {1, 1}});
        const auto at = [&](int64_t row, int64_t column) {
          return sd.slice(padded, {row, column}, {kSide, kSide});
        };
        const SDVariable laplacian = at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4 * u;
        return ScanResult{.carry = {2 * u - state[1] + speeds * laplacian + now[0] * source, u}};
      });
  return m.training(meanSquare(run.carry[0] - m.data({kSide, kSide})));
}

Steps kalman() {
  constexpr int64_t kSize = 6;
  Model m(DataType::DOUBLE);
  const SameDiff& sd = m.sd;
  const SDVariable a = m.weight({kSize, kSize});
  const SDVariable h = m.parameter({kSize, kSize});
  const SDVariable q = sd.math().diag(exp(m.parameter({kSize})));
  const SDVariable r = sd.math().diag(exp(m.parameter({kSize})));
  const Vars start = {sd.zero(DataType::DOUBLE, {kSize}),
                      sd.math().eye(kSize, kSize, DataType::DOUBLE)};
  const ScanResult run =
      sd.scan(start, {m.data({500, kSize})}, [&](const Vars& state, const Vars& y) {
        const SDVariable mean = a.mmul(state[0]);
        const SDVariable p = a.mmul(state[1]).mmul(sd.transpose(a)) + q;
        const SDVariable hp = h.mmul(p);
        const SDVariable s = hp.mmul(sd.transpose(h)) + r;
        const SDVariable error = y[0] - h.mmul(mean);
        const SDVariable gain = sd.transpose(sd.linalg().solve(s, hp));
        return ScanResult{
            .carry = {mean + gain.mmul(error), p - gain.mmul(hp)},
            .outputs = {error.dot(sd.linalg().solve(s, error)) + sd.linalg().logdet(s)}};
      });
  return m.training(0.5 * run.outputs[0].mean());
}

Steps nbody() {
  constexpr int64_t kBodies = 1000;
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable x = m.data({kBodies, 3});
  const SDVariable mass = m.data({kBodies}, 0.5) + 1;
  const SDVariable squares = square(sd.expandDims(x, 1) - sd.expandDims(x, 0)).sum(-1);
  const SDVariable energy = -0.5 * (sd.expandDims(mass, 1) * mass * rsqrt(squares + 0.01)).sum();
  return m.computing({energy, sd.gradients(energy, {x})[0]});
}

}  // namespace

Workloads simulations() {
  return {
      {"pendulums", [] { return pendulums(64, 1000); }},
      {"stencil", stencil},
      {"nbody", nbody},
      {"pinn", [] { return pinn(1024, 64); }},
      {"potential", potential},
      {"likelihood", [] { return likelihood(4096, 1024); }},
      {"kalman", kalman},
      {"gaussian_process", gaussianProcess},
      {"hessian", hessian},
      {"per_sample", perSample},
  };
}

}  // namespace bench
