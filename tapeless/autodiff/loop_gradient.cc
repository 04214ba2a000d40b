// The backward body computes the forward one again from stacked carries, and then runs the reverse
// sweep on it. Costly results are stacked too. Invariants never are: their gradients are carries
// of the backward loop, which add up in place.

#include <algorithm>
#include <map>

#include "tapeless/autodiff/reverse.h"
#include "tapeless/autodiff/subgraph_gradients.h"
#include "tapeless/graph/control/value_liveness.h"
#include "tapeless/graph/dependencies.h"
#include "tapeless/graph/graph_copier.h"
#include "tapeless/ops/toolkit.h"

namespace tapeless {
namespace {

/// The costly values of a body that are alive, and have one shape, in every iteration.
ValueIds valuesWorthStacking(const Program& body, const std::vector<NodeId>& nodes) {
  using Kind = OpTraits::Kind;
  const Graph& graph = *body.graph;
  const ValueLiveness alive(graph, nodes);
  std::vector<bool> shapeMayVary(graph.valueCount());
  ValueIds worthy;
  for (const NodeId id : nodes) {
    const Node& node = graph.node(id);
    const OpTraits traits = node.op->traits();
    const bool keepsShapes =
        (traits.isCostly || traits.kind == Kind::Elementwise || traits.kind == Kind::Cast ||
         traits.kind == Kind::Reduce) &&
        std::ranges::none_of(node.inputs, [&](ValueId v) { return shapeMayVary[v]; });
    for (const ValueId output : node.outputs()) {
      shapeMayVary[output] = !keepsShapes && graph.type(output).shape.hasUnknownDimension();
      if (traits.isCostly && !shapeMayVary[output] && alive.of(output) == Liveness::kAlways) {
        worthy.push_back(output);
      }
    }
  }
  return worthy;
}

class LoopGradient {
 public:
  LoopGradient(const Loop& loop, GradContext& g)
      : loop_(loop),
        g_(g),
        sd_(g.input(0).sd()),
        body_(loop.wholeBody()),
        nodes_(neededNodes(*body_.graph, body_.outputs)),
        carries_(loop.carries) {
    chooseDifferentiated();
  }

  void build(const std::function<SDVariable(size_t)>& takeTotal) {
    if (std::ranges::count(differentiated_, true) == 0) return;
    const CallScope call(*scratch_, sd_.graph().currentCall);
    const SDVariable length = tripCount();
    const Vars outputs = differentiateBody(stackForward(length), takeTotal);

    // A second copy, of only what the gradients need, reads the stacks in place of costly nodes.
    Loop backward{
        .carries = std::ssize(carried_), .slices = std::ssize(sliced_), .reverse = !loop_.reverse};
    Program program;
    GraphCopier copier(*scratch_, *program.graph);
    Vars inputs = {length};
    for (const std::vector<Port>* ports : {&carried_, &sliced_, &invariant_}) {
      for (const auto& [inside, outside] : *ports) {
        const Value& value = scratch_->value(inside.id());
        copier.map(inside.id(), program.addInput(value.type, value.name));
        inputs.push_back(outside);
      }
    }
    program.outputs = copier.copy(idsOf(*scratch_, outputs));
    backward.body = std::make_shared<const Program>(std::move(program));
    const Vars results = addNodeOutputs(backward, inputs);
    for (size_t i = 0; i < owners_.size(); ++i) g_.set(owners_[i] + 1, results[i]);
  }

 private:
  /// An input of the backward body, and what the backward loop is given for it.
  struct Port {
    SDVariable inside;
    SDVariable outside;
  };

  /// Marks the body's inputs that lie on a path from a wanted input to an output with a gradient.
  /// Through the carries such a path may take many iterations.
  void chooseDifferentiated() {
    const Graph& graph = *body_.graph;
    ValueIds sources;
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      if (g_.needs(i + 1)) sources.push_back(body_.inputs[i]);
    }
    std::vector<bool> isActive;
    for (size_t known = -1; std::exchange(known, sources.size()) != sources.size();) {
      isActive = activeValues(graph, nodes_, sources);
      for (size_t i = 0; i < carries_; ++i) {
        if (isActive[body_.outputs[i]] && !isActive[body_.inputs[i]]) {
          sources.push_back(body_.inputs[i]);
        }
      }
    }

    differentiated_.resize(body_.inputs.size());
    ValueIds sinks;
    for (size_t i = 0; i < body_.outputs.size(); ++i) {
      if (!g_.hasDy(i)) continue;
      sinks.push_back(body_.outputs[i]);
      if (i < carries_) differentiated_[i] = isActive[body_.inputs[i]];
    }
    while (!sinks.empty()) {
      std::vector<bool> isReached(graph.valueCount());
      neededNodes(graph, std::exchange(sinks, {}), [&](ValueId id) {
        isReached[id] = isActive[id];
        return !isActive[id];
      });
      for (size_t i = 0; i < body_.inputs.size(); ++i) {
        if (!isReached[body_.inputs[i]] || differentiated_[i]) continue;
        differentiated_[i] = true;
        if (i < carries_) sinks.push_back(body_.outputs[i]);
      }
    }
  }

