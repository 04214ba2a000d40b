#include "tapeless/ops/reach/reach.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

using Kind = OpTraits::Kind;

/// Whether two values with these shapes and equally many elements have the same shape on every run.
bool isSameOnEveryRun(const Shape& a, const Shape& b) {
  return a == b && !a.isUnknown() && std::ranges::count(a.dims(), Shape::kUnknown) <= 1;
}

}  // namespace

void Reach::adopt(const SDVariable& x) {
  classifyNewNodes();
  gradients_.try_emplace(x.id());
}

void Reach::declare(const SDVariable& x, const SDVariable& mask) {
  classifyNewNodes();
  gradients_[x.id()] = {.mask = mask};
}

void Reach::buildForward(const std::function<void()>& build) {
  classifyNewNodes();
  build();
  firstUnseen_ = graph_.nodeCount();
}

SDVariable Reach::maskOf(const SDVariable& gradient) {
  const auto isPending = [&](ValueId id) { return isGradient(id) && !gradients_.at(id).isSettled; };
  buildForward([&] {
    for (ValueIds stack = {gradient.id()}; !stack.empty();) {
      if (!isPending(stack.back())) {
        stack.pop_back();
        continue;
      }
      const Node& node = *graph_.producer(stack.back());
      const size_t depth = stack.size();
      std::ranges::copy_if(node.inputs, std::back_inserter(stack), isPending);
      if (stack.size() == depth) settle(node);
    }
  });
  return knownMask(gradient.id());
}

SDVariable Reach::times(const SDVariable& gradient, const SDVariable& derivative) {
  if (std::isfinite(literalValue(derivative).value_or(NAN))) return gradient * derivative;
  const SDVariable mask = maskOf(gradient);
  return confined(unconfined(gradient) * derivative, mask);
}

SDVariable Reach::over(const SDVariable& gradient, const SDVariable& divisor) {
  if (std::abs(literalValue(divisor).value_or(0)) > 0) return gradient / divisor;
  const SDVariable mask = maskOf(gradient);
  return confined(unconfined(gradient) / divisor, mask);
}

SDVariable Reach::confined(const SDVariable& term, const SDVariable& mask) {
  SDVariable result = mask.isNull() ? term : finiteUnless(mask, term);
  declare(result, mask);
  return result;
}

SDVariable Reach::unconfined(const SDVariable& gradient) const {
  const Node* node = graph_.producer(gradient.id());
  if (node == nullptr || node->op->traits().routine != Routine::FiniteUnless ||
      !isGradient(gradient.id()) || gradients_.at(gradient.id()).mask.isNull() ||
      graph_.type(node->inputs[1]) != graph_.type(gradient.id())) {
    return gradient;
  }
  return {graph_, node->inputs[1]};
}

SDVariable Reach::tallyOf(const SDVariable& gradient) {
  const SDVariable mask = maskOf(gradient);
  SDVariable tally;
  buildForward([&] { tally = tallyOf(mask, gradient); });
  return tally;
}

SDVariable Reach::tallyOf(const SDVariable& mask, const SDVariable& like) {
  if (mask.isNull()) return like.sd().onesLike(like);
  const auto known = tallies_.find(mask.id());
  const bool isKnown = known != tallies_.end() && known->second.dataType() == like.dataType();
  return broadcastLike(isKnown ? known->second : castLike(mask, like), like);
}

SDVariable Reach::maskOfTally(const SDVariable& tally) {
  SDVariable mask = tally.sd().castTo(tally, DataType::BOOL);
  tallies_[mask.id()] = tally;
  return mask;
}

bool Reach::isZero(ValueId id) const { return literalValue({graph_, id}) == 0; }

SDVariable Reach::knownMask(ValueId id) const {
  if (isGradient(id)) return gradients_.at(id).mask;
  return isZero(id) ? SDBase(graph_).constant(false) : SDVariable();
}

void Reach::classifyNewNodes() {
  while (firstUnseen_ < graph_.nodeCount()) classify(graph_.node(firstUnseen_++));
}

/// Notes whether the outputs are gradients, and settles them if they plainly reach everywhere.
void Reach::classify(const Node& node) {
  const OpTraits traits = node.op->traits();
  bool hasGradient = false;
  bool hasWhole = false;
  bool hasGaps = traits.leavesGaps;
  for (const ValueId input : node.inputs) {
    if (!isFloating(graph_.type(input).dtype)) continue;
    if (!isGradient(input)) {
      hasGaps |= isZero(input);
      continue;
    }
    const Gradient& gradient = gradients_.at(input);
    hasGradient = true;
    (gradient.isSettled && gradient.mask.isNull() ? hasWhole : hasGaps) = true;
  }
  const bool makesZeros = traits.kind == Kind::Broadcast && isZero(node.firstOutput);
  if (!hasGradient && !makesZeros) return;
  if (traits.routine == Routine::FiniteUnless) {
    hasGaps = true;
  } else if (traits.kind == Kind::Elementwise && traits.routine != Routine::Select) {
    hasGaps = !hasWhole;
  }
  for (const ValueId output : node.outputs()) {
    if (isFloating(graph_.type(output).dtype)) gradients_[output] = {.isSettled = !hasGaps};
  }
}

void Reach::settle(const Node& node) {
  Vars masks(node.outputCount);
  switch (node.op->traits().kind) {
    case Kind::Elementwise:
      masks[0] = ofElementwise(node);
      break;
    case Kind::Cast:
    case Kind::Broadcast:
    case Kind::StopGradient:
    case Kind::Switch:
      std::ranges::fill(masks, knownMask(node.inputs[0]));
      break;
    case Kind::Reshape:
    case Kind::Permute:
      masks[0] = ofView(node);
      break;
    case Kind::Merge:
      masks[0] = ofMerge(node);
      break;
    default:
      masks = ofOpaque(node);
  }
  for (int32_t i = 0; i < node.outputCount; ++i) {
    const auto found = gradients_.find(node.firstOutput + i);
    if (found != gradients_.end() && !found->second.isSettled) found->second = {.mask = masks[i]};
  }
}

