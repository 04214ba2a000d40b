#include "tests/random_graphs/recipe.h"

namespace tapeless::testing {

std::string toString(const Recipe& recipe) {
  std::string text;
  for (size_t i = 0; i < recipe.steps.size(); ++i) {
    text += message("v", i, " = ", recipe.steps[i].description);
    for (const size_t operand : recipe.steps[i].operands) text += message(" v", operand);
    text += "\n";
  }
  text += "outputs:";
  for (const size_t output : recipe.outputs) text += message(" v", output);
  return text;
}

BuiltGraph::BuiltGraph(const Recipe& recipe, bool hidesSizes, const Change& change) {
  Vars values;
  for (const Recipe::Step& step : recipe.steps) {
    Vars operands;
    for (const size_t operand : step.operands) operands.push_back(values[operand]);
    SDVariable value;
    if (step.kind == VariableType::ARRAY) {
      value = step.build(sd, operands);
    } else if (step.kind == VariableType::PLACEHOLDER) {
      value = sd.placeHolder(step.data.dataType(), hidesSizes ? step.declared : step.data.shape());
      feeds.set(value, step.data.dup());
    } else {
      value = step.kind == VariableType::CONSTANT ? sd.constant(step.data) : sd.var(step.data);
    }
    values.push_back(value.rename(message("v", values.size())));
    if (!step.build && isFloating(value.dataType())) floatingLeaves.push_back(value);
    if (change) values.back() = change(sd, values.size() - 1, value);
  }
  for (const size_t output : recipe.outputs) outputs.push_back(values[output]);
}

}  // namespace tapeless::testing
