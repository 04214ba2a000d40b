#include <algorithm>
#include <limits>

#include "ops/linalg/diagonal.h"
#include "ops/linalg/einsum_equation.h"
#include "ops/shape/checks.h"
#include "tapeless/ops/sd_linalg.h"

namespace tapeless {
namespace {

using Label = EinsumEquation::Label;
using Labels = EinsumEquation::Labels;

bool holds(const Labels& labels, Label label) { return std::ranges::count(labels, label) > 0; }

Labels joined(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Labels without(Labels labels, const Labels& unwanted) {
  std::erase_if(labels, [&](Label label) { return holds(unwanted, label); });
  return labels;
}

Labels within(const Labels& labels, const Labels& wanted) {
  return without(labels, without(labels, wanted));
}

/// A variable whose axes have labels.
struct Term {
  SDVariable data;
  Labels labels;

  int64_t axisOf(Label label) const { return std::ranges::find(labels, label) - labels.begin(); }

  Sizes sizesOf(const Labels& some) const {
    Vars sizes;
    for (const Label label : some) sizes.push_back(data.sd().sizeAt(data, axisOf(label)));
    return sizes;
  }

  /// With its axes in this order, and one of size 1 for each label that it lacks.
  SDVariable arranged(const Labels& order) const {
    std::vector<int64_t> axes;
    std::vector<int64_t> added;
    for (int64_t i = 0; i < std::ssize(order); ++i) {
      if (holds(labels, order[i])) {
        axes.push_back(axisOf(order[i]));
      } else {
        added.push_back(i);
      }
    }
    return insertAxes(std::ranges::is_sorted(axes) ? data : data.permute(axes), added);
  }

  Term summedTo(const Labels& kept) const {
    std::vector<int64_t> axes;
    for (const Label label : without(labels, kept)) axes.push_back(axisOf(label));
    return {axes.empty() ? data : data.sum(axes), within(labels, kept)};
  }
};

/// Takes the diagonal of each two axes that share a label.
Term withoutRepeats(Term term) {
  for (int64_t second = 0; second < std::ssize(term.labels); ++second) {
    const Label label = term.labels[second];
    const int64_t first = term.axisOf(label);
    if (first == second) continue;
    std::vector<int64_t> order;
    Labels others;
    for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
      if (axis == first || axis == second) continue;
      order.push_back(axis);
      others.push_back(term.labels[axis]);
    }
    order.insert(order.end(), {first, second});
    const SDVariable matrices = term.data.permute(order);
    const SDVariable square = requireShapeOf(matrices, transposeMatrices(matrices));
    return withoutRepeats({mainDiagonals(square), joined(others, {label})});
  }
  return term;
}

/// The product of two terms, each of whose labels is in `kept` or in the other.
Term contracted(const Term& a, const Term& b, const Labels& kept) {
  const Labels summed = without(a.labels, kept);
  const Labels batch = within(within(a.labels, b.labels), kept);
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);
  const Labels result = joined(joined(batch, rows), columns);
  if (summed.empty() || result == batch) {
    const Labels all = joined(result, summed);
    return Term{a.arranged(all) * b.arranged(all), all}.summedTo(kept);
  }
  Graph& graph = a.data.graph();
  const SDBase sd(graph);
  const auto list = [&](const Term& term, const Labels& some) {
    return term.sizesOf(some).toVariable(graph);
  };
  const SDVariable inner = jointShape(a.sizesOf(summed), b.sizesOf(summed), graph);
  const auto matrices = [&](const Term& term, const Labels& free) {
    const SDVariable full =
        broadcastTo(term.arranged(joined(joined(batch, free), summed)),
                    Sizes{list(term, batch), list(term, free), inner}.toVariable(graph));
    return sd.reshape(full, {list(term, batch), sd.prod(list(term, free)), sd.prod(inner)});
  };
  const SDVariable product = matrices(a, rows).mmul(matrices(b, columns), false, true, false);
  const SDVariable outer = jointShape(a.sizesOf(batch), b.sizesOf(batch), graph);
  return {sd.reshape(product, {outer, list(a, rows), list(b, columns)}), result};
}

/// The labels that the result has, or a term other than the two.
Labels neededBeyond(const std::vector<Term>& terms, size_t i, size_t j, Labels labels) {
  for (size_t other = 0; other < terms.size(); ++other) {
    if (other != i && other != j) labels = joined(labels, without(terms[other].labels, labels));
  }
  return labels;
}

double productSize(const Term& a, const Term& b, const Labels& kept) {
  constexpr int64_t kGuess = 64;
  double size = 1;
  for (const Label label : within(kept, joined(a.labels, b.labels))) {
    const Term& owner = holds(a.labels, label) ? a : b;
    const int64_t known = owner.data.getShape()[owner.axisOf(label)];
    size *= static_cast<double>(known == Shape::kUnknown ? kGuess : known);
  }
  return size;
}

std::pair<size_t, size_t> cheapestPair(const std::vector<Term>& terms, const Labels& output) {
  std::pair<size_t, size_t> best = {0, 1};
  double least = std::numeric_limits<double>::infinity();
  for (size_t j = 1; j < terms.size(); ++j) {
    for (size_t i = 0; i < j; ++i) {
      const double size = productSize(terms[i], terms[j], neededBeyond(terms, i, j, output));
      if (size < least) best = {i, j};
      least = std::min(least, size);
    }
  }
  return best;
}

}  // namespace

SDVariable SDLinalg::einsumImpl(std::string_view equation, const Vars& inputs) const {
  constexpr size_t kMostInputs = 64;
  if (inputs.size() > kMostInputs) throw ValueError("it takes at most ", kMostInputs, " inputs");
  for (const SDVariable& input : inputs) requireSameType(require(inputs[0], kArithmetic), input);
  const EinsumEquation parsed(equation, inputs);
  std::vector<Term> terms;
  for (size_t i = 0; i < inputs.size(); ++i) {
    terms.push_back(withoutRepeats({widened(inputs[i]), parsed.inputs[i]}));
  }
  for (size_t i = 0; i < terms.size(); ++i) {
    terms[i] = terms[i].summedTo(neededBeyond(terms, i, i, parsed.output));
  }
  while (terms.size() > 1) {
    const auto [i, j] = cheapestPair(terms, parsed.output);
    terms[i] = contracted(terms[i], terms[j], neededBeyond(terms, i, j, parsed.output));
    terms.erase(terms.begin() + static_cast<int64_t>(j));
  }
  return castLike(terms[0].arranged(parsed.output), inputs[0]);
}

}  // namespace tapeless