  SDVariable tripCount() const {
    if (!loop_.isWhile) return g_.input(0);
    // As the size of a tensor, the count is known to the plan that is made for the rest of the run.
    const SDVariable count = sd_.reshape(g_.output(body_.outputs.size()), {1});
    return sd_.size(broadcastTo(sd_.constant(false), count));
  }

  /// The stacks of the carries' and the costly values, by their ids in the body.
  std::map<ValueId, SDVariable> stackForward(const SDVariable& length) const {
    ValueIds wanted(body_.inputs.begin(), body_.inputs.begin() + loop_.carries);
    for (const ValueId id : valuesWorthStacking(body_, nodes_)) wanted.push_back(id);
    Loop request{.body = loop_.body,
                 .carries = loop_.carries,
                 .slices = loop_.slices,
                 .reverse = loop_.reverse};
    const ValueIds numbered = stableNumbers(*loop_.body);
    for (const ValueId id : wanted) {
      request.extras.push_back(std::ranges::find(numbered, id) - numbered.begin());
    }

    Vars inputs = {length};
    for (size_t i = 1; i < g_.inputCount(); ++i) inputs.push_back(g_.input(i));
    const Vars outputs = addNodeOutputs(request, inputs);
    std::map<ValueId, SDVariable> stacks;
    for (size_t i = 0; i < wanted.size(); ++i) {
      stacks[wanted[i]] = outputs[loop_.body->outputs.size() + i];
    }
    return stacks;
  }

  SDVariable addPort(std::vector<Port>& ports, ValueId like, const SDVariable& outside) {
    const SDVariable inside(*scratch_,
                            scratch_->addLeaf(Value::placeholder(body_.graph->type(like))));
    ports.push_back({inside, outside});
    return inside;
  }

  /// Gives the outputs of the backward body, in `scratch_`.
  Vars differentiateBody(const std::map<ValueId, SDVariable>& stacks,
                         const std::function<SDVariable(size_t)>& takeTotal) {
    GraphCopier forward(*body_.graph, *scratch_);
    Vars xs;
    Vars totals;
    Vars dys;
    ValueIds ys;
    std::vector<size_t> positions;
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      const ValueId id = body_.inputs[i];
      const bool isInvariant = i >= carries_ && !loop_.isSliced(i);
      const SDVariable x = addPort(isInvariant ? invariant_ : sliced_, id,
                                   i < carries_ ? stacks.at(id) : g_.input(i + 1));
      scratch_->setLabel(x.id(), body_.graph->value(id).name);
      forward.map(id, x.id());
      if (!differentiated_[i]) continue;
      xs.push_back(x);
      positions.push_back(i);
      totals.emplace_back();
      if (i < carries_) {
        ys.push_back(body_.outputs[i]);
        dys.push_back(addPort(carried_, id, g_.dy(i)));
      } else if (isInvariant) {
        const SDVariable total = takeTotal(i + 1);
        totals.back() =
            addPort(carried_, id, total.isNull() ? sd_.zerosLike(g_.input(i + 1)) : total);
      }
    }
    for (size_t i = carries_; i < body_.outputs.size(); ++i) {
      if (!g_.hasDy(i)) continue;
      ys.push_back(body_.outputs[i]);
      dys.push_back(addPort(sliced_, body_.outputs[i], g_.dy(i)));
    }
    const Vars results = variablesOf(*scratch_, forward.copy(ys));
    for (const auto& [id, stack] : stacks) {
      if (body_.graph->producer(id) != nullptr) {
        sliced_.push_back({{*scratch_, forward.copy(id)}, stack});
      }
    }

    const std::vector<GradientSum> sums = backpropagate(results, dys, xs, totals);
    Vars outputs;
    for (const bool stacked : {false, true}) {
      for (size_t i = 0; i < xs.size(); ++i) {
        if (loop_.isSliced(positions[i]) != stacked) continue;
        // That it has the shape of x may be more than inference can tell.
        outputs.push_back(sums[i].empty() ? xs[i].sd().zerosLike(xs[i])
                                          : requireShapeOf(sums[i].total(xs[i]), xs[i]));
        owners_.push_back(positions[i]);
      }
    }
    return outputs;
  }

  const Loop& loop_;
  GradContext& g_;
  SDBase sd_;
  Program body_;
  std::vector<NodeId> nodes_;
  size_t carries_;
  std::vector<bool> differentiated_;  ///< For each input of the body.
  std::shared_ptr<Graph> scratch_ = Graph::make();
  std::vector<Port> carried_, sliced_, invariant_;
  std::vector<size_t> owners_;  ///< For each output of the backward loop, an input of the body.
};

}  // namespace

void loopGradient(const Loop& loop, GradContext& g,
                  const std::function<SDVariable(size_t)>& takeTotal) {
  LoopGradient(loop, g).build(takeTotal);
}

}  // namespace tapeless
