#include "tests/pitfalls/pitfall.h"

namespace tapeless::testing {
namespace {

TEST_CASE("A gradient is summed back to the shape of an input that was broadcast") {
  FedGraph g;
  const SDVariable a = g.input(floats({{1}, {2}}));
  const SDVariable b = g.input(floats({10, 20, 30}));
  const SDVariable loss = a * b * g.input(floats({{1, 2, 3}, {4, 5, 6}}));
  CHECK_ARRAY(g.gradient(loss, a), floats({{140}, {320}}));
  CHECK_ARRAY(g.gradient(loss, b), floats({9, 12, 15}));
}

TEST_CASE("A mean of squares uses the gradient that comes in") {
  FedGraph g;
  const SDVariable p = g.input(floats({1, 2}));
  const SDVariable error = g.sd.mean(g.sd.math().squaredDifference(g.sd.zerosLike(p), p));
  CHECK_ARRAY(g.gradient(error * 3, p), floats({3, 6}));
}

TEST_CASE("The gradients of repeated reads add up") {
  FedGraph g;
  const SDVariable x = g.input(floats({5, 6, 7}));
  const SDVariable picked = g.sd.gather(x, g.input(NDArray::of<int64_t>({2, 0, 2, 2})), 0);
  CHECK_ARRAY(g.gradient(picked * g.input(floats({1, 2, 3, 4})), x), floats({2, 0, 8}));
}

TEST_CASE("Of overwrites that collide the last wins, at any thread count") {
  FedGraph g;
  g.sd.setThreads(GENERATE(1, 0));
  constexpr int kWrites = 300000;
  const SDVariable rows = g.sd.math().floorMod(g.sd.range(0, kWrites, 1, DataType::INT64), 2);
  const SDVariable updates = g.input(g.value(g.sd.range(0, kWrites, 1, DataType::FLOAT)));
  const SDVariable y = g.sd.scatterUpdate(g.input(floats({-1, -1, -1})), rows, updates);
  CHECK_ARRAY(g.value(y), floats({kWrites - 2, kWrites - 1, -1}));

  const NDArray winners = NDArray::zeros({kWrites});
  winners.setScalar(1, {kWrites - 2}).setScalar(1, {kWrites - 1});
  CHECK_ARRAY(g.gradient(y, updates), winners);
}

TEST_CASE("Ties share the gradient evenly, and argmax gives the first") {
  FedGraph g;
  const SDVariable x = g.input(floats({4, 1, 4}));
  CHECK_ARRAY(g.gradient(g.sd.max(x), x), floats({0.5, 0, 0.5}));
  CHECK_ARRAY(g.value(g.sd.argmax(x)), NDArray::scalarOf(int64_t{0}));

  const SDVariable a = g.input(scalar(2));
  const SDVariable b = g.input(scalar(2));
  CHECK_ARRAY(g.gradient(g.sd.max(a, b), a), scalar(0.5));
  CHECK_ARRAY(g.gradient(g.sd.max(a, b), b), scalar(0.5));
}

TEST_CASE("relu and abs have gradient 0 at 0") {
  FedGraph g;
  const SDVariable x = g.input(floats({-1, 0, 1}));
  CHECK_ARRAY(g.gradient(g.sd.nn().relu(x), x), floats({0, 0, 1}));
  CHECK_ARRAY(g.gradient(abs(x), x), floats({-1, 0, 1}));
}

TEST_CASE("The gradients of products are exact where factors are 0") {
  FedGraph g;
  const SDVariable oneZero = g.input(floats({5, 0, 3}));
  const SDVariable twoZeros = g.input(floats({0, 0, 3}));
  const SDVariable running = g.input(floats({4, 0, 5}));
  CHECK_ARRAY(g.gradient(g.sd.prod(oneZero), oneZero), floats({0, 15, 0}));
  CHECK_ARRAY(g.gradient(g.sd.prod(twoZeros), twoZeros), floats({0, 0, 0}));
  CHECK_ARRAY(g.gradient(g.sd.cumprod(running, {0}), running), floats({1, 24, 0}));
}

TEST_CASE("norm2 and pow have finite gradients at 0") {
  FedGraph g;
  const SDVariable origin = g.input(floats({0, 0}));
  CHECK_ARRAY(g.value(g.sd.norm2(origin)), scalar(0));
  CHECK_ARRAY(g.gradient(g.sd.norm2(origin), origin), floats({0, 0}));

  const SDVariable x = g.input(floats({0, 0, 0}));
  const SDVariable y = g.input(floats({0, 1, 2}));
  CHECK_ARRAY(g.value(pow(x, y)), floats({1, 0, 0}));
  CHECK_ARRAY(g.gradient(pow(x, y), x), floats({0, 1, 0}));
  CHECK_ARRAY(g.gradient(pow(x, y), y), floats({0, 0, 0}));
}

TEST_CASE("A value that is not selected puts no NaN into the gradient") {
  FedGraph g;
  const SDVariable x = g.input(floats({4, -1, 0}));
  const SDVariable y = g.sd.where(sqrt(x), g.sd.zerosLike(x), x > 0);
  CHECK_ARRAY(g.value(y), floats({2, 0, 0}));
  CHECK_ARRAY(g.gradient(y, x), floats({0.25, 0, 0}));
}

TEST_CASE("A loss or an output that is marked inside a body is refused, not dropped") {
  const SameDiff sd;
  const SDVariable w = sd.var(floats({1, 2}));
  const auto marks = [&](const Vars& in) {
    sd.sum("penalty", square(in[0])).markAsLoss();
    return in[0];
  };
  const auto passes = [](const Vars& /*in*/, const Vars& /*out*/, const Vars& dy) { return dy; };
  const auto never = [&](const Vars& c) { return sd.sum(c[0]) < 0; };
  CHECK_ERROR(ValueError, sd.recompute({w}, marks), "recompute", "'penalty'", "Return it");
  CHECK_ERROR(ValueError, sd.vmap({w}, marks), "vmap", "'penalty'", "a loss");
  CHECK_ERROR(ValueError, sd.whileLoop({w}, never, marks), "'penalty'");
  CHECK_ERROR(ValueError, sd.customGradient({w}, marks, passes), "'penalty'");
  const auto shows = [&](const Vars& in) {
    sd.setOutputs({sd.sum("shown", in[0]).name()});
    return in[0];
  };
  CHECK_ERROR(ValueError, sd.recompute({w}, shows), "'shown'", "an output");
  CHECK(sd.getLossVariables().empty());
}

}  // namespace
}  // namespace tapeless::testing
