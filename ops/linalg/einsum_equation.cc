#include "ops/linalg/einsum_equation.h"

#include <algorithm>
#include <map>
#include <string>

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

constexpr std::string_view kEllipsis = "...";

/// `term` with `unnamed` axes in place of its "...".
EinsumEquation::Labels labelsOf(std::string_view term, int64_t unnamed) {
  EinsumEquation::Labels labels;
  const size_t dots = term.find(kEllipsis);
  for (size_t i = 0; i < term.size(); ++i) {
    const char letter = term[i];
    if (i == dots) {
      for (int64_t label = -unnamed; label < 0; ++label) labels.push_back(label);
      i += kEllipsis.size() - 1;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else {
      throw ValueError("the term '", term, "' may hold only letters and one '...'");
    }
  }
  return labels;
}

EinsumEquation::Labels inputLabels(std::string_view term, const SDVariable& operand) {
  const int64_t unnamed = knownRank(operand) - std::ssize(labelsOf(term, 0));
  if (unnamed < 0 || (unnamed > 0 && term.find(kEllipsis) == std::string_view::npos)) {
    throw ShapeError("the term '", term, "' does not suit the rank of ", operand);
  }
  return labelsOf(term, unnamed);
}

void requireAgreeingSizes(const std::vector<EinsumEquation::Labels>& inputs, const Vars& operands) {
  std::map<EinsumEquation::Label, int64_t> sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (int64_t axis = 0; axis < std::ssize(inputs[i]); ++axis) {
      const int64_t size = operands[i].getShape()[axis];
      if (size == 1 || size == Shape::kUnknown) continue;
      const int64_t earlier = sizes.emplace(inputs[i][axis], size).first->second;
      if (size == earlier) continue;
      throw ShapeError("axis ", axis, " of ", operands[i], " must have size ", earlier,
                       ", as another with its label has");
    }
  }
}

}  // namespace

EinsumEquation::EinsumEquation(std::string_view text, const Vars& operands) {
  std::string compact(text);
  std::erase(compact, ' ');
  const size_t arrow = compact.find("->");
  std::string_view terms = std::string_view(compact).substr(0, arrow);
  const int64_t count = std::ranges::count(terms, ',') + 1;
  if (count != std::ssize(operands)) {
    throw ValueError("'", text, "' has ", count, " terms, but there are ", operands.size(),
                     " inputs");
  }
  std::map<Label, int> uses;
  for (const SDVariable& operand : operands) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(terms.size(), term.size() + 1));
    for (const Label label : inputs.emplace_back(inputLabels(term, operand))) ++uses[label];
  }
  requireAgreeingSizes(inputs, operands);

  if (arrow == std::string::npos) {
    for (const auto& [label, times] : uses) {
      if (label < 0 || times == 1) output.push_back(label);
    }
    return;
  }
  const std::string_view result = std::string_view(compact).substr(arrow + 2);
  const int64_t unnamed = uses.empty() ? 0 : std::max<int64_t>(-uses.begin()->first, 0);
  if (unnamed > 0 && result.find(kEllipsis) == std::string_view::npos) {
    throw ValueError("the result of '", text, "' needs a '...', as its inputs have");
  }
  output = labelsOf(result, unnamed);
  for (const Label label : output) {
    if (uses.contains(label) && std::ranges::count(output, label) == 1) continue;
    throw ValueError("in the result of '", text, "', '", std::string(1, static_cast<char>(label)),
                     "' is repeated or is in no input");
  }
}

}  // namespace tapeless
