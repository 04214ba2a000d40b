#include "tapeless/ops/sizes.h"

#include <utility>

#include "ops/shape/checks.h"

namespace tapeless {

SDVariable SDInteger::toVariable(Graph& graph) const {
  return number_ ? SDBase(graph).constant(*number_) : asIndices(requireScalar(variable_));
}

Sizes::Sizes(std::initializer_list<SDInteger> list) : Sizes(std::vector(list)) {}
Sizes::Sizes(const Shape& shape) : Sizes(shape.dims()) {}
Sizes::Sizes(const SDVariable& list) : variables_{list} {}

std::span<const SDVariable> SDInteger::variables() const { return {&variable_, number_ ? 0U : 1U}; }
std::span<const SDVariable> Sizes::variables() const { return variables_; }

void Sizes::append(const SDInteger& entry) {
  numbers_.push_back(entry.number());
  if (!entry.number()) variables_.push_back(entry.variables().front());
}

SDVariable Sizes::toVariable(Graph& graph) const {
  const bool isVariable = numbers_.empty() && !variables_.empty();
  return isVariable ? asIndices(requireVector(variables_[0])) : toIndices(graph);
}

SDVariable Sizes::toIndices(Graph& graph) const {
  if (numbers_.empty() && !variables_.empty()) return asIndices(variables_[0]);
  const SDBase sd(graph);
  Vars pieces;
  std::vector<int64_t> run;
  const auto endRun = [&] {
    pieces.push_back(sd.constant(NDArray::vectorOf(std::exchange(run, {}))));
  };
  auto variable = variables_.begin();
  for (const std::optional<int64_t>& number : numbers_) {
    if (number) {
      run.push_back(*number);
      continue;
    }
    if (!run.empty()) endRun();
    if (variable->getShape().rank() > 1) {
      throw RankError("the list entry ", *variable, " must have rank 0 or 1");
    }
    const SDVariable piece = asIndices(*variable++);
    pieces.push_back(piece.getShape().isScalar() ? sd.expandDims(piece, 0) : flattened(piece));
  }
  if (!run.empty() || pieces.empty()) endRun();
  return pieces.size() == 1 ? pieces[0] : sd.concat(0, pieces);
}

}  // namespace tapeless
