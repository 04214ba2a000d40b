#include "tapeless/graph/value.h"

#include <array>
#include <numeric>

namespace tapeless {

std::string_view toString(VariableType kind) {
  constexpr std::array<std::string_view, 4> kNames = {"variable", "constant", "placeholder",
                                                      "computed value"};
  return kNames.at(static_cast<size_t>(kind));
}

Value Value::placeholder(TensorType type) {
  return {.type = std::move(type), .kind = VariableType::PLACEHOLDER};
}

Value Value::constant(NDArray array) {
  return {.type = {array.dataType(), array.shape()},
          .kind = VariableType::CONSTANT,
          .array = std::move(array)};
}

std::string Value::describe() const {
  return name ? message("'", *name, "' ", type) : toString(type);
}

ValueIds Node::outputs() const {
  ValueIds ids(outputCount);
  std::iota(ids.begin(), ids.end(), firstOutput);
  return ids;
}

void Node::explain(Error& error) const {
  if (call) call->explain(error);
}

}  // namespace tapeless
