// A file may give an op any attributes and inputs, not only those that a builder would.

#include <cmath>
#include <limits>

#include "tapeless/ops/primitive.h"
#include "tests/support/checks.h"
#include "tests/support/stored_files.h"

namespace tapeless {
namespace {

std::vector<Attribute::Value> falseValues(const Attribute::Value& value) {
  using Limits = std::numeric_limits<int64_t>;
  const auto near = [](int64_t number) {
    const auto bits = static_cast<uint64_t>(number);
    return std::vector<int64_t>{static_cast<int64_t>(bits + 1),
                                static_cast<int64_t>(bits - 1),
                                0,
                                -1,
                                70,
                                int64_t{1} << 62,
                                Limits::max(),
                                Limits::min()};
  };
  std::vector<Attribute::Value> lies;
  if (const auto* flag = std::get_if<bool>(&value)) lies = {!*flag};
  if (std::holds_alternative<double>(value)) lies = {-1.0, 1e308, std::nan("")};
  if (std::holds_alternative<std::string>(value)) {
    for (const char* text : {"", "bool", "int8", "float16", "complex64", "utf8"}) {
      lies.emplace_back(std::string(text));
    }
  }
  if (const auto* number = std::get_if<int64_t>(&value)) {
    for (const int64_t other : near(*number)) lies.emplace_back(other);
  }
  if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
    lies.emplace_back(std::vector<int64_t>());
    std::vector<int64_t> changed = *list;
    changed.push_back(list->empty() ? 0 : list->back());
    lies.emplace_back(changed);
    if (!list->empty()) changed.pop_back();
    for (const int64_t other : near(changed.back())) {
      changed.back() = other;
      lies.emplace_back(changed);
    }
  }
  return lies;
}

std::vector<NDArray> falseArrays(const NDArray& array) {
  const DataType dtype = array.dataType();
  std::vector<NDArray> lies = {NDArray::zeros({}, dtype),
                               NDArray::zeros(array.shape().append(2), dtype)};
  for (const DataType other :
       {DataType::BOOL, DataType::INT8, DataType::HALF, DataType::FLOAT, DataType::UTF8}) {
    lies.push_back(NDArray::zeros(array.shape(), other));
  }
  for (int64_t axis = 0; axis < array.rank(); ++axis) {
    std::vector<int64_t> sizes = array.shape().dims();
    for (const int64_t size : {int64_t{0}, int64_t{1}, sizes[axis] + 1}) {
      sizes[axis] = size;
      lies.push_back(NDArray::zeros(sizes, dtype));
    }
  }
  if (dtype != DataType::INT64) return lies;
  for (const int64_t value : {int64_t{-1}, int64_t{0}, int64_t{70}, INT64_MAX}) {
    lies.push_back(NDArray::full(array.shape(), dtype, value));
  }
  return lies;
}

struct NodeSample {
  std::string op;
  Attributes attributes;
  std::vector<NDArray> inputs;

  /// Makes the node as loading does, runs it and differentiates it. Says whether all that worked.
  bool works(bool areInputsFed) const {
    try {
      const SameDiff sd;
      Vars leaves;
      Feeds feeds;
      for (const NDArray& array : inputs) {
        leaves.push_back(areInputsFed ? sd.placeHolder(array.dataType(), Shape::unknown())
                                      : sd.constant(array));
        if (areInputsFed) feeds.set(leaves.back(), array);
      }
      const Vars outputs = addNodeOutputs(sd.graph(), opRegistry().make(op, attributes), leaves);
      const Values values = sd.output(feeds, outputs);
      for (const SDVariable& output : outputs) {
        const NDArray value = values.at(output);
        CHECK((value.dataType() == output.dataType() &&
               value.shape().isCompatibleWith(output.getShape())));
      }
      std::erase_if(leaves, [](const SDVariable& x) { return !isFloating(x.dataType()); });
      if (isFloating(outputs[0].dataType())) sd.output(feeds, sd.gradients(outputs[0], leaves));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::vector<NodeSample> lies() const {
    std::vector<NodeSample> all;
    for (size_t i = 0; i < attributes.size(); ++i) {
      for (const Attribute::Value& value : falseValues(attributes[i].value)) {
        all.emplace_back(*this).attributes[i].value = value;
      }
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (const NDArray& array : falseArrays(inputs[i])) all.emplace_back(*this).inputs[i] = array;
    }
    all.emplace_back(*this).inputs.clear();
    if (inputs.empty()) return all;
    all.emplace_back(*this).inputs.pop_back();
    all.emplace_back(*this).inputs.push_back(inputs.back());
    return all;
  }
};

/// The first node of each op in a file that has values for its inputs.
std::vector<NodeSample> samplesOf(const SameDiff& sd) {
  std::vector<NodeSample> samples;
  std::set<std::string_view> seen;
  for (NodeId id = 0; id < sd.graph().nodeCount(); ++id) {
    const Node& node = sd.graph().node(id);
    if (seen.contains(node.op->name())) continue;
    NodeSample sample{std::string(node.op->name()), node.op->attributes(), {}};
    try {
      for (const SDVariable& input : variablesOf(sd.graph(), node.inputs)) {
        sample.inputs.push_back(sd.output({}, {input}, Mode::Training).at(input));
      }
    } catch (const Error&) {
      continue;  // It is in a branch that is not taken.
    }
    seen.insert(node.op->name());
    samples.push_back(std::move(sample));
  }
  return samples;
}

}  // namespace

TEST_CASE("a node of any op with false attributes or inputs either throws or runs") {
  int refused = 0;
  for (const auto& path : storedFiles("ops")) {
    for (const NodeSample& sample : samplesOf(SameDiff::load(path))) {
      const std::vector<NodeSample> lies = sample.lies();
      for (size_t i = 0; i < lies.size(); ++i) {
        CAPTURE(sample.op, i);
        for (const bool areInputsFed : {false, true}) {
          refused += lies[i].works(areInputsFed) ? 0 : 1;
        }
      }
    }
  }
  CHECK(refused > 1000);
}

}  // namespace tapeless
