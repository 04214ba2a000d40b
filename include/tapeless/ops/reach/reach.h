#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "tapeless/graph/graph.h"
#include "tapeless/ops/reach/masks.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Tells the two kinds of zero in a gradient apart, during one reverse sweep.
///
/// The *reach* of a gradient is the mask of the elements that the loss reads. Outside it, as behind
/// the side of a `where` that was not selected, the gradient is 0 whatever the derivatives are.
/// Inside it a 0 was computed, and times an infinite derivative it is NaN.
///
/// The reach is read off the nodes that gradient rules add, so the rules need not know of it. A
/// mask is built only when a product with a derivative asks for it, and most gradients have none.
class Reach {
 public:
  enum class Order : uint8_t {
    Last,  ///< The gradients will not be differentiated.
    Any,
  };

  Reach(Graph& graph, Order order)
      : graph_(graph), order_(order), firstUnseen_(graph.nodeCount()) {}

  Order order() const { return order_; }

  /// Makes `x` a gradient that reaches everywhere, unless it is known as a gradient already.
  void adopt(const SDVariable& x);
  /// Makes `x` a gradient with this reach.
  void declare(const SDVariable& x, const SDVariable& mask);
  /// Calls `build`, none of whose values is a gradient, even if it is made from one.
  void buildForward(const std::function<void()>& build);

  SDVariable maskOf(const SDVariable& gradient);

  /// The chain rule: gradient * derivative, or gradient / divisor, kept 0 outside its reach.
  SDVariable times(const SDVariable& gradient, const SDVariable& derivative);
  SDVariable over(const SDVariable& gradient, const SDVariable& divisor);
  /// `term`, which is 0 times something outside `mask`, as a gradient with that reach.
  SDVariable confined(const SDVariable& term, const SDVariable& mask);

  /// A *tally* is a mask as numbers, in the dtype and shape of its gradient, positive where true.
  /// An op that moves and adds gradients does the same to their tallies, and as cheaply.
  SDVariable tallyOf(const SDVariable& gradient);
  SDVariable maskOfTally(const SDVariable& tally);

 private:
  struct Gradient {
    bool isSettled = true;  ///< Whether `mask` has been worked out.
    SDVariable mask;
  };

  /// A mask that is `whole` where `condition` has the value `side`.
  struct Split {
    SDVariable whole;
    ValueId condition;
    bool side;
  };

  friend class ReachContext;

  bool isGradient(ValueId id) const { return gradients_.contains(id); }
  bool isZero(ValueId id) const;
  /// The mask of a settled gradient, of zeros, or of any other value.
  SDVariable knownMask(ValueId id) const;
  SDVariable tallyOf(const SDVariable& mask, const SDVariable& like);
  /// Without the confinement that a product's own will repeat.
  SDVariable unconfined(const SDVariable& gradient) const;

  void classifyNewNodes();
  void classify(const Node& node);
  void settle(const Node& node);
  SDVariable ofElementwise(const Node& node);
  SDVariable ofSelect(const Node& node);
  SDVariable ofView(const Node& node);
  SDVariable ofMerge(const Node& node);
  Vars ofOpaque(const Node& node);
  SDVariable unionOf(const SDVariable& a, const SDVariable& b) const;

  Graph& graph_;
  Order order_;
  NodeId firstUnseen_;
  std::unordered_map<ValueId, Gradient> gradients_;
  std::unordered_map<ValueId, Split> splits_;        ///< By mask.
  std::unordered_map<ValueId, SDVariable> tallies_;  ///< By mask.
};

/// What a `reach` rule sees: a node that a gradient rule has added, some of whose inputs are
/// gradients. An output whose reach it does not give reaches everywhere.
///
/// An op needs no such rule if it works element by element, or if it only moves and adds its
/// floating inputs and cannot fail.
class ReachContext {
 public:
  ReachContext(Reach& reach, const Node& node)
      : reach_(reach), node_(node), masks_(node.outputCount) {}

  size_t inputCount() const { return node_.inputs.size(); }
  SDVariable input(size_t i) const { return {reach_.graph_, node_.inputs.at(i)}; }
  SDVariable output(size_t i = 0) const { return {reach_.graph_, node_.outputs().at(i)}; }
  /// What is known of the inputs' values.
  InferContext known() const { return reach_.graph_.inferContext(node_.inputs); }

  bool isGradient(size_t i) const { return reach_.isGradient(node_.inputs.at(i)); }
  SDVariable mask(size_t i) const { return reach_.knownMask(node_.inputs.at(i)); }
  SDVariable tally(size_t i) const { return reach_.tallyOf(mask(i), input(i)); }

  void set(size_t output, const SDVariable& mask) { masks_.at(output) = mask; }
  void setTally(size_t output, const SDVariable& tally) { set(output, reach_.maskOfTally(tally)); }
  /// Gives every output's reach by applying the op to the tallies of all its floating inputs.
  void applyToTallies();

  const Vars& masks() const { return masks_; }

 private:
  Reach& reach_;
  const Node& node_;
  Vars masks_;
};

}  // namespace tapeless
