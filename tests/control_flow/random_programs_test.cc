// One random program is run twice: as a graph, and in plain C++ control flow on numbers that carry
// their own first and second derivatives.

#include <array>
#include <cmath>
#include <functional>
#include <sstream>

#include <catch2/generators/catch_generators_range.hpp>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

constexpr int kWidth = 3;

/// A value, its derivatives along two directions, and its second derivative along both.
struct HyperDual {
  double value = 0, first = 0, second = 0, both = 0;

  HyperDual operator+(const HyperDual& o) const {
    return {value + o.value, first + o.first, second + o.second, both + o.both};
  }
  HyperDual operator*(const HyperDual& o) const {
    return {value * o.value, first * o.value + value * o.first, second * o.value + value * o.second,
            both * o.value + first * o.second + second * o.first + value * o.both};
  }
  HyperDual sine() const {
    const double s = std::sin(value);
    const double c = std::cos(value);
    return {s, c * first, c * second, c * both - s * first * second};
  }
};

struct PlainBackend {
  using Vec = std::array<HyperDual, kWidth>;
  using State = std::array<Vec, 2>;
  std::array<Vec, kWidth> matrix;

  static Vec zip(Vec a, const Vec& b, const auto& f) {
    for (int i = 0; i < kWidth; ++i) a[i] = f(a[i], b[i]);
    return a;
  }
  static Vec add(const Vec& a, const Vec& b) { return zip(a, b, std::plus()); }
  static Vec mul(const Vec& a, const Vec& b) { return zip(a, b, std::multiplies()); }
  static Vec sine(const Vec& a) {
    return zip(a, a, [](const HyperDual& x, const HyperDual&) { return x.sine(); });
  }
  static HyperDual total(const Vec& a) { return a[0] + a[1] + a[2]; }
  Vec product(const Vec& a) const {
    Vec result{};
    for (int i = 0; i < kWidth; ++i) result = add(result, mul({a[i], a[i], a[i]}, matrix[i]));
    return result;
  }
  Vec rowChosenBy(const Vec& a) const { return matrix[total(a).value > 0.1 ? 2 : 0]; }
  static Vec branch(bool /*withSwitch*/, const Vec& test, const auto& ifTrue, const auto& ifFalse) {
    return total(test).value > 0.1 ? ifTrue(test) : ifFalse(test);
  }
  static State repeat(State state, const auto& body) {
    for (int i = 0; i < 3 && total(state[0]).value < 0.9; ++i) state = body(state);
    return state;
  }
  State scanRows(Vec carry, const auto& body) const {
    Vec stacked{};
    for (const Vec& row : matrix) {
      const State step = body(State{carry, row});
      carry = step[0];
      stacked = add(stacked, step[1]);
    }
    return {carry, stacked};
  }
  static Vec recompute(const Vec& a, const auto& body) { return body(a); }
};

struct GraphBackend {
  using Vec = SDVariable;
  using State = std::array<Vec, 2>;
  const SameDiff& sd;
  SDVariable matrix;
  bool hasBareSwitches = true;

  static Vec add(const Vec& a, const Vec& b) { return a + b; }
  static Vec mul(const Vec& a, const Vec& b) { return a * b; }
  Vec sine(const Vec& a) const { return sd.math().sin(a); }
  Vec product(const Vec& a) const { return sd.mmul(a, matrix); }
  Vec rowChosenBy(const Vec& a) const {
    return sd.gather(matrix, sd.castTo(sd.sum(a) > 0.1, DataType::INT32) * 2, 0);
  }
  Vec branch(bool withSwitch, const Vec& test, const auto& ifTrue, const auto& ifFalse) const {
    const SDVariable predicate = sd.sum(test) > 0.1;
    if (!withSwitch || !hasBareSwitches) {
      return sd.ifCond(predicate, [&] { return ifTrue(test); }, [&] { return ifFalse(test); });
    }
    const Vars sides = sd.switchOp(test, predicate);
    return sd.merge(ifTrue(sides[1]) + sd.zerosLike(sides[1]),
                    ifFalse(sides[0]) + sd.zerosLike(sides[0]));
  }
  State repeat(const State& state, const auto& body) const {
    const Vars last = sd.whileLoop(
        {sd.constant(0), state[0], state[1]},
        [&](const Vars& v) { return sd.math().logicalAnd(v[0] < 3, sd.sum(v[1]) < 0.9); },
        [&](const Vars& v) {
          const State next = body(State{v[1], v[2]});
          return Vars{v[0] + 1, next[0], next[1]};
        });
    return {last[1], last[2]};
  }
  State scanRows(const Vec& start, const auto& body) const {
    const ScanResult r = sd.scan({start}, {matrix}, [&](const Vars& carry, const Vars& row) {
      const State step = body(State{carry[0], row[0]});
      return ScanResult{{step[0]}, {step[1]}};
    });
    return {r.carry[0], sd.sum(r.outputs[0], 0)};
  }
  Vec recompute(const Vec& a, const auto& body) const {
    return sd.recompute({a}, [&](const Vars& v) { return body(v[0]); })[0];
  }
};

