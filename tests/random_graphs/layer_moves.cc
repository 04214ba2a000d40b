// The moves of a network that have no control flow: weights, products, and what follows them.

#include "tapeless/ops/operators.h"
#include "tests/random_graphs/network_builder.h"

namespace tapeless::testing {

SDVariable NetworkBuilder::newWeight(const Shape& shape, DataType dtype, bool isConstant) {
  const std::string name = message("w", net_.weights.size());
  const NDArray values = randomWeight(data_, shape, dtype);
  return net_.weights.emplace_back(isConstant ? sd_.constant(name, values) : sd_.var(name, values));
}

SDVariable NetworkBuilder::weight(const Shape& shape) {
  const SDVariable earlier = net_.weights[data_.below(std::ssize(net_.weights))];
  const bool isTied =
      earlier.getShape() == shape && earlier.dataType() == net_.dtype && data_.oneIn(3);
  return isTied ? earlier : newWeight(shape, net_.dtype, data_.oneIn(constantRarity_));
}

SDVariable NetworkBuilder::matrix(int64_t rows, int64_t columns) {
  switch (dice_.below(14)) {
    case 0: {
      note("scaled");
      const SDVariable w = weight({rows, columns});
      return w * tanh(weight({columns}));
    }
    case 1: {
      note("low-rank");
      const SDVariable w = weight({rows, columns});
      const SDVariable down = weight({rows, 2});
      return w + sd_.mmul(down, weight({2, columns}));
    }
    case 2: {
      note("unit");
      const SDVariable w = weight({rows, columns});
      return w * rsqrt(sd_.sum(w * w, true, {0}) + 1);
    }
    case 3:
      note("transposed");
      return sd_.transpose(weight({columns, rows}));
    case 4:
      note("sliced");
      return sd_.slice(weight({rows + 1, columns + 3}), {1, 2}, {rows, columns});
    case 5:
      note("half");
      return sd_.castTo(newWeight({rows, columns}, DataType::HALF, true), net_.dtype);
    default:
      return weight({rows, columns});
  }
}

SDVariable NetworkBuilder::product(const SDVariable& x, int64_t from, int64_t to) {
  switch (dice_.below(7)) {
    case 0:
    case 1:
      note("xW'");
      return sd_.mmul(x, matrix(to, from), false, true, false);
    case 2:
      note("(Wx')'");
      return sd_.mmul(matrix(to, from), x, false, true, true);
    case 3:
      note("batched");
      return sd_.squeeze(sd_.mmul(sd_.expandDims(x, 1), matrix(from, to)), 1);
    default:
      note("xW");
      return sd_.mmul(x, matrix(from, to));
  }
}

SDVariable NetworkBuilder::biased(const SDVariable& x, int64_t columns) {
  switch (dice_.below(7)) {
    case 0:
      return x;
    case 1:
      note("+scalar");
      return x + weight({});
    case 2:
      note("b-");
      return weight({1, columns}) - x;
    case 3:
      note("/2+b");
      return x * 0.5 + weight({columns});
    default:
      note("+b");
      return x + weight({columns});
  }
}

SDVariable NetworkBuilder::activated(const SDVariable& x) {
  switch (dice_.below(8)) {
    case 0:
      return x * 0.5;
    case 1:
      note("relu");
      net_.hasFragileGradients |= !isPrecise();
      return sd_.nn().relu(x);
    case 2:
      note("gelu");
      return sd_.nn().gelu(x);
    case 3:
      note("sigmoid");
      return sd_.nn().sigmoid(x);
    case 4:
      note("swish");
      return sd_.nn().swish(x);
    case 5:
      note("softmax");
      return sd_.nn().softmax(x);
    default:
      note("tanh");
      return tanh(x);
  }
}

SDVariable NetworkBuilder::dense(const SDVariable& x) {
  const SDVariable z = product(x, net_.width, net_.width);
  const SDVariable y = activated(biased(z, net_.width));
  switch (dice_.below(8)) {
    case 0:
      note("+x");
      return (y + x) * 0.5;
    case 1:
      note("+product");
      return (y + z) * 0.5;
    case 2:
      note("-rowMean");
      return y - sd_.mean(y, true, {1}) * 0.5;
    case 3:
      note("-columnMean");
      return y - averageRow(y);
    default:
      return y;
  }
}

SDVariable NetworkBuilder::feedForward(const SDVariable& x) {
  const int64_t hidden = dice_.oneOf<int64_t>({1, 7, 64, 2 * net_.width + 1});
  note(message("hidden ", hidden));
  SDVariable y = activated(biased(product(x, net_.width, hidden), hidden));
  if (dice_.oneIn(3)) y *= tanh(product(x, net_.width, hidden));
  return biased(product(y, hidden, net_.width), net_.width);
}

SDVariable NetworkBuilder::normalized(const SDVariable& x) {
  constexpr double kEpsilon = 1;  // A small one would magnify the errors of a nearly constant row.
  note("norm");
  const SDVariable gain = weight({net_.width});
  if (dice_.oneIn(2)) return sd_.nn().rmsNorm(x, gain, -1, kEpsilon);
  return sd_.nn().layerNorm(x, gain, weight({net_.width}), -1, kEpsilon);
}

SDVariable NetworkBuilder::averageRow(const SDVariable& x) const {
  return sd_.sum(x, {0}) / sd_.castTo(sd_.sizeAt(x, 0) + 1, net_.dtype);
}

}  // namespace tapeless::testing
