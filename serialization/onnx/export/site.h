#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <string>

#include "graph/program.h"
#include "ops/shape/permute.h"
#include "serialization/onnx/export/emitter.h"
#include "serialization/onnx/rule.h"

/// What the rules that write our primitives in ONNX's ops are written with.
namespace tapeless::onnx::writing {

/// What could not be written, each as an op's name and perhaps a cause.
using Refusals = std::set<std::string>;

/// One node that is to be written. Its rule throws ValueError, with the cause, if it cannot be.
struct Site {
  Emitter& emitter;
  Refusals& refusals;
  const Graph& graph;
  const Node& node;
  Wires inputs;
  Attributes attributes;

  Wire operator[](size_t input) const { return inputs.at(input); }
  const Shape& shape(size_t input) const { return graph.type(node.inputs.at(input)).shape; }
  const TensorType& result(int output = 0) const { return graph.type(node.firstOutput + output); }
  int64_t rank(size_t input) const;
  /// The elements of an input that is a short list of integers.
  List knownList(size_t input) const;
  /// The attribute `axes`, counted from the start of input 0. None stands for all.
  List axes() const;

  template <class T>
  const T& get(std::string_view name) const {
    return std::get<T>(std::ranges::find(attributes, name, &Attribute::name)->value);
  }
};

using S = const Site&;

struct Translation {
  std::string_view primitive;
  Rule<S, Wire> rule;
};

using Translations = std::span<const Translation>;

// The families.
Translations elementwiseTranslations();
Translations loopTranslations();
Translations movementTranslations();
Translations quantizationTranslations();
Translations reductionTranslations();
Translations signalTranslations();
Translations windowTranslations();

/// Writes the nodes that the outputs of `program` need, and gives those outputs.
Wires writeProgram(const Program& program, const Wires& inputs, Emitter& emitter,
                   Refusals& refusals);

}  // namespace tapeless::onnx::writing