/// Adds a few random values to those in `scope`, and gives the last.
template <class Backend, class Vec = typename Backend::Vec>
Vec randomBlock(const Backend& b, std::vector<Vec> scope, RandomStream random, int depth) {
  using State = typename Backend::State;
  for (uint64_t statement = 0; statement < 2 + random.bits(0) % 2; ++statement) {
    const RandomStream r = random.branch(statement);
    const Vec x = scope.back();
    const Vec y = scope[r.bits(1) % scope.size()];
    const auto nested = [&](uint64_t which, std::initializer_list<Vec> more) {
      std::vector<Vec> inner = scope;
      inner.insert(inner.end(), more);
      return randomBlock(b, inner, r.branch(which), depth - 1);
    };
    const auto step = [&](const State& s) {
      const Vec next = b.sine(nested(0, {s[1], s[0]}));
      return State{next, r.bits(2) % 2 == 0 ? s[0] : b.mul(s[1], next)};
    };
    const auto first = [&](const Vec& v) { return nested(0, {v}); };
    const auto second = [&](const Vec& v) { return r.bits(2) % 2 == 0 ? y : nested(1, {v}); };
    const uint64_t kind = r.bits(3) % (depth > 0 ? 11 : 4);
    if (kind == 0) scope.push_back(b.add(x, y));
    if (kind == 1) scope.push_back(b.sine(b.mul(x, y)));
    if (kind == 2) scope.push_back(b.sine(b.product(y)));
    if (kind == 3) scope.push_back(b.mul(x, b.rowChosenBy(y)));
    if (kind == 4 || kind == 5) scope.push_back(b.branch(kind == 5, x, first, second));
    if (kind == 6) scope.push_back(b.recompute(x, first));
    if (kind >= 7) {
      const State last = kind <= 8 ? b.repeat(State{x, y}, step) : b.scanRows(x, step);
      scope.insert(scope.end(), {last[1], b.add(last[0], last[1])});
    }
  }
  return scope.back();
}

/// Row 0 is the input, and the others the matrix.
std::array<double, 3> plainResults(const std::array<NDArray, 3>& pointAndDirections,
                                   uint64_t seed) {
  std::array<PlainBackend::Vec, kWidth + 1> rows;
  for (int i = 0; i <= kWidth; ++i) {
    for (int j = 0; j < kWidth; ++j) {
      const auto& [point, u, v] = pointAndDirections;
      rows[i][j] = {point.getScalar({i, j}), u.getScalar({i, j}), v.getScalar({i, j})};
    }
  }
  const PlainBackend backend{{rows[1], rows[2], rows[3]}};
  const HyperDual y = PlainBackend::total(randomBlock(backend, {rows[0]}, RandomStream(seed), 3));
  return {y.value, y.first, y.both};
}

}  // namespace

TEST_CASE("nested conditionals and loops agree with plain C++, to the second derivative") {
  const uint64_t seed = GENERATE(range(uint64_t{0}, uint64_t{40}));
  CAPTURE(seed);
  const std::array given = {normalArray({kWidth + 1, kWidth}, seed) * 0.6,
                            normalArray({kWidth + 1, kWidth}, 1000),
                            normalArray({kWidth + 1, kWidth}, 1001)};
  const std::array<double, 3> expected = plainResults(given, seed);

  const SameDiff sd;
  const SDVariable point =
      sd.placeHolder("point", DataType::DOUBLE, {kWidth + 1, seed % 2 == 0 ? kWidth : -1});
  const auto build = [&](const std::string& name, bool hasBareSwitches) {
    const GraphBackend backend{sd, sd.gather(point, {1, 2, 3}, 0), hasBareSwitches};
    return sd.sum(
        name, randomBlock(backend, {sd.gather(point, sd.constant(0), 0)}, RandomStream(seed), 3));
  };
  const SDVariable y = build("y", true);
  const SDVariable slope = sd.sum(sd.gradients(y, {point})[0] * sd.constant(given[1]));
  const SDVariable curve = sd.sum(sd.gradients(slope, {point})[0] * sd.constant(given[2]));
  sd.stack("results", 0, {y, slope, curve});

  const Feeds feeds = {{"point", given[0]}};
  CHECK_CLOSE(sd.outputSingle(feeds, "results"), NDArray::vectorOf(expected), 1e-9);
  const SameDiff loaded = reloaded(sd);
  loaded.setOptimize(seed % 4 != 0);
  CHECK_CLOSE(loaded.outputSingle(feeds, "results"), NDArray::vectorOf(expected), 1e-9);

  const auto checkExport = [&](const std::string& name) {
    std::stringstream model;
    sd.exportOnnx(model, {name});
    CHECK_CLOSE(SameDiff::importOnnx(model).outputSingle(feeds, name),
                NDArray::scalarOf(expected[0]), 1e-9);
  };
  checkExport(build("of ifConds", false).name());
  try {
    checkExport("y");
  } catch (const ValueError& error) {
    // A loop that lies behind no switch, but reads from behind one, may have to throw. ONNX cannot.
    CHECK(std::string_view(error.what()).ends_with("a branch that may not be taken"));
  }
}

}  // namespace tapeless
