#include "ops/slicing/boxes.h"

#include <algorithm>
#include <utility>

#include "ops/shape/permute.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// Rules go through the parts one by one, for each slice.
constexpr size_t kMostJoinedParts = 16;

SDVariable filledWith(V like, double value, const std::vector<int64_t>& sizes) {
  return broadcastTo(numberLike(like, value), Sizes(sizes).toVariable(like.graph()));
}

/// The one number of `uniform` in another shape, so that later rules still see it as that.
SDVariable repeatedTo(V uniform, const std::vector<int64_t>& sizes) {
  SDVariable number = uniform;
  while (!number.isConstant()) {
    number = {number.graph(), number.graph().producer(number.id())->inputs[0]};
  }
  return broadcastTo(number, Sizes(sizes).toVariable(number.graph()));
}

/// A few zeros have been folded into a constant that has them all.
bool isZeros(V x) {
  constexpr int64_t kLargestFolded = 64;
  if (!x.isConstant() || x.getShape().size() > kLargestFolded) return uniformValue(x) == 0;
  return std::ranges::all_of(x.graph().dataOf(x.id()).toVector<double>(),
                             [](double value) { return value == 0; });
}

/// The parts that make an axis `length` long, with `part` from `start` on.
Vars withMargins(V part, int64_t axis, int64_t start, int64_t length, double filler) {
  Vars parts;
  std::vector<int64_t> sizes = part.getShape().dims();
  const int64_t after = length - start - std::exchange(sizes[axis], start);
  if (start > 0) parts.push_back(filledWith(part, filler, sizes));
  parts.push_back(part);
  sizes[axis] = after;
  if (after > 0) parts.push_back(filledWith(part, filler, sizes));
  return parts;
}

SDVariable paddedTo(const Shape& whole, const Box& box, SDVariable part, double filler) {
  for (int64_t axis = whole.rank() - 1; axis >= 0; --axis) {
    part = part.sd().concat(axis, withMargins(part, axis, box.start[axis], whole[axis], filler));
  }
  return part;
}

/// The part that holds all of the box, which then counts from that part's start.
std::optional<size_t> partHolding(const Joined& joined, Box& box) {
  int64_t start = box.start[joined.axis];
  for (size_t i = 0; i < joined.parts.size() && start >= 0; ++i) {
    const int64_t length = joined.parts[i].getShape()[joined.axis];
    if (start + box.sizes[joined.axis] <= length) {
      box.start[joined.axis] = start;
      return i;
    }
    start -= length;
  }
  return std::nullopt;
}

/// Whether no chain of concats behind `x` is longer than `depth`. Rules recurse along those.
bool nestsAtMost(V x, int depth) {
  const std::optional<Joined> joined = Joined::of(x);
  return !joined || (depth > 0 && std::ranges::all_of(joined->parts, [&](V part) {
                       return nestsAtMost(part, depth - 1);
                     }));
}

SDVariable sliceOfParts(const Joined& joined, const Box& box) {
  constexpr int kMostNesting = 3;
  const int64_t axis = joined.axis;
  Vars slices;
  int64_t offset = box.start[axis];
  for (const SDVariable& part : joined.parts) {
    const int64_t length = part.getShape()[axis];
    Box within = box;
    within.start[axis] = std::max<int64_t>(offset, 0);
    within.sizes[axis] = std::min(offset + box.sizes[axis], length) - within.start[axis];
    offset -= length;
    if (within.sizes[axis] <= 0) continue;
    if (within.sizes != part.getShape().dims() && !nestsAtMost(part, kMostNesting)) return {};
    slices.push_back(part.sd().slice(part, within.start, within.sizes));
  }
  return slices[0].sd().concat(axis, slices);
}

/// The terms of a sum of a few concats, as the gradient of a stencil is. Empty for anything else.
Vars paddedTermsOf(SDVariable sum) {
  constexpr size_t kMostTerms = 32;
  Graph& graph = sum.graph();
  const Shape& shape = sum.getShape();
  const auto isPadded = [&](V term) { return term.getShape() == shape && Joined::of(term); };
  Vars terms;
  for (const Node* node = graph.producer(sum.id()); !isPadded(sum);
       node = graph.producer(sum.id())) {
    if (!applies(node, Routine::Add) || terms.size() == kMostTerms ||
        !isPadded(terms.emplace_back(graph, node->inputs[1]))) {
      return {};
    }
    sum = {graph, node->inputs[0]};
  }
  terms.push_back(sum);
  std::ranges::reverse(terms);
  return terms;
}

