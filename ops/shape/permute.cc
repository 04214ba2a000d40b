#include "ops/shape/permute.h"

#include <algorithm>
#include <numeric>

#include "ops/building/families.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

/// Reorders the last `order.size()` axes: the i-th of them becomes what the order[i]-th was.
/// No order reverses all the axes.
struct Permute {
  static constexpr std::string_view kName = "permute";
  static constexpr size_t kInputs = 1;
  std::vector<int64_t> order;

  void fields(FieldVisitor& v) { v("order", order); }
  TensorType infer(const InferContext& c) const {
    markAxes(order, std::ssize(order));
    c.requireRankAtLeast(0, std::ssize(order));
    if (c.shape(0).isUnknown()) return c.input(0);
    return {c.dataType(0), reordered(c.shape(0).dims())};
  }
  static OpTraits traits() { return {.kind = OpTraits::Kind::Permute, .actsOnParts = true}; }
  Rewrite::Result simplify(const Rewrite& r) const {
    const SDVariable x = r.input(0);
    if (const std::optional<Permutation> inner = Permutation::of(x)) {
      return permuteAxes(inner->source, reordered(inner->order));
    }
    std::vector<int64_t> moved = wholeOrder(r.shape(0).rank());
    std::erase_if(moved, [&](int64_t axis) { return r.shape(0)[axis] == 1; });
    return std::ranges::is_sorted(moved) ? x.sd().reshape(x, r.output().shape) : Rewrite::Result();
  }
  SDVariable overSteps(const OverSteps& s) const {
    return addNode(Permute{wholeOrder(s.outputShape().rank() - 1)}, {s.input(0)});
  }
  std::optional<View> view(const BindContext& c) const {
    return View{0, reordered(c.input(0).strides)};
  }
  void gradient(GradContext& g) const { g.set(0, addNode(inverse(), {g.dy()})); }

  std::vector<int64_t> wholeOrder(int64_t rank) const { return reordered(axesBetween(0, rank)); }
  Permute inverse() const { return {inverseOrder(order)}; }
  std::vector<int64_t> reordered(const std::vector<int64_t>& values) const {
    if (order.empty()) return {values.rbegin(), values.rend()};
    std::vector<int64_t> result = values;
    const size_t first = values.size() - order.size();
    for (size_t i = 0; i < order.size(); ++i) {
      result[first + i] = values[first + normalizeAxis(order[i], std::ssize(order))];
    }
    return result;
  }
};

/// (x, order) reorders all the axes, or undoes that, by a list that may be known only on the run.
struct PermuteBy {
  static constexpr std::string_view kName = "permute_by";
  static constexpr size_t kInputs = 2;
  bool inverse = false;

  void fields(FieldVisitor& v) { v("inverse", inverse); }
  static OpTraits traits() { return {.actsOnParts = true}; }
  TensorType infer(const InferContext& c) const {
    c.require(1, kInt64);
    c.requireRank(1, 1);
    const int64_t listed = c.shape(1)[0];
    if (listed > 0 && !c.shape(0).isUnknown() && c.shape(0).rank() != listed) {
      throw RankError("the order must list each axis of ", c.describe(0), ", but lists ", listed);
    }
    if (c.shape(0).isUnknown()) return c.input(0);
    if (const std::optional<Permute> known = permutation(c)) return known->infer(c);
    return {c.dataType(0), std::vector(c.shape(0).rank(), Shape::kUnknown)};
  }
  Rewrite::Result decompose(const Rewrite& r) const {
    return addNode(permutation(r.known()).value_or(Permute{}), {r.input(0)});
  }
  void gradient(GradContext& g) const {
    g.set(0, addNode(PermuteBy{!inverse}, {g.dy(), g.input(1)}));
  }

  std::optional<Permute> permutation(const InferContext& c) const {
    const std::optional<std::vector<int64_t>> order = c.ints(1);
    if (!order) return std::nullopt;
    markAxes(*order, std::ssize(*order));
    return inverse ? Permute{*order}.inverse() : Permute{*order};
  }
};

}  // namespace

std::vector<int64_t> axesBetween(int64_t first, int64_t end) {
  std::vector<int64_t> axes(end > first ? end - first : 0);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

SDVariable permuteAxes(const SDVariable& x, const std::vector<int64_t>& order) {
  return addNode(Permute{order}, {x});
}

SDVariable moveAxis(const SDVariable& x, int64_t from, int64_t to) {
  if (from == to) return x;
  std::vector<int64_t> order = axesBetween(0, knownRank(x));
  from = normalizeAxis(from, knownRank(x));
  order.erase(order.begin() + from);
  order.insert(order.begin() + normalizeAxis(to, knownRank(x)), from);
  return permuteAxes(x, order);
}

std::vector<int64_t> inverseOrder(const std::vector<int64_t>& order) {
  std::vector<int64_t> inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    inverse[normalizeAxis(order[i], std::ssize(order))] = i;
  }
  return inverse;
}

std::optional<std::vector<int64_t>> orderOfPermutation(const Graph& graph, const Node& node) {
  const Shape& shape = graph.type(node.firstOutput).shape;
  std::optional<Permute> permute;
  if (const auto* plain = opAs<Permute>(*node.op)) permute = *plain;
  if (const auto* by = opAs<PermuteBy>(*node.op)) {
    permute = by->permutation(graph.inferContext(node.inputs));
  }
  if (!permute || shape.isUnknown()) return std::nullopt;
  return permute->wholeOrder(shape.rank());
}

std::optional<Permutation> Permutation::of(const SDVariable& x) {
  const Node* node = x.graph().producer(x.id());
  const Permute* permute = node == nullptr ? nullptr : opAs<Permute>(*node->op);
  if (permute == nullptr) return std::nullopt;
  return Permutation{{x.graph(), node->inputs[0]}, permute->wholeOrder(x.getShape().rank())};
}

std::vector<int64_t> Permutation::forSource(const std::vector<int64_t>& entries) const {
  std::vector<int64_t> moved(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) moved[order[i]] = entries[i];
  return moved;
}

SDVariable transposeMatrices(const SDVariable& x) { return addNode(Permute{{1, 0}}, {x}); }

SDVariable SDBase::transposeImpl(const SDVariable& x) const { return addNode(Permute{}, {x}); }

SDVariable SDBase::permuteImpl(const SDVariable& x, const Sizes& dims) const {
  return addNode(PermuteBy{}, {x, dims.toVariable(graph())});
}

void registerPermuteOps(OpRegistry& ops) {
  ops.add<Permute>();
  ops.add<PermuteBy>();
}

}  // namespace tapeless
