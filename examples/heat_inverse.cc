// Recovers the conductivity of a plate from its steady temperatures. Conjugate gradients solve the
// sparse heat equation, and the gradient comes from one more solve, not from their iterations.

#include <cmath>
#include <cstdio>
#include <vector>

#include <tapeless/tapeless.h>

namespace {

using namespace tapeless;

constexpr int64_t kSide = 16;
constexpr int64_t kCells = kSide * kSide;
constexpr int64_t kExperiments = 3;

/// The array [cells, columns] of `valueAt(x, y, column)`, with x and y between 0 and 1.
template <class Function>
NDArray overPlate(int64_t columns, const Function& valueAt) {
  const auto centre = [](int64_t i) { return (static_cast<double>(i) + 0.5) / kSide; };
  std::vector<double> values;
  for (int64_t i = 0; i < kCells * columns; ++i) {
    values.push_back(
        valueAt(centre(i / columns % kSide), centre(i / columns / kSide), i % columns));
  }
  return NDArray::fromFlat({kCells, columns}, values);
}

/// Heat flows between neighbouring cells, and each cell loses some to the air.
class Plate {
 public:
  explicit Plate(const SameDiff& sd) : sd_(sd) {
    std::vector<int64_t> pairs;
    for (int64_t cell = 0; cell < kCells; ++cell) {
      if (cell % kSide > 0) pairs.insert(pairs.end(), {cell, cell - 1});
      if (cell >= kSide) pairs.insert(pairs.end(), {cell, cell - kSide});
    }
    neighbours_ = sd.constant(NDArray::fromFlat({std::ssize(pairs) / 2, 2}, pairs));
    const Vars ends = sd.unstack(neighbours_, 1, 2);
    indices_ = sd.concat(0, {sd.stack(1, {ends[0], ends[0]}), sd.stack(1, {ends[1], ends[1]}),
                             neighbours_, sd.reverse(neighbours_, 1)});
  }

  /// The temperatures [cells, experiments] under these `sources` of heat.
  SDVariable temperatures(const SDVariable& conductivities, const SDVariable& sources) const {
    const SDVariable links = 1 / sd_.gather(1 / conductivities, neighbours_, 0).mean({1, 2});
    const SDVariable entries = sd_.concat(0, {links, links, -links, -links});
    // If A u = b, and the symmetric A also solves A v = du, then db = v and dA = -v u'.
    const auto rule = [&](const Vars& in, const Vars& u, const Vars& du) {
      const SDVariable v = solve(in[0], du[0]);
      return Vars{sd_.vjp({times(in[0], sd_.stopGradient(u[0]))}, {in[0]}, {-v})[0], v};
    };
    return sd_.customGradient(
        {entries, sources}, [&](const Vars& in) { return solve(in[0], in[1]); }, rule)[0];
  }

 private:
  SDVariable times(const SDVariable& entries, const SDVariable& u) const {
    constexpr double kLossToAir = 0.05;
    return sd_.linalg().sparseMmul(indices_, entries, {kCells, kCells}, u) + kLossToAir * u;
  }

  /// By conjugate gradients. The state is the solution, the residual and the direction.
  SDVariable solve(const SDVariable& entries, const SDVariable& b) const {
    const SDVariable enough = 1e-20 * square(b).sum();
    const auto goesOn = [&](const Vars& state) { return square(state[1]).sum() > enough; };
    const auto iterate = [&](const Vars& state) {
      const SDVariable image = times(entries, state[2]);
      const SDVariable before = square(state[1]).sum();
      const SDVariable step = before / (state[2] * image).sum();
      const SDVariable residual = state[1] - step * image;
      return Vars{state[0] + step * state[2], residual,
                  residual + square(residual).sum() / before * state[2]};
    };
    return sd_.whileLoop({sd_.zerosLike(b), b, b}, goesOn, iterate)[0];
  }

  const SameDiff& sd_;
  SDVariable neighbours_, indices_;
};

}  // namespace

int main() {
  const SameDiff sd;
  const Plate plate(sd);
  // The plate is heated more on its right, at its top, or in stripes.
  const SDVariable sources = sd.constant(overPlate(kExperiments, [](double x, double y, int64_t k) {
    return k == 0 ? x : k == 1 ? y : std::sin(9 * (x + y));
  }));
  const SDVariable truth = sd.constant(overPlate(1, [](double x, double y, int64_t /*column*/) {
    return 1 + 2 * std::exp(-30 * (std::pow(x - 0.35, 2) + std::pow(y - 0.6, 2)));
  }));
  const SDVariable observed = sd.constant(plate.temperatures(truth, sources).eval());

  const SDVariable found = exp(sd.var("logConductivity", DataType::DOUBLE, {kCells, 1}));
  square(plate.temperatures(found, sources) - observed).sum().markAsLoss();
  const SDVariable worstError = sd.max(abs(found / truth - 1));
  std::printf("the first guess is off by up to %.0f%%\n", 100 * worstError.eval().item());
  const MinimizeResult result = sd.minimize({}, Lbfgs{});
  const double error = worstError.eval().item();
  std::printf("after %d iterations, by up to %.2f%%\n", static_cast<int>(result.iterations),
              100 * error);
  std::puts(error < 0.01 ? "recovered every cell to 1%" : "NOT recovered");
  return error < 0.01 ? 0 : 1;
}
