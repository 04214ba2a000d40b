#include <algorithm>
#include <array>

#include "tests/support/checks.h"
#include "tests/support/plans.h"

namespace tapeless {
namespace {

/// Builds a scan from a body, or the same steps one after the other.
struct Stepper {
  const SameDiff& sd;
  bool unrolls;

  Vars operator()(const Vars& start, const Vars& inputs, const ScanBody& body) const {
    ScanResult run = unrolls ? unrolled(start, inputs, body) : sd.scan(start, inputs, body);
    run.carry.insert(run.carry.end(), run.outputs.begin(), run.outputs.end());
    return run.carry;
  }

  ScanResult unrolled(Vars carry, const Vars& inputs, const ScanBody& body) const {
    std::vector<Vars> outputs;
    for (int64_t step = 0; step < inputs[0].getShape()[0]; ++step) {
      Vars items;
      for (const SDVariable& input : inputs) {
        items.push_back(sd.createView(input, {SDIndex::point(step)}));
      }
      const ScanResult result = body(carry, items);
      carry = result.carry;
      outputs.resize(result.outputs.size());
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(result.outputs[i]);
    }
    Vars stacks;
    for (const Vars& steps : outputs) stacks.push_back(sd.stack(0, steps));
    return {carry, stacks};
  }
};

/// Loops over xs [4, 2, 3], from h [2, 3], with w [3, 3] and b [3].
ScanResult stepOf(int kind, const SameDiff& sd, const SDVariable& h, const SDVariable& x,
                  const SDVariable& w, const SDVariable& b) {
  switch (kind) {
    case 0:  // A product before the loop, and one in it.
      return {{tanh(sd.mmul(x, w) + sd.mmul(h, w) + b)}, {h}};
    case 1:  // A product after it.
      return {{sin(h * x)}, {sd.mmul(h, w), sd.mmul(h, x, true, false, false), x, sd.mmul(x, w)}};
    case 2:  // Sums of products, one of them with an invariant.
      return {{sd.mmul(x, w) + (h + sd.mmul(sd.mmul(x, x, false, true, false), x))}};
    case 3:  // A carry that is summed into, but read too.
      return {{h + sd.mmul(x, w)}, {sd.sum(h, 1)}};
    case 4:  // Element-wise, with a scalar slice, a broadcast and a result that is stacked twice.
      return {{cos(h) * b + x}, {h * x, h * x, sd.reshape(x, {6})}};
    case 5:  // Products in a branch.
      return {{sd.ifCond(
          sd.sum(x) > 0, [&] { return h + sd.mmul(x, w); }, [&] { return sd.mmul(h, w); })}};
    default:  // Vectors, a transposed slice, a reduction and a broadcast before the loop.
      return {{tanh(h + sd.mmul(w, sd.max(sd.transpose(x), 1) * b) +
                    sd.mmul(sd.onesLike(x) * sd.mean(x), w))}};
  }
}

}  // namespace

TEST_CASE("work that leaves a loop gives what the unrolled loop gives, to the second derivative") {
  const int kind = GENERATE(0, 1, 2, 3, 4, 5, 6);
  const SameDiff sd;
  const Vars leaves = {sd.var(normalArray({2, 3}, 1)), sd.var(normalArray({4, 2, 3}, 2)),
                       sd.var(normalArray({3, 3}, 3) * 0.5), sd.var(normalArray({3}, 4))};
  std::array<Vars, 2> results;
  for (const bool unrolls : {false, true}) {
    Vars& all = results[unrolls ? 1 : 0];
    Vars latest = all =
        Stepper{sd, unrolls}({leaves[0]}, {leaves[1]}, [&](const Vars& h, const Vars& x) {
          return stepOf(kind, sd, h[0], x[0], leaves[2], leaves[3]);
        });
    for (int order = 1; order <= 2; ++order) {
      SDVariable total = sd.constant(0.0);
      for (const SDVariable& y : latest) total += sd.sum(sin(y));
      latest = sd.gradients(total, leaves);
      all.insert(all.end(), latest.begin(), latest.end());
    }
  }
  const Values together = sd.output({}, results[0]);
  for (size_t i = 0; i < results[0].size(); ++i) {
    CAPTURE(kind, i);
    const NDArray expected = results[1][i].eval();
    CHECK_CLOSE(together.at(results[0][i]), expected, 1e-10);
    CHECK_CLOSE(results[0][i].eval(), expected, 1e-10);
  }
}

TEST_CASE("a recurrence's input products and weight gradients are single products outside it") {
  const SameDiff sd;
  const SDVariable w = sd.var(normalArray({3, 3}, 1));
  const SDVariable u = sd.var(normalArray({5, 3}, 2));
  const auto cell = [&](const Vars& h, const Vars& x) {
    return ScanResult{{tanh(sd.mmul(x[0], u) + sd.mmul(h[0], w))}};
  };
  const Vars last =
      sd.scan({sd.var(normalArray({2, 3}, 3))}, {sd.var(normalArray({9, 2, 5}, 4))}, cell).carry;
  CHECK(countOf(StepKind::Product, last) == 1);
  CHECK(countOf(StepKind::Product, sd.gradients(last[0], {w, u})) == 3);
}

TEST_CASE("a vmap of products and element-wise work needs no loop") {
  const SameDiff sd;
  const SDVariable w = sd.var(normalArray({3, 4}, 1));
  const SDVariable xs = sd.var(normalArray({6, 3}, 2));
  const Vars mapped = sd.vmap({xs}, [&](const Vars& x) { return sd.sum(tanh(sd.mmul(x[0], w))); });
  CHECK(countOf(StepKind::Loop, mapped) == 0);
  CHECK_CLOSE(mapped[0].eval(), sd.sum(tanh(sd.mmul(xs, w)), 1).eval(), 1e-12);
}

TEST_CASE("a vmap that takes its items apart, looks up rows and solves needs no loop either") {
  const SameDiff sd;
  const SDVariable table = sd.var(normalArray({5, 2}, 1));
  const Vars items = {sd.var(normalArray({6, 2}, 2)),
                      sd.constant(NDArray::vectorOf({4, 0, 2, 2, 1, 3}))};
  const Vars mapped = sd.vmap(items, [&](const Vars& x) {
    const Vars parts = sd.unstack(x[0], 0, 2);
    const SDVariable matrix =
        sd.stack(0, {sd.stack(0, {parts[1], sin(parts[0])}), sd.gather(table, x[1], 0)});
    return sd.gradients(sd.linalg().solve(matrix, x[0]), {table, x[0]});
  });
  CHECK(countOf(StepKind::Loop, mapped) == 0);
}

TEST_CASE("a vmap does not repeat a large input that all its items share") {
  const SameDiff sd;
  const SDVariable matrix = sd.placeHolder(DataType::DOUBLE, {300, 300});
  const SDVariable places = sd.placeHolder(DataType::INT64, {90000});
  const Vars mapped = sd.vmap({sd.placeHolder(DataType::DOUBLE, {50, 300, 1})}, [&](const Vars& b) {
    return Vars{sd.linalg().solve(matrix, b[0]),
                sd.scatterAdd(b[0], places, matrix.reshape({-1, 1}))};
  });
  CHECK(planOf(mapped).arenaBytes < 4 * sizeof(double) * 300 * 300);
}

TEST_CASE("a vmap takes in the vmaps inside it, and loops only over an op that has no rule") {
  const SameDiff sd;
  const SDVariable xs =
      sd.var(NDArray::of<double>({{{3, 1, 2}, {0, 5, 4}}, {{7, 9, 8}, {1, 1, 6}}}));
  const Vars mapped = sd.vmap({xs}, [&](const Vars& rows) {
    const SDVariable doubled = sd.vmap(rows, [](const Vars& row) { return row[0] * 2; })[0];
    const Vars halved = sd.whileLoop(
        {sd.max(doubled)}, [](const Vars& v) { return v[0] > 8; },
        [](const Vars& v) { return v[0] / 2; });
    return halved[0] + 1;
  });
  CHECK(mapped[0].eval() == NDArray::vectorOf({6.0, 5.5}));
  const StepKinds kinds = kindsOf(scheduleOf(mapped));
  CHECK(kinds.front() == StepKind::Tiles);
  CHECK(std::ranges::count(kinds, StepKind::Loop) == 1);
  CHECK(kinds.back() == StepKind::Tiles);
}

TEST_CASE("an element-wise loop is right over many tiles and threads, with carries that swap") {
  const int64_t size = GENERATE(1, 33, 100, 2500);
  constexpr int64_t kSteps = 301;
  const SameDiff sd;
  const NDArray rates = normalArray({kSteps}, 1);
  const NDArray start = normalArray({size}, 2);
  const SDVariable first = sd.var(start);
  const ScanResult run =
      sd.scan({first, -first}, {sd.var(rates)}, [](const Vars& v, const Vars& rate) {
        return ScanResult{{v[1], 0.5 * v[0] + rate[0]}, {v[0]}};
      });
  std::vector<double> a = start.toVector<double>();
  std::vector<double> b = (start * -1).toVector<double>();
  std::vector<double> seen;
  for (const double rate : rates.toVector<double>()) {
    seen.insert(seen.end(), a.begin(), a.end());
    for (double& value : a) value = 0.5 * value + rate;
    std::swap(a, b);
  }
  const Values values = sd.output({}, {run.carry[0], run.carry[1], run.outputs[0]});
  CHECK(values.at(run.carry[0]).toVector<double>() == a);
  CHECK(values.at(run.carry[1]).toVector<double>() == b);
  CHECK((values.at(run.outputs[0]).toVector<double>() == seen));
}

}  // namespace tapeless