SDVariable Reach::ofElementwise(const Node& node) {
  const Routine routine = node.op->traits().routine;
  if (routine == Routine::Select) return ofSelect(node);
  if (routine == Routine::FiniteUnless) {
    return bothMasks(foldedMask({graph_, node.inputs[0]}), knownMask(node.inputs[1]));
  }
  std::optional<SDVariable> mask;
  for (const ValueId input : node.inputs) {
    if (isGradient(input)) mask = mask ? unionOf(*mask, knownMask(input)) : knownMask(input);
  }
  return mask.value_or(SDVariable());
}

SDVariable Reach::ofSelect(const Node& node) {
  const SDVariable condition(graph_, node.inputs[0]);
  const auto where = [&](bool side, const SDVariable& whole) {
    if (!whole.isNull() && literalValue(whole) == 0) return whole;
    SDVariable mask = bothMasks(whole, foldedMask(side ? condition : logicalNot(condition)));
    if (!mask.isNull() && (whole.isNull() || !mask.isSameAs(whole))) {
      splits_[mask.id()] = {whole, condition.id(), side};
    }
    return mask;
  };
  return unionOf(where(true, knownMask(node.inputs[1])), where(false, knownMask(node.inputs[2])));
}

/// The two sides of a `where` make a whole again, so a function in pieces leaves no mask behind.
SDVariable Reach::unionOf(const SDVariable& a, const SDVariable& b) const {
  if (a.isNull() || b.isNull()) return {};
  if (splits_.contains(a.id()) && splits_.contains(b.id())) {
    const Split& first = splits_.at(a.id());
    const Split& second = splits_.at(b.id());
    const bool shareWhole = first.whole.isNull() || second.whole.isNull()
                                ? first.whole.isNull() == second.whole.isNull()
                                : first.whole.isSameAs(second.whole);
    if (shareWhole && first.condition == second.condition && first.side != second.side) {
      return first.whole;
    }
  }
  return eitherMask(a, b);
}

SDVariable Reach::ofView(const Node& node) {
  const SDVariable x(graph_, node.inputs[0]);
  const SDVariable mask = knownMask(x.id());
  if (mask.isNull() || mask.getShape().isScalar()) return mask;
  const bool permutes = node.op->traits().kind == Kind::Permute;
  if (!permutes && isSameOnEveryRun(x.getShape(), graph_.type(node.firstOutput).shape)) return mask;
  ValueIds inputs = node.inputs;
  inputs[0] = (permutes ? withRankOf(mask, x) : broadcastLike(mask, x)).id();
  return foldedMask({graph_, graph_.addNode(node.op, inputs)[0]});
}

SDVariable Reach::ofMerge(const Node& node) {
  const Vars sides = variablesOf(graph_, node.inputs);
  const Vars masks = {knownMask(node.inputs[0]), knownMask(node.inputs[1])};
  if (masks[0].isNull() && masks[1].isNull()) return {};
  // A mask may outlive its gradient, but a tally takes its shape from it and is dead when that is.
  return maskOfTally(
      SDBase(graph_).merge(tallyOf(masks[0], sides[0]), tallyOf(masks[1], sides[1])));
}

Vars Reach::ofOpaque(const Node& node) {
  const OpTraits traits = node.op->traits();
  ValueIds gradients;
  bool hasGaps = traits.leavesGaps;
  bool hasFactors = false;
  for (const ValueId input : node.inputs) {
    if (isGradient(input)) {
      gradients.push_back(input);
      hasGaps |= !knownMask(input).isNull();
    } else if (isFloating(graph_.type(input).dtype)) {
      (isZero(input) ? hasGaps : hasFactors) = true;
    }
  }
  ReachContext context(*this, node);
  if (!hasGaps || node.op->reach(context)) return context.masks();
  const bool movesAndAdds = !hasFactors && !traits.canFail;
  if (movesAndAdds) context.applyToTallies();
  Vars masks = context.masks();
  if (movesAndAdds && node.op->isBuiltIn()) return masks;

  // Nothing is known of this op. It is taken to work by element if it keeps the shape, and else to
  // mix them all. Whatever it does, an element that is not 0 has been reached.
  for (int32_t i = 0; i < node.outputCount; ++i) {
    const SDVariable output = context.output(i);
    if (!isFloating(output.dataType())) continue;
    SDVariable mask = asTruth(output);
    if (movesAndAdds) mask = eitherMask(mask, masks[i]);
    for (size_t k = 0; k < gradients.size() && !movesAndAdds; ++k) {
      const SDVariable x(graph_, gradients[k]);
      const bool keepsShape = isSameOnEveryRun(x.getShape(), output.getShape());
      mask = eitherMask(mask, keepsShape ? knownMask(x.id()) : anyOver(knownMask(x.id()), x, {}));
    }
    masks[i] = mask;
  }
  return masks;
}

void ReachContext::applyToTallies() {
  ValueIds inputs = node_.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (isFloating(input(i).dataType())) inputs[i] = tally(i).id();
  }
  const Vars tallies = variablesOf(reach_.graph_, reach_.graph_.addNode(node_.op, inputs));
  for (size_t i = 0; i < tallies.size(); ++i) {
    if (isFloating(tallies[i].dataType())) setTally(i, tallies[i]);
  }
}

}  // namespace tapeless
