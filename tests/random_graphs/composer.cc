#include "tests/random_graphs/composer.h"

#include <algorithm>
#include <cmath>

#include "tapeless/graph/tensor_type.h"

namespace tapeless::testing {

Composer::Composer(uint64_t seed) : dice(seed) {
  using enum DataType;
  recipe_.dtype = dice.oneOf({DOUBLE, DOUBLE, DOUBLE, FLOAT, FLOAT, HALF, INT64, INT32, INT8});
  const bool isDeep = dice.oneIn(50);  // More nodes than one tile program takes.
  recipe_.isDifferentiable = isFloating(dtype()) && dtype() != HALF && !isDeep;
  base_ = dice.shape(!isDeep && dice.oneIn(4));
  offer(addLeaf(dice.array(base_, dtype())));

  // Leaving out some kinds of move makes long runs of the others likely.
  std::vector<Move> moves = {computingMoves()[0]};
  for (const std::span<const Move> kind : {computingMoves(), rearrangingMoves()}) {
    for (const Move& move : kind) {
      if (dice.oneIn(isDeep ? 6 : 2)) moves.insert(moves.end(), move.weight, move);
    }
  }
  for (int64_t count = isDeep ? 400 : dice.between(2, 24); count > 0; --count) {
    const Move move = moves[dice.below(std::ssize(moves))];
    move.make(*this, recentValue());
  }
}

Recipe Composer::finish() && {
  std::vector<bool> isRead(recipe_.steps.size());
  for (const Recipe::Step& step : recipe_.steps) {
    for (const Id operand : step.operands) isRead[operand] = true;
  }
  const int64_t rarity = dice.oneOf({3, 12, 1000});
  for (const int64_t id : dice.permutation(std::ssize(isRead))) {
    if (!isRead[id] || dice.oneIn(rarity)) recipe_.outputs.push_back(id);
  }
  return std::move(recipe_);
}

Id Composer::record(Recipe::Step step, const SDVariable& probe) {
  step.description = message(probe.dataType(), probe.getShape(), " ", step.description);
  recipe_.mostElements = std::max(recipe_.mostElements, probe.getShape().size());
  recipe_.steps.push_back(std::move(step));
  probes_.push_back(probe);
  return probes_.size() - 1;
}

Id Composer::add(const std::string& name, std::vector<Id> operands, Recipe::Build build,
                 double gain) {
  Recipe::Step step{name, std::move(operands), std::move(build)};
  Vars inputs;
  for (const Id operand : step.operands) {
    inputs.push_back(probes_[operand]);
    if (isFloating(inputs.back().dataType())) {
      step.bound = std::max(step.bound, gain * bound(operand));
    }
    step.isExact &= isExact(operand);
  }
  step.bound = std::max(step.bound, 1.0);
  const SDVariable probe = step.build(probe_, inputs);
  return record(std::move(step), probe);
}

Id Composer::addReordered(const std::string& name, std::vector<Id> operands, Recipe::Build build,
                          double gain) {
  const Id result = add(name, std::move(operands), std::move(build), gain);
  recipe_.steps[result].isExact = !isFloating(dtype());
  return result;
}

Id Composer::addLeaf(const NDArray& data) {
  using enum VariableType;
  const VariableType kind = dice.oneOf(
      {PLACEHOLDER, PLACEHOLDER, CONSTANT, isFloating(data.dataType()) ? VARIABLE : PLACEHOLDER});
  std::vector<int64_t> declared = data.shape().dims();
  for (int64_t& size : declared) size = dice.oneIn(3) ? size : Shape::kUnknown;
  return record({.description = kind == PLACEHOLDER ? "placeholder"
                                : kind == CONSTANT  ? "constant"
                                                    : "variable",
                 .data = data,
                 .kind = kind,
                 .declared = declared,
                 .bound = 2},
                probe_.placeHolder(data.dataType(), data.shape()));
}

Id Composer::addList(const std::vector<int64_t>& values) {
  const NDArray data = NDArray::vectorOf(values);
  const Id list = addLeaf(data);
  recipe_.steps[list].declared = data.shape();
  probes_[list] = probe_.constant(data);
  return list;
}

Id Composer::recentValue() {
  const auto count = std::ssize(offered_);
  return offered_[count - 1 - dice.below(std::min(count, dice.oneOf<int64_t>({1, 1, 4, count})))];
}

Id Composer::valueOfShape(const Shape& wanted) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (const Id x = recentValue(); shape(x) == wanted) return x;
  }
  if (!dice.oneIn(4)) return addLeaf(dice.array(wanted, dtype()));
  const Shape reversed(std::vector(wanted.dims().rbegin(), wanted.dims().rend()));
  return add("transpose", {addLeaf(dice.array(reversed, dtype()))},
             [](const SameDiff& sd, const Vars& v) { return sd.transpose(v[0]); });
}

Id Composer::partnerOf(const Shape& other) {
  for (int64_t attempts = dice.below(4); attempts > 0; --attempts) {
    const Id x = offered_[dice.below(std::ssize(offered_))];
    const std::optional<Shape> both = broadcastShapes(shape(x), other);
    if (both && hasRoomFor(both->size())) return x;
  }
  const bool growsBack = broadcastShapes(other, base_) == base_ && dice.oneIn(2);
  return valueOfShape(dice.broadcastableTo(growsBack ? base_ : other));
}

Id Composer::withBound(Id x, double bound) {
  recipe_.steps[x].bound = bound;
  return x;
}

Id Composer::withShape(Id x, const Shape& shape) {
  probes_[x] = probe_.placeHolder(dtype(), shape);
  return x;
}

Id Composer::offer(Id x) {
  if (isFloating(dtype()) && bound(x) > 8) {
    const double factor = std::exp2(1 - std::ceil(std::log2(bound(x))));
    x = add(
        message("mul ", factor), {x},
        [=](const SameDiff& sd, const Vars& v) { return sd.math().mul(v[0], factor); }, factor);
  }
  return offered_.emplace_back(x);
}

Recipe randomRecipe(uint64_t seed) { return Composer(seed).finish(); }

}  // namespace tapeless::testing
