#include "tests/random_graphs/network.h"

#include <algorithm>
#include <cmath>

#include "tapeless/ops/operators.h"
#include "tests/random_graphs/network_builder.h"

namespace tapeless::testing {

Network::Network(NetworkKind kind, uint64_t seed) { NetworkBuilder(*this, seed).build(kind); }

std::vector<NDArray> Network::randomInputs(Dice& dice, int64_t rows) const {
  return {dice.array({rows, width}, dtype), dice.array({rows}, dtype), dice.indices({}, kChoices)};
}

Feeds Network::feedsOf(const std::vector<NDArray>& arrays) const {
  Feeds feeds;
  for (size_t i = 0; i < inputs.size(); ++i) feeds.set(inputs[i], arrays[i]);
  return feeds;
}

NDArray randomWeight(Dice& dice, const Shape& shape, DataType dtype) {
  const int64_t terms =
      shape.rank() < 2 ? 1 : std::max(shape[shape.rank() - 2], shape[shape.rank() - 1]);
  const double scale = 1 / std::sqrt(static_cast<double>(terms));
  return dice.array(shape, DataType::DOUBLE).sub(0.5).mul(scale).castTo(dtype);
}

void NetworkBuilder::build(NetworkKind kind) {
  const bool isWide = kind == NetworkKind::Wide;
  net_.dtype = dice_.oneOf({DataType::FLOAT, DataType::DOUBLE});
  net_.width = isWide ? dice_.oneOf({96, 130, 256}) : dice_.oneOf({1, 3, 8, 17, 32});
  net_.description = message(net_.dtype, " of width ", net_.width, ":");
  net_.inputs = {sd_.placeHolder("values", net_.dtype, {-1, net_.width}),
                 sd_.placeHolder("keys", net_.dtype, {-1}),
                 sd_.placeHolder("choice", DataType::INT64, {})};
  net_.weights = {sd_.var("first", randomWeight(data_, {net_.width}, net_.dtype))};
  constantRarity_ = dice_.oneOf({1, 4, 1000, 1000});

  Rows rows{net_.inputs[0] + net_.weights[0], net_.inputs[1]};
  if (isWide) rows.values = dense(rows.values);
  if (kind == NetworkKind::Deep) rows = residualStack(rows);
  const Place top{.depth = kind == NetworkKind::Small ? 3 : 1, .mayDropRows = true};
  for (int64_t count = dice_.between(1, 3); count > 0; --count) {
    if (dice_.oneIn(2)) net_.outputs.push_back(sideOutput(rows));
    rows = block(rows, top);
  }
  const SDVariable y =
      rows.values + sd_.gather(weight({Network::kChoices, net_.width}), choice(), 0);
  net_.outputs.insert(net_.outputs.begin(), y);
  sd_.mean(averageRow(sin(y))).markAsLoss();
}

SDVariable NetworkBuilder::sideOutput(const Rows& rows) {
  switch (dice_.below(6)) {
    case 0:
      return net_.weights[dice_.below(std::ssize(net_.weights))];
    case 1:
      return matrix(net_.width, 5);
    case 2:
      return sd_.where(rows.keys, mask(rows));
    case 3:
      return sd_.transpose(rows.values);
    case 4:
      return net_.inputs[0];
    default:
      return rows.values;
  }
}

NetworkBuilder::Rows NetworkBuilder::block(Rows rows, Place place) {
  note("(");
  for (int64_t count = dice_.between(1, 2); count > 0; --count) rows = move(rows, place);
  note(")");
  return rows;
}

NetworkBuilder::Rows NetworkBuilder::move(const Rows& rows, Place place) {
  const Place branch{place.depth - 1, place.mayDropRows};
  const Place body{place.depth - 1, false};
  switch (dice_.below(place.depth > 0 ? 14 : 4)) {
    case 0:
    case 1:
      return {dense(rows.values), rows.keys};
    case 2:
      return {feedForward(rows.values), rows.keys};
    case 3:
      return {normalized(rows.values), rows.keys};
    case 4:
    case 5:
    case 6:
      return conditional(rows, branch);
    case 7:
      return guardedFailure(rows, body);
    case 8:
      return scanOverRows(rows, body);
    case 9:
      return scanOverWeights(rows, body);
    case 10:
      return whileLoop(rows, body);
    case 11:
      return summaryOfSome(rows, {place.depth - 1, true});
    default:
      return place.mayDropRows ? filtered(rows) : maskedMean(rows);
  }
}

/// The layers are alike, but for their weights and for what a plan that they shared could miss.
NetworkBuilder::Rows NetworkBuilder::residualStack(Rows rows) {
  const int64_t layers = dice_.between(24, 48);
  const int64_t oddLayer = dice_.below(2 * layers);
  const int64_t shownLayer = dice_.below(2 * layers);
  const bool scalesDiffer = dice_.oneIn(3);
  const bool readsStart = dice_.oneIn(3);
  const Place place{.depth = dice_.oneIn(3) ? 1 : 0};
  const SDVariable start = rows.values;
  const Dice sameChoices = dice_;
  note(message(layers, " layers of"));
  const size_t described = net_.description.size();
  for (int64_t layer = 0; layer < layers; ++layer) {
    dice_ = sameChoices;
    net_.description.resize(described);
    SDVariable change = feedForward(normalized(rows.values));
    change = move({readsStart ? change + start : change, rows.keys}, place).values;
    if (layer == oddLayer) change = sin(change);
    rows.values += change / (scalesDiffer ? 8 + layer : 8);
    if (layer == shownLayer) net_.outputs.push_back(change);
  }
  return rows;
}

}  // namespace tapeless::testing
