#include "graph/program.h"

namespace tapeless {

ValueId Program::addInput(TensorType type, SharedName name) {
  Value input = Value::placeholder(std::move(type));
  input.name = std::move(name);
  return inputs.emplace_back(graph->addLeaf(std::move(input)));
}

ValueIds Program::rootsBeforeUpdates() const {
  ValueIds all = outputs;
  all.insert(all.end(), checks.begin(), checks.end());
  if (gate != kNoValue) all.push_back(gate);
  return all;
}

ValueIds Program::roots() const {
  ValueIds all = rootsBeforeUpdates();
  for (const Update& update : updates) all.push_back(update.value);
  return all;
}

size_t Program::bytes() const {
  constexpr size_t kHeapBytesPerValue = 128;
  return graph->valueCount() * (sizeof(Value) + sizeof(Node) + kHeapBytesPerValue);
}

}  // namespace tapeless
