#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "serialization/onnx/quantized.h"

namespace tapeless::onnx {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

using NodeOrder = std::vector<const NodeProto*>;

/// How deeply graphs and functions may nest.
inline constexpr int kDeepestScope = 64;

/// Each node after those that it reads, and otherwise as they are. Throws ValueError for a cycle.
NodeOrder inRunningOrder(const Repeated<NodeProto>& nodes);

/// Throws ValueError if it has sparse ones too.
const Repeated<TensorProto>& initializersOf(const GraphProto& body);

bool isStandardDomain(std::string_view domain);
/// The version of the standard ops, or `fallback`. Throws ValueError if it is not supported.
int64_t standardOpset(const Repeated<OpsetProto>& imports, int64_t fallback);

/// What building `node` counts against the bound on a model's expansion: 1, and more for long names
/// and lists, which each use of a function copies.
int64_t costOf(const NodeProto& node, const AttributeMap& attributes);

/// A model, and what is found out by reading through it once.
struct Survey {
  /// Throws ValueError, with all their names, if it uses ops that are not supported.
  explicit Survey(const ModelProto& surveyed);

  /// The model's own function that `node` calls, or null.
  const FunctionProto* functionOf(const NodeProto& node) const;

  const ModelProto& model;
  int64_t opset;
  int64_t cost = 0;  ///< Of building each node once.
  std::set<const TensorProto*> settings;

 private:
  std::map<std::array<std::string_view, 3>, const FunctionProto*> functions_;
};

/// The initializers that some op takes as a setting or a statistic, or that are only tested.
std::set<const TensorProto*> settingsOf(const Survey& survey);
/// Whether floating data is there to hide things, and was not learnt.
bool isMask(const NDArray& array);

/// What all the scopes of one import share.
struct Import {
  const Survey& survey;
  TensorReader& tensors;
  Graph& graph;
  // Functions that call functions, or long lists of axes, could otherwise expand without end.
  int64_t costLeft;
  int64_t mostValues;
  /// A graph that is built twice has its weights once.
  std::map<const TensorProto*, SDVariable> weights = {};
  std::map<const Repeated<NodeProto>*, NodeOrder> orders = {};
  Roundings roundings = {};
  QuantizedValues quantizedValues = {};
};

/// Builds one graph or function body, and knows its values by their names.
class Scope {
 public:
  /// That of the model's own graph, whose values keep their names.
  explicit Scope(Import& import) : import_(import), opset_(import.survey.opset) {}

  Graph& graph() const { return import_.graph; }
  int64_t opset() const { return opset_; }
  Roundings& roundings() const { return import_.roundings; }
  QuantizedValues& quantizedValues() const { return import_.quantizedValues; }
  NDArray read(const TensorProto& tensor) const { return import_.tensors.read(tensor); }

  void define(std::string_view name, V value);
  SDVariable at(std::string_view name) const;
  /// A variable if it is a weight, and else a constant.
  Value leafOf(const TensorProto& tensor) const;
  void addInitializer(const TensorProto& tensor);
  void addNodes(const Repeated<NodeProto>& nodes);
  Vars callGraph(const GraphProto& body, const Vars& arguments) const;

  /// Null for each that is left out.
  Vars inputsOf(const NodeProto& node) const;
  /// Those that refer to a function's attributes are replaced by them.
  AttributeMap attributesOf(const NodeProto& node) const;

 private:
  /// For a body with so many inputs, outputs, weights and defaults.
  Scope nested(int64_t names) const;
  void spend(int64_t cost) const;
  SDVariable addWeight(const TensorProto& tensor) const;
  void addNode(const NodeProto& node);
  Vars lower(const NodeProto& node);
  Vars callFunction(const FunctionProto& function, const NodeProto& node) const;
  SDVariable published(SDVariable result, const std::string& name, ValueId firstNew) const;

  Import& import_;
  int64_t opset_;
  int depth_ = 0;
  const Scope* outer_ = nullptr;
  const AttributeMap* callerAttributes_ = nullptr;
  std::map<std::string_view, SDVariable> values_;
};

}  // namespace tapeless::onnx
