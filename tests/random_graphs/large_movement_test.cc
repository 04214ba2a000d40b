// Arithmetic between slices, pads, concats, gathers and scatters, at the sizes where the scheduler
// reads through them, takes components apart and computes values again.

#include "tests/random_graphs/dice.h"
#include "tests/random_graphs/threads.h"
#include "tests/support/checks.h"

namespace tapeless::testing {
namespace {

/// A chain of moves, each of which keeps the shape, and may read any earlier value.
class MovementChain {
 public:
  MovementChain(const SameDiff& sd, uint64_t seed) : sd_(sd), dice_(seed) {
    shape_ = dice_.oneOf<Shape>({{40, 37, 3}, {1100, 4}, {9, 20, 50}, {130, 2}, {70, 530}});
    values_ = {input(shape_), input(shape_)};
    for (int64_t moves = dice_.between(3, 9); moves > 0; --moves) values_.push_back(move());
  }

  Vars resultsAndGradients() {
    const SDVariable other = anyValue();
    Vars all = sd_.gradients(sin(values_.back()).sum() + square(other).mean(), inputs_);
    all.insert(all.end(), {values_.back(), other});
    return all;
  }

  std::vector<NDArray> run(const Vars& results) const {
    return sd_.compile(inputs_, results).run(data_);
  }

 private:
  using V = const SDVariable&;

  SDVariable input(const Shape& shape) {
    data_.push_back(normalArray(shape, dice_.below(1000)));
    return inputs_.emplace_back(sd_.placeHolder(DataType::DOUBLE, shape));
  }
  SDVariable anyValue() { return values_[dice_.below(std::ssize(values_))]; }
  SDVariable picks(int64_t count, int64_t rows) {
    return sd_.constant(dice_.indices({count}, rows));
  }

  SDVariable part(V x, int64_t axis, int64_t start, int64_t size) const {
    std::vector<int64_t> starts(shape_.rank());
    std::vector<int64_t> sizes = shape_.dims();
    starts[axis] = start;
    sizes[axis] = size;
    return sd_.slice(x, starts, sizes);
  }

  SDVariable shifted(V x, int64_t axis, int64_t by) {
    std::vector<int64_t> margins(2 * shape_.rank());
    const int64_t side = dice_.below(2);
    margins[2 * axis + side] = by;
    return sd_.nn().pad(part(x, axis, side * by, shape_[axis] - by),
                        sd_.constant(NDArray::fromFlat({shape_.rank(), 2}, margins)), 0.5);
  }

  SDVariable outerProduct() {
    std::vector<int64_t> column(shape_.rank(), 1);
    std::vector<int64_t> rest = shape_.dims();
    std::swap(column[0], rest[0]);
    const SDVariable first = input(column);
    return first * input(rest);
  }

  SDVariable restacked(V x) {
    Vars parts = sd_.unstack(x, -1, shape_[-1]);
    std::swap(parts.front(), parts.back());
    parts[0] *= cos(parts[1]);
    return sd_.stack(-1, parts);
  }

  /// Three steps, whose carry and slices may each come in components.
  SDVariable scanned(V x, V y) {
    const SDVariable items = sd_.stack(0, {y, x, -y});
    const auto mixed = [&](V each) { return shape_[-1] <= 4 ? restacked(each) : each; };
    const ScanResult run = sd_.scan(
        {x, y}, {dice_.oneIn(2) ? mixed(items) : items}, [&](const Vars& carry, const Vars& item) {
          const SDVariable next = mixed(sin(carry[0]) + item[0] * carry[1]);
          return ScanResult{{next, dice_.oneIn(2) ? carry[1] : carry[0]}, {next}};
        });
    return run.carry[0] - run.carry[1] + run.outputs[0].mean(0);
  }

  SDVariable move() {
    const SDVariable x = values_.back();
    const SDVariable y = anyValue();
    const int64_t axis = dice_.below(shape_.rank());
    const int64_t cut = dice_.between(1, shape_[axis] - 1);
    const int64_t rows = shape_[0];
    switch (dice_.below(12)) {
      case 0:
        return sd_.concat(axis, {part(x, axis, cut, shape_[axis] - cut), part(y, axis, 0, cut)});
      case 1:
        return shifted(x, axis, 1) - y;
      case 2:
        return shifted(x, axis, cut) * cos(y);
      case 3:
        return sd_.gather(x, picks(rows, rows), 0) + y;
      case 4:
        return sd_.scatterAdd(y, picks(rows, rows), sin(x));
      case 5:
        return sd_.unsortedSegmentSum(sd_.gather(x, picks(2 * rows, rows), 0) * 0.5,
                                      picks(2 * rows, rows), rows);
      case 6:
        return x - sd_.expandDims(sin(y).mean(axis), axis);
      case 7:
        return y + sd_.expandDims((x * x).max(axis), axis) * 0.1;
      case 8:
        return outerProduct() * (dice_.oneIn(2) ? x : sd_.constant(0.5));
      case 9:
        return shape_[-1] <= 4 ? restacked(x) : sd_.reverse(x, {axis});
      case 10:
        return scanned(x, y);
      default:
        return tanh(x * y);
    }
  }

  const SameDiff& sd_;
  Dice dice_;
  Shape shape_;
  Vars inputs_;
  std::vector<NDArray> data_;
  Vars values_;
};

}  // namespace

TEST_CASE("fusing through data movement changes no result and no gradient") {
  splitWorkThreeWays();
  for (uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const SameDiff sd;
    MovementChain chain(sd, seed);
    const Vars results = chain.resultsAndGradients();
    const std::vector<NDArray> fused = chain.run(results);
    sd.setOptimize(false);
    const std::vector<NDArray> plain = chain.run(results);
    for (size_t i = 0; i < results.size(); ++i) {
      CAPTURE(i);
      REQUIRE(fused[i].allClose(plain[i], 1e-9, 1e-9));
    }
  }
}

}  // namespace tapeless::testing
