#include "training/update_bounds.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "graph/dependencies.h"
#include "kernels/routine_table.h"

namespace tapeless {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// Somewhat below the largest finite number, which leaves room for any rounding.
double largestSafe(DataType dtype) {
  if (dtype == DataType::HALF) return 65000;
  return dtype == DataType::DOUBLE ? 1e308 : 3e38;
}

double smallestNormal(DataType dtype) {
  return dtype == DataType::DOUBLE ? std::numeric_limits<double>::min()
                                   : std::numeric_limits<float>::min();
}

}  // namespace

UpdateBounds::UpdateBounds(const Program& program, std::span<const Program::Update> updates,
                           const Sources& sources) {
  const Graph& graph = *program.graph;
  std::map<ValueId, size_t> termOf;
  std::map<std::tuple<Rule, DataType, size_t, size_t, std::string>, size_t> alike;
  const auto define = [&](ValueId id, Term term, const std::string& label = "") {
    const auto [entry, isNew] =
        alike.try_emplace({term.rule, term.dtype, term.a, term.b, label}, terms_.size());
    if (isNew) terms_.push_back(term);
    return termOf[id] = entry->second;
  };
  const auto given = [&](ValueId id, const std::string& label, Range range = {}) {
    return define(id, {.rule = Rule::Given, .dtype = graph.type(id).dtype, .range = range}, label);
  };
  for (const ValueId id : sources.gradients) {
    given(id, "gradient", {-kLargestGradient, kLargestGradient});
  }
  for (const size_t input : sources.coefficients) {
    coefficients_.emplace_back(given(program.inputs[input], message("input ", input)), input);
  }
  for (const auto& [input, role] : sources.roles) {
    stored_.emplace_back(given(program.inputs[input], "stored " + role), input);
  }
  for (const auto& [id, input] : sources.parts) termOf[id] = termOf.at(program.inputs[input]);
  const auto read = [&](ValueId id) {
    if (termOf.contains(id)) return termOf[id];
    const Value& value = graph.value(id);
    if (value.kind != VariableType::CONSTANT || value.array.size() != 1 ||
        !isFloating(value.type.dtype)) {
      return define(id, {Rule::Unknown, value.type.dtype});
    }
    const double number = value.array.item();
    return given(id, message("bits ", std::bit_cast<uint64_t>(number)), {number, number});
  };

  ValueIds results;
  for (const Program::Update& update : updates) results.push_back(update.value);
  for (const NodeId id :
       neededNodes(graph, results, [&](ValueId v) { return termOf.contains(v); })) {
    const Node& node = graph.node(id);
    if (const Rule rule = ruleOf(node); rule != Rule::Unknown) {
      define(node.firstOutput, {rule, graph.type(node.firstOutput).dtype, read(node.inputs.front()),
                                read(node.inputs.back())});
    }
  }
  for (const auto& [input, value] : updates) {
    const std::pair link(sources.roles.contains(input) ? read(program.inputs[input]) : SIZE_MAX,
                         read(value));
    if (link.first != SIZE_MAX && std::ranges::count(successors_, link) == 0) {
      successors_.push_back(link);
    }
  }
  next_.resize(successors_.size());
}

UpdateBounds::Rule UpdateBounds::ruleOf(const Node& node) {
  using kernels::Routine;
  const OpTraits traits = node.op->traits();
  if (traits.kind == OpTraits::Kind::Cast) return Rule::Cast;
  // clang-format off
  switch (traits.routine) {
    case Routine::Mul: return node.inputs[0] == node.inputs[1] ? Rule::Square : Rule::Mul;
    case Routine::Add: return Rule::Add;
    case Routine::Sub: return Rule::Sub;
    case Routine::Div: return Rule::Div;
    case Routine::Maximum: return Rule::Maximum;
    case Routine::Minimum: return Rule::Minimum;
    case Routine::Sqrt: return Rule::Sqrt;
    case Routine::Abs: return Rule::Abs;
    case Routine::Neg: return Rule::Neg;
    case Routine::Sign: return Rule::Sign;
    case Routine::FlushDenormal: return Rule::Flush;
    default: return Rule::Unknown;
  }
  // clang-format on
}

UpdateBounds::Range UpdateBounds::apply(const Term& term) const {
  constexpr Range kAny{-kUnbounded, kUnbounded};
  const Range a = terms_[term.a].range;
  const Range b = terms_[term.b].range;
  const auto hull = [](std::initializer_list<double> ends) {
    return Range{std::min(ends), std::max(ends)};
  };
  const double nearest = std::max({a.low, -a.high, 0.0});
  const double farthest = std::max(-a.low, a.high);
  switch (term.rule) {
    case Rule::Given:
      return term.range;
    case Rule::Unknown:
      return kAny;
    case Rule::Add:
      return {a.low + b.low, a.high + b.high};
    case Rule::Sub:
      return {a.low - b.high, a.high - b.low};
    case Rule::Mul:
      return hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Rule::Square:
      return {nearest * nearest, farthest * farthest};
    case Rule::Div:
      if (std::max(b.low, -b.high) < smallestNormal(term.dtype)) return kAny;
      return hull({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
    case Rule::Maximum:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Rule::Minimum:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Rule::Sqrt:
      return a.low < 0 ? kAny : Range{std::sqrt(a.low), std::sqrt(a.high)};
    case Rule::Abs:
      return {nearest, farthest};
    case Rule::Neg:
      return {-a.high, -a.low};
    case Rule::Sign:
      return {-1, 1};
    case Rule::Flush:
      return hull({a.low, a.high, nearest < smallestNormal(term.dtype) ? 0 : a.low});
    case Rule::Cast:
      return a;
  }
  return kAny;
}

bool UpdateBounds::evaluate() {
  for (Term& term : terms_) {
    Range range = apply(term);
    const double most = largestSafe(term.dtype);
    if (!isFloating(term.dtype) || !(range.low >= -most && range.high <= most)) return false;
    // Rounding keeps the order of numbers, so the ends are rounded as the elements are.
    if (term.dtype == DataType::FLOAT) {
      range = {static_cast<float>(range.low), static_cast<float>(range.high)};
    }
    term.range = range;
  }
  return true;
}

void UpdateBounds::measure(std::span<const NDArray> inputs) {
  for (const auto& [term, input] : stored_) terms_[term].range = {};
  for (const auto& [term, input] : stored_) {
    const Range found = extremesOf(inputs[input]);
    Range& range = terms_[term].range;
    range = {std::min(range.low, found.low), std::max(range.high, found.high)};
    if (std::isnan(found.high)) range.high = kUnbounded;
  }
  isMeasured_ = true;
}

bool UpdateBounds::holdFor(std::span<const NDArray> inputs) {
  for (const auto& [term, input] : coefficients_) {
    const double number = *static_cast<const double*>(inputs[input].rawData());
    terms_[term].range = {number, number};
  }
  if (isMeasured_ && evaluate()) return true;
  measure(inputs);
  return evaluate();
}

void UpdateBounds::advance() {
  for (size_t i = 0; i < next_.size(); ++i) next_[i] = terms_[successors_[i].second].range;
  for (size_t i = 0; i < next_.size(); ++i) {
    Range& range = terms_[successors_[i].first].range;
    range = {std::min(range.low, next_[i].low), std::max(range.high, next_[i].high)};
  }
}

}  // namespace tapeless
