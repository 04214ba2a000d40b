// The moves of a network that decide while running: branches, loops, and shapes that depend on
// data.

#include "tapeless/ops/operators.h"
#include "tests/random_graphs/network_builder.h"

namespace tapeless::testing {

SDVariable NetworkBuilder::predicate(const Rows& rows) {
  switch (dice_.below(isPrecise() ? 7 : 6)) {
    case 0:
      note("constant");
      return sd_.constant(dice_.oneIn(2));
    case 1:
      note("rows");
      return sd_.sizeAt(rows.values, 0) > dice_.oneOf({0, 1, 4});
    case 2:
      note("weight");
      return weight({}) > 0;
    case 3:
      note("count");
      return sd_.sizeAt(sd_.where(rows.keys, mask(rows)), 0) > 1;
    case 4:
      note("keys");
      return sd_.any(rows.keys > 1.5);
    case 5:
      note("choice");
      return choice() > dice_.below(Network::kChoices - 1);
    default:
      note("values");
      return sd_.sum(rows.values) > 0.0123;
  }
}

SDVariable NetworkBuilder::mask(const Rows& rows) {
  if (isPrecise() && dice_.oneIn(3)) return sd_.sum(rows.values, {1}) > 0.0123;
  if (dice_.oneIn(4)) return rows.keys > weight({});
  return dice_.oneIn(2) ? rows.keys > dice_.oneOf({-2.0, -0.5, 0.5})
                        : rows.keys < dice_.oneOf({0.5, 1.5});
}

NetworkBuilder::Rows NetworkBuilder::conditional(const Rows& rows, Place inside) {
  note("if");
  const auto side = [&] {
    const bool isEmpty = dice_.oneIn(5);
    if (isEmpty) note("()");
    const Rows result = isEmpty ? rows : block(rows, inside);
    return Vars{result.values, result.keys};
  };
  const Vars results = sd_.ifCond(predicate(rows), side, side);
  return {results[0], inside.mayDropRows ? results[1] : rows.keys};
}

/// A side that would throw, while planning or while running, whenever it is not taken.
NetworkBuilder::Rows NetworkBuilder::guardedFailure(const Rows& rows, Place inside) {
  const SDVariable& x = rows.values;
  const auto guarded = [&](const std::string& name, const SDVariable& isSafe, const auto& risk) {
    note(name);
    const auto risky = [&] { return block({(x + risk()) * 0.5, rows.keys}, inside).values; };
    return Rows{sd_.ifCond(isSafe, risky, [&] { return -x; }), rows.keys};
  };
  const SDVariable count = sd_.sizeAt(x, 0);
  const SDVariable two = sd_.constant(int64_t{2});
  // A builder refuses at once what fails for sizes that it knows.
  switch (dice_.below(x.getShape().hasUnknownDimension() ? 4 : 2)) {
    case 0:
      return guarded("ifInTable", choice() < 2,
                     [&] { return sd_.gather(weight({2, net_.width}), choice(), 0); });
    case 3:
      return guarded("ifHasRow", count > 2, [&] { return sd_.gather(x, two, 0); });
    case 2:
      return guarded("ifEven", sd_.eq(sd_.math().floorMod(count, two), 0), [&] {
        const SDVariable pairs = sd_.reshape(x, {sd_.math().floorDiv(count, two), 2, net_.width});
        return averageRow(sd_.mean(pairs, {1}));
      });
    default: {
      // The index follows from weights alone, and so may be looked at before any run.
      const SDVariable index = sd_.castTo(weight({}) > 0, DataType::INT64) * 9;
      return guarded("ifWeightInTable", sd_.eq(index, 0),
                     [&] { return sd_.gather(weight({2, net_.width}), index, 0); });
    }
  }
}

NetworkBuilder::Rows NetworkBuilder::scanOverRows(const Rows& rows, Place inside) {
  note("scanRows");
  const auto step = [&](const Vars& state, const Vars& row) {
    const SDVariable input = dense(sd_.expandDims(row[0], 0));
    const Rows next = block({(state[0] + input) * 0.5, sd_.expandDims(row[1], 0)}, inside);
    const SDVariable squashed = sd_.reshape(tanh(next.values), {1, net_.width});
    return ScanResult{{squashed}, {sd_.squeeze(squashed, 0)}};
  };
  const ScanResult result = sd_.scan({weight({1, net_.width})}, {rows.values, rows.keys}, step);
  return {(dice_.oneIn(3) ? rows.values : result.outputs[0]) + result.carry[0], rows.keys};
}

NetworkBuilder::Rows NetworkBuilder::scanOverWeights(const Rows& rows, Place inside) {
  note("scanWeights");
  const auto step = [&](const Vars& state, const Vars& layer) {
    const Rows next = block({sd_.mmul(state[0], layer[0]), rows.keys}, inside);
    return ScanResult{{tanh(next.values)}};
  };
  const SDVariable layers = weight({dice_.between(1, 3), net_.width, net_.width});
  return {sd_.scan({rows.values}, {layers}, step).carry[0], rows.keys};
}

NetworkBuilder::Rows NetworkBuilder::whileLoop(const Rows& rows, Place inside) {
  note("while");
  const SDVariable limit = dice_.oneIn(2) ? choice() : sd_.constant(dice_.below(3));
  const bool readsStart = dice_.oneIn(2);
  const Vars last = sd_.whileLoop(
      {sd_.constant(int64_t{0}), rows.values, rows.keys},
      [&](const Vars& v) { return v[0] < limit; },
      [&](const Vars& v) {
        const SDVariable next = tanh(block({v[1], v[2]}, inside).values);
        // Other keys give the masks inside other shapes in each iteration.
        return Vars{v[0] + 1, readsStart ? (next + dense(rows.values)) * 0.5 : next, 1 - v[2]};
      });
  return {last[1], rows.keys};
}

NetworkBuilder::Rows NetworkBuilder::filtered(Rows rows) {
  for (int64_t count = dice_.oneOf({1, 1, 3}); count > 0; --count) {
    note("filter");
    const SDVariable kept = sd_.reshape(sd_.where(mask(rows)), {-1});
    rows = {sd_.gather(rows.values, kept, 0), sd_.gather(rows.keys, kept, 0)};
  }
  return rows;
}

NetworkBuilder::Rows NetworkBuilder::summaryOfSome(const Rows& rows, Place inside) {
  note("summary");
  return {(rows.values + averageRow(block(filtered(rows), inside).values)) * 0.5, rows.keys};
}

NetworkBuilder::Rows NetworkBuilder::maskedMean(const Rows& rows) {
  note("maskedMean");
  const SDVariable kept = sd_.where(rows.values, sd_.expandDims(mask(rows), 1));
  return {rows.values - averageRow(kept) * 0.5, rows.keys};
}

}  // namespace tapeless::testing
