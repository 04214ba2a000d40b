#include "tapeless/graph/contexts.h"

#include <algorithm>

namespace tapeless {

void requireType(const Value& value, TypeClass types) {
  if (types.contains(value.type.dtype)) return;
  throw TypeError(value.describe(), " must be ", types.description, ". Convert it with castTo");
}

const Value& InferContext::value(size_t i) const {
  if (i >= inputs_.size()) throw ValueError("there are too few inputs: ", inputs_.size());
  return *inputs_[i];
}

bool InferContext::knowsAllShapes() const {
  return std::ranges::none_of(
      inputs_, [](const Value* input) { return input->type.shape.hasUnknownDimension(); });
}

const NDArray* InferContext::constant(size_t i) const {
  return value(i).kind == VariableType::CONSTANT ? &value(i).array : nullptr;
}

std::optional<KnownInts> InferContext::knownInts(size_t i) const {
  constexpr int64_t kLongestUnknownList = 1024;
  if (!isInteger(dataType(i)) || shape(i).rank() > 1 || shape(i).hasUnknownDimension()) {
    return std::nullopt;
  }
  if (const NDArray* data = constant(i)) {
    const NDArray wide = dataType(i) == DataType::INT64 ? *data : data->castTo(DataType::INT64);
    const std::span<const int64_t> values = wide.data<const int64_t>();
    return KnownInts(values.begin(), values.end());
  }
  if (value(i).known) return *value(i).known;
  if (shape(i).size() > kLongestUnknownList) return std::nullopt;
  return KnownInts(shape(i).size());
}

std::optional<std::vector<int64_t>> InferContext::ints(size_t i) const {
  const std::optional<KnownInts> known = knownInts(i);
  if (!known) return std::nullopt;
  std::vector<int64_t> values;
  for (const std::optional<int64_t>& element : *known) {
    if (!element) return std::nullopt;
    values.push_back(*element);
  }
  return values;
}

void InferContext::requireInputCount(size_t count) const {
  if (inputCount() != count) throw ValueError("it takes ", count, " inputs, not ", inputCount());
}

void InferContext::requireSameType(size_t i, size_t j) const {
  if (dataType(i) == dataType(j)) return;
  throw TypeError(describe(i), " and ", describe(j),
                  " must have the same dtype. Convert one with castTo");
}

void InferContext::requireRank(size_t i, int64_t rank) const {
  if (shape(i).isUnknown() || shape(i).rank() == rank) return;
  throw RankError(describe(i), " must have rank ", rank);
}

void InferContext::requireRankAtLeast(size_t i, int64_t rank) const {
  if (shape(i).isUnknown() || shape(i).rank() >= rank) return;
  throw RankError(describe(i), " must have rank ", rank, " or more");
}

void InferContext::requireShape(size_t i, const Shape& wanted) const {
  if (!shape(i).isCompatibleWith(wanted)) {
    throw ShapeError(describe(i), " must have the shape ", wanted);
  }
}

int64_t InferContext::requireAxis(size_t i, int64_t axis) const {
  const int64_t rank = shape(i).rank();
  if (axis < -rank || axis >= rank) throw ShapeError(describe(i), " has no axis ", axis);
  return normalizeAxis(axis, rank);
}

Shape InferContext::broadcastInputs(size_t first) const {
  Shape result = shape(first);
  for (size_t i = first + 1; i < inputCount(); ++i) {
    for (size_t j = first; j < i; ++j) {
      if (broadcastShapes(shape(j), shape(i))) continue;
      throw ShapeError(describe(j), " and ", describe(i),
                       " do not broadcast: from the last axis back, sizes must be equal or 1");
    }
    result = broadcastShapes(result, shape(i)).value_or(Shape::unknown());
  }
  return result;
}

}  // namespace tapeless