/// Puts `part` in the place of some zeros, as each gradient of a split does.
SDVariable inPlaceOfZeros(V whole, Box box, V part) {
  const std::optional<Joined> joined = Joined::of(whole);
  const std::optional<size_t> holder = joined ? partHolding(*joined, box) : std::nullopt;
  if (!holder || !isZeros(joined->parts[*holder])) return {};
  const int64_t axis = joined->axis;
  const Shape& gap = joined->parts[*holder].getShape();
  if (gap.size() / gap[axis] != part.getShape().size() / box.sizes[axis]) return {};
  Vars parts;
  for (size_t i = 0; i < joined->parts.size(); ++i) {
    const Vars next = i == *holder ? withMargins(part, axis, box.start[axis], gap[axis], 0)
                                   : Vars{joined->parts[i]};
    parts.insert(parts.end(), next.begin(), next.end());
  }
  return whole.sd().concat(axis, parts);
}

}  // namespace

std::optional<Joined> Joined::of(V x) {
  const Node* node = x.graph().producer(x.id());
  if (node == nullptr || node->inputs.size() > kMostJoinedParts) return std::nullopt;
  const OpTraits traits = node->op->traits();
  if (traits.work != OpTraits::Work::Concat) return std::nullopt;
  return Joined{variablesOf(x.graph(), node->inputs),
                normalizeAxis(traits.axes[0], x.getShape().rank())};
}

SDVariable simplerSlice(V x, const Box& box) {
  const SDBase sd = x.sd();
  if (box.sizes == x.getShape().dims()) return x;
  if (const std::optional<Permutation> permuted = Permutation::of(x)) {
    return permuteAxes(
        sd.slice(permuted->source, permuted->forSource(box.start), permuted->forSource(box.sizes)),
        permuted->order);
  }
  if (uniformValue(x)) return repeatedTo(x, box.sizes);
  if (const std::optional<Joined> joined = Joined::of(x)) return sliceOfParts(*joined, box);
  const Vars terms = 2 * Shape(box.sizes).size() >= x.getShape().size() ? paddedTermsOf(x) : Vars();
  SDVariable sum;
  for (const SDVariable& term : terms) {
    const SDVariable part = sd.slice(term, box.start, box.sizes);
    sum = sum.isNull() ? part : sum + part;
  }
  return sum;
}

SDVariable simplerSliceSum(V whole, const Box& box, V part) {
  const Shape& shape = whole.getShape();
  if (isZeros(whole)) return paddedTo(shape, box, part, 0);
  if (const std::optional<Permutation> permuted = Permutation::of(whole)) {
    const Box moved{permuted->forSource(box.start), permuted->forSource(box.sizes)};
    return permuteAxes(
        addToBox(permuted->source, moved, permuteAxes(part, inverseOrder(permuted->order))),
        permuted->order);
  }
  if (SDVariable filled = inPlaceOfZeros(whole, box, part); !filled.isNull()) return filled;
  // Adding -0 changes no number. A small part is better added in place.
  return 2 * part.getShape().size() >= shape.size() ? whole + paddedTo(shape, box, part, -0.0)
                                                    : SDVariable();
}

SDVariable simplerConcat(const Joined& joined) {
  std::optional<Permutation> shared;
  for (const SDVariable& part : joined.parts) {
    if (uniformValue(part)) continue;
    const std::optional<Permutation> permuted = Permutation::of(part);
    if (!permuted || (shared && shared->order != permuted->order)) return {};
    shared = permuted;
  }
  if (!shared) return {};
  Vars sources;
  for (const SDVariable& part : joined.parts) {
    sources.push_back(uniformValue(part)
                          ? repeatedTo(part, shared->forSource(part.getShape().dims()))
                          : permuteAxes(part, inverseOrder(shared->order)));
  }
  return permuteAxes(sources[0].sd().concat(shared->order[joined.axis], sources), shared->order);
}

}  // namespace tapeless
