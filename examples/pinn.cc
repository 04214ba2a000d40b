// Solves Poisson's equation on the unit square with a network whose loss holds its own second
// derivatives: the Laplacian of u is -2 pi^2 sin(pi x) sin(pi y), and u is 0 on the edge.

#include <cstdio>
#include <numbers>
#include <vector>

#include <tapeless/tapeless.h>

namespace {

using namespace tapeless;
using std::numbers::pi;

/// The centres of the cells of an n by n grid, as [n * n, 2].
NDArray gridPoints(int n) {
  std::vector<double> coordinates;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      coordinates.insert(coordinates.end(), {(i + 0.5) / n, (j + 0.5) / n});
    }
  }
  return NDArray::fromFlat({n * n, 2}, coordinates);
}

SDVariable network(const SameDiff& sd, SDVariable h) {
  for (const int width : {20, 20, 1}) {
    const SDVariable w = sd.var(WeightInit::Xavier, DataType::DOUBLE, {h.getShape()[1], width});
    h = sd.nn().linear(h, w, sd.var(DataType::DOUBLE, {width}));
    if (width > 1) h = tanh(h);
  }
  return sd.squeeze(h, 1);
}

}  // namespace

int main() {
  const SameDiff sd;
  const SDVariable points = sd.placeHolder("points", DataType::DOUBLE, {-1, 2});
  // The factor is 0 on the edge, which meets the boundary condition exactly.
  const SDVariable u = 16 * sd.prod(points * (1 - points), 1) * network(sd, 2 * points - 1);
  const SDVariable exact = sd.prod(sin(pi * points), 1);

  // Each u depends on its own point alone, so the gradient of their sum holds all their slopes.
  const Vars slopes = sd.unstack(sd.gradients(u, {points})[0], 1, 2);
  SDVariable laplacian = sd.zerosLike(u);
  for (const int axis : {0, 1}) {
    laplacian += sd.unstack(sd.gradients(slopes[axis], {points})[0], 1, 2)[axis];
  }
  sd.mean("loss", square(laplacian + 2 * pi * pi * exact)).markAsLoss();

  const SDVariable error = sd.max(abs(u - exact));
  const Feeds training = {{points, gridPoints(20)}};
  const Feeds testing = {{points, gridPoints(101)}};

  const Trainer adam = sd.trainer("adam", {.updater = Adam(5e-3)});
  double loss = 0;
  for (int step = 0; step < 500; ++step) loss = adam.step(training).loss;
  std::printf("Adam:   loss %.2e, largest error %.2e\n", loss, error.eval(testing).item());

  loss = sd.minimize(training, Lbfgs{.history = 50, .maxIterations = 1000}).loss;
  const double largest = error.eval(testing).item();
  std::printf("L-BFGS: loss %.2e, largest error %.2e\n", loss, largest);
  std::puts(largest < 1e-4 ? "solved to 1e-4" : "NOT solved");
  return largest < 1e-4 ? 0 : 1;
}
