// Spectra, sparse matrices and distributions.

#include "model.h"

namespace bench {
namespace {

/// Fits eight waveforms to the magnitudes of others, on a linear and a logarithmic scale.
Steps stftLoss() {
  constexpr int64_t kFrame = 2048;
  const Shape shape = {8, 32768};
  Model m;
  const SDVariable window = m.sd.signal().hannWindow(kFrame);
  const auto magnitudes = [&](const SDVariable& x) {
    return abs(m.sd.signal().stft(x, window, {.fftLength = kFrame, .hop = 512}));
  };
  const SDVariable made = magnitudes(m.parameter(shape));
  const SDVariable wanted = magnitudes(m.data(shape));
  return m.training(meanSquare(made - wanted) + meanSquare(log(made + 0.1) - log(wanted + 0.1)));
}

/// Fits the first vorticity of a forced two-dimensional flow to that after 100 steps.
Steps spectralSolver() {
  constexpr int64_t kSide = 64;
  constexpr double kTimeStep = 0.02;
  Model m;
  const SameDiff& sd = m.sd;
  const auto spectrum = [&](const SDVariable& x) { return sd.signal().rfft(x, {0, 1}); };
  const auto field = [&](const SDVariable& z) { return sd.signal().irfft(z, kSide, {0, 1}); };
  const SDVariable kx = m.fed(tabulated({kSide, 1}, DataType::FLOAT,
                                        [](int64_t i) { return i < kSide / 2 ? i : i - kSide; }));
  const SDVariable ky =
      m.fed(tabulated({kSide / 2 + 1}, DataType::FLOAT, [](int64_t i) { return i; }));
  const SDVariable squares = kx * kx + ky * ky;
  const SDVariable inverse = 1 / sd.scalarMax(squares, 1);
  const SDVariable decay =
      exp(-1e-3 * kTimeStep * squares) * (squares < 400).castTo(DataType::FLOAT);
  const SDVariable byX = sd.math().complex(sd.zerosLike(kx), kx);
  const SDVariable byY = sd.math().complex(sd.zerosLike(ky), ky);

  const SDVariable start = spectrum(m.parameter({kSide, kSide}, 4)) * decay;
  const SDVariable force = spectrum(m.data({kSide, kSide}));
  const ScanResult run = sd.scan({start}, {m.data({100})}, [&](const Vars& state, const Vars& now) {
    const SDVariable& w = state[0];
    const SDVariable stream = w * inverse;
    const SDVariable carried =
        field(byY * stream) * field(byX * w) - field(byX * stream) * field(byY * w);
    return ScanResult{.carry = {decay * (w + kTimeStep * (now[0] * force - spectrum(carried)))}};
  });
  return m.training(meanSquare(field(run.carry[0]) - m.data({kSide, kSide})), Adam(1e-2));
}

/// The coordinates of the five-point stencil on a square grid, row by row.
std::vector<int64_t> stencilCoordinates(int64_t side) {
  std::vector<int64_t> coordinates;
  for (int64_t node = 0; node < side * side; ++node) {
    for (const int64_t other : {node - side, node - 1, node, node + 1, node + side}) {
      const bool isInLine = other / side == node / side || other % side == node % side;
      if (other >= 0 && other < side * side && isInLine) {
        coordinates.insert(coordinates.end(), {node, other});
      }
    }
  }
  return coordinates;
}

/// Fits the entries of a Laplacian, and the first state, to the state after 20 steps of diffusion.
Steps sparseLaplacian() {
  constexpr int64_t kSide = 200;
  constexpr int64_t kNodes = kSide * kSide;
  Model m;
  const SameDiff& sd = m.sd;
  const std::vector<int64_t> coordinates = stencilCoordinates(kSide);
  const int64_t entries = std::ssize(coordinates) / 2;
  const SDVariable indices = sd.constant(NDArray::fromFlat({entries, 2}, coordinates));
  const SDVariable stencil = m.fed(tabulated({entries}, DataType::FLOAT, [&](int64_t i) {
    return coordinates[2 * i] == coordinates[2 * i + 1] ? -4 : 1;
  }));
  const SDVariable values = stencil * exp(m.parameter({entries}, 0.1));
  const SDVariable start = m.parameter({kNodes});
  const SDVariable timeSteps = 0.1 + m.data({20}, 0.05);
  const ScanResult run = sd.scan({start}, {timeSteps}, [&](const Vars& u, const Vars& dt) {
    const SDVariable flow = sd.linalg().sparseMmul(indices, values, {kNodes, kNodes}, u[0]);
    return ScanResult{.carry = {u[0] + dt[0] * flow}};
  });
  return m.training(meanSquare(run.carry[0] - m.data({kNodes}, 0.1)));
}

/// A gamma regression of 100,000 observations, with an intercept and a shape for each group.
Steps hierarchicalGamma() {
  constexpr int64_t kGroups = 1000;
  constexpr int64_t kObservations = 100'000;
  Model m;
  const SameDiff& sd = m.sd;
  const SDVariable intercepts = m.parameter({kGroups});
  const SDVariable logShapes = m.parameter({kGroups}, 2);
  const SDVariable slope = m.zeros({});
  const SDVariable centre = m.zeros({});
  const SDVariable logSpread = m.zeros({});
  const SDVariable group = m.labels({kObservations}, kGroups);
  const SDVariable x = m.data({kObservations});
  const SDVariable y = m.data({kObservations}) + 1.1;

  const SDVariable shape = sd.gather(exp(logShapes), group, 0);
  const SDVariable rate = shape * exp(-(sd.gather(intercepts, group, 0) + slope * x));
  const SDVariable logJoint = dist::Gamma(shape, rate).logProb(y).sum() +
                              dist::Normal(centre, exp(logSpread)).logProb(intercepts).sum() +
                              dist::Normal(0, 1).logProb(logShapes).sum();
  return m.training(-logJoint / kObservations, Adam(1e-2));
}

}  // namespace

Workloads science() {
  return {
      {"stft_loss", stftLoss},
      {"spectral_solver", spectralSolver},
      {"sparse_laplacian", sparseLaplacian},
      {"hierarchical_gamma", hierarchicalGamma},
  };
}

}  // namespace bench
