// The backward body computes the forward one again from stacked carries, and then runs the reverse
// sweep on it. Costly results are stacked too. Invariants never are: their gradients are carries
// of the backward loop, which add up in place. Carried gradients of half types are FLOAT. One that
// does not reach everywhere has its tally carried beside it; the planner drops those that nothing
// reads.

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "autodiff/reverse.h"
#include "autodiff/subgraph_gradients.h"
#include "graph/control/value_liveness.h"
#include "graph/dependencies.h"
#include "graph/graph_copier.h"
#include "ops/building/toolkit.h"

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
    const SDVariable length = tripCount();
    stacks_ = stackForward(length);
    chooseFlows(takeTotal);
    while (!differentiateBody()) {
    }

    // A second copy, of only what the gradients need, reads the stacks in place of costly nodes.
    Loop backward{.carries = std::ssize(back_.carried),
                  .slices = std::ssize(back_.sliced),
                  .reverse = !loop_.reverse};
    Program program;
    GraphCopier copier(*back_.graph, *program.graph);
    Vars inputs = {length};
    for (const std::vector<Port>* ports : {&back_.carried, &back_.sliced, &back_.invariant}) {
      for (const auto& [inside, outside] : *ports) {
        const Value& value = back_.graph->value(inside.id());
        copier.map(inside.id(), program.addInput(value.type, value.name));
        inputs.push_back(outside);
      }
    }
    program.outputs = copier.copy(idsOf(*back_.graph, back_.outputs));
    backward.body = std::make_shared<const Program>(std::move(program));
    const Vars results = addNodeOutputs(backward, inputs);
    for (const Flow& flow : flows_) {
      g_.reach().declare(results[flow.output], reachOf(flow, results, length));
      g_.set(flow.input + 1, results[flow.output]);
    }
  }

 private:
  /// An input of the backward body, and what the backward loop is given for it.
  struct Port {
    SDVariable inside;
    SDVariable outside;
  };

  /// The backward body, among the forward nodes that it was made from.
  struct Backward {
    std::shared_ptr<Graph> graph = Graph::make();
    std::vector<Port> carried, sliced, invariant;
    Vars outputs;
  };

  /// The gradient of one input of the body.
  struct Flow {
    size_t input;
    SDVariable start;  ///< What it is carried from. Null for a slice, whose gradient is stacked.
    bool hasReach = true;  ///< False where nothing will ask, since no op made the input.
    bool carriesTally = false;
    size_t output = 0;                  ///< Of the backward loop.
    std::optional<size_t> tallyOutput;  ///< None if each iteration reaches all of it.
  };

  /// Marks the body's inputs that lie on a path from a wanted input to an output with a gradient.
  /// Through the carries such a path may take many iterations.
  void chooseDifferentiated() {
    const Graph& graph = *body_.graph;
    ValueIds sources;
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      if (g_.needs(i + 1)) sources.push_back(body_.inputs[i]);
    }
    std::unordered_set<ValueId> active;
    for (size_t known = -1; std::exchange(known, sources.size()) != sources.size();) {
      active = activeValues(graph, nodes_, sources);
      for (size_t i = 0; i < carries_; ++i) {
        if (active.contains(body_.outputs[i]) && !active.contains(body_.inputs[i])) {
          sources.push_back(body_.inputs[i]);
        }
      }
    }

    differentiated_.resize(body_.inputs.size());
    ValueIds sinks;
    for (size_t i = 0; i < body_.outputs.size(); ++i) {
      if (!g_.hasDy(i)) continue;
      sinks.push_back(body_.outputs[i]);
      if (i < carries_) differentiated_[i] = active.contains(body_.inputs[i]);
    }
    while (!sinks.empty()) {
      std::vector<bool> isReached(graph.valueCount());
      neededNodes(graph, std::exchange(sinks, {}), [&](ValueId id) {
        isReached[id] = active.contains(id);
        return !active.contains(id);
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
    std::unordered_map<ValueId, int64_t> numbers;
    for (int64_t next = 0; const ValueId id : stableNumbers(*loop_.body)) {
      numbers.emplace(id, next++);
    }
    for (const ValueId id : wanted) request.extras.push_back(numbers.at(id));

    Vars inputs = {length};
    for (size_t i = 1; i < g_.inputCount(); ++i) inputs.push_back(g_.input(i));
    const Vars outputs = addNodeOutputs(request, inputs);
    std::map<ValueId, SDVariable> stacks;
    for (size_t i = 0; i < wanted.size(); ++i) {
      stacks[wanted[i]] = outputs[loop_.body->outputs.size() + i];
    }
    return stacks;
  }

  /// The carried ones come first, as the backward loop's outputs do.
  void chooseFlows(const std::function<SDVariable(size_t)>& takeTotal) {
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      if (!differentiated_[i] || loop_.isSliced(i)) continue;
      const SDVariable x = g_.input(i + 1);
      SDVariable start = i < carries_ ? g_.wideDy(i) : takeTotal(i + 1);
      start = start.isNull() ? filledLike(x, computeType(x.dataType()), 0) : widened(start);
      const bool hasReach = i < carries_ || x.variableType() != VariableType::VARIABLE;
      flows_.push_back({i, start, hasReach, hasReach && !g_.reach().maskOf(start).isNull()});
    }
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      if (differentiated_[i] && loop_.isSliced(i)) flows_.push_back({i});
    }
  }

  SDVariable addPort(std::vector<Port>& ports, const TensorType& type, const SDVariable& outside) {
    return ports
        .emplace_back(SDVariable(*back_.graph, back_.graph->addLeaf(Value::placeholder(type))),
                      outside)
        .inside;
  }

  /// Lets in the gradient of the body's value `id` and, if asked, its tally.
  SDVariable addGradientPort(Reach& reach, std::vector<Port>& ports, ValueId id,
                             const SDVariable& outside, bool withTally) {
    const TensorType type{outside.dataType(), body_.graph->type(id).shape};
    SDVariable gradient = addPort(ports, type, outside);
    if (withTally) {
      reach.declare(gradient, reach.maskOfTally(addPort(ports, type, g_.reach().tallyOf(outside))));
    }
    return gradient;
  }

  /// Makes `back_`. False if a carry turns out to need a tally that it was not given.
  bool differentiateBody() {
    back_ = {};
    Graph& graph = *back_.graph;
    const CallScope call(graph, sd_.graph().currentCall);
    GraphCopier forward(*body_.graph, graph);
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      const ValueId id = body_.inputs[i];
      const bool isInvariant = i >= carries_ && !loop_.isSliced(i);
      const SDVariable x =
          addPort(isInvariant ? back_.invariant : back_.sliced, body_.graph->type(id),
                  i < carries_ ? stacks_.at(id) : g_.input(i + 1));
      graph.setLabel(x.id(), body_.graph->value(id).name);
      forward.map(id, x.id());
    }
    const Vars bodyOutputs = variablesOf(graph, forward.copy(body_.outputs));
    for (const auto& [id, stack] : stacks_) {
      if (body_.graph->producer(id) != nullptr) {
        back_.sliced.push_back({{graph, forward.copy(id)}, stack});
      }
    }

    Reach reach(graph, g_.reach().order());
    Vars xs;
    Vars totals(flows_.size());
    Vars ys;
    Vars dys;
    for (const Flow& flow : flows_) {
      const ValueId id = body_.inputs[flow.input];
      xs.emplace_back(graph, forward.copy(id));
      if (flow.start.isNull()) continue;
      const SDVariable port =
          addGradientPort(reach, back_.carried, id, flow.start, flow.carriesTally);
      if (flow.input < carries_) {
        ys.push_back(bodyOutputs[flow.input]);
        dys.push_back(port);
      } else {
        totals[xs.size() - 1] = port;
      }
    }
    for (size_t i = carries_; i < body_.outputs.size(); ++i) {
      if (!g_.hasDy(i)) continue;
      const SDVariable dy = g_.dy(i);
      ys.push_back(bodyOutputs[i]);
      dys.push_back(addGradientPort(reach, back_.sliced, body_.outputs[i], dy,
                                    !g_.reach().maskOf(dy).isNull()));
    }
    return addOutputs(reach, xs, backpropagate(reach, ys, dys, xs, totals));
  }

  bool addOutputs(Reach& reach, const Vars& xs, const std::vector<GradientSum>& sums) {
    bool fits = true;
    for (size_t i = 0; i < flows_.size(); ++i) {
      Flow& flow = flows_[i];
      const SDVariable& x = xs[i];
      const bool isStacked = flow.start.isNull();
      const SDVariable sum = sums[i].empty() ? x.sd().zerosLike(x) : sums[i].unroundedTotal(x);
      // That it has the shape of x may be more than inference can tell.
      const auto addOutput = [&](const SDVariable& value) {
        back_.outputs.push_back(requireShapeOf(value, x));
        return back_.outputs.size() - 1;
      };
      const SDVariable gradient = isStacked ? castLike(sum, x) : widened(sum);
      flow.output = addOutput(gradient);
      const bool isPartial = flow.hasReach && !reach.maskOf(gradient).isNull();
      if (isPartial && !isStacked && !flow.carriesTally) {
        flow.carriesTally = true;
        fits = false;
      }
      flow.tallyOutput.reset();
      if (!isPartial && !flow.carriesTally) continue;
      const size_t tally = addOutput(reach.tallyOf(gradient));
      if (isPartial) flow.tallyOutput = tally;
    }
    return fits;
  }

  SDVariable reachOf(const Flow& flow, const Vars& results, const SDVariable& length) const {
    Reach& reach = g_.reach();
    if (flow.tallyOutput) return reach.maskOfTally(results[*flow.tallyOutput]);
    const std::optional<std::vector<int64_t>> steps =
        sd_.graph().inferContext({{length.id()}}).ints(0);
    if (!flow.carriesTally || (steps && steps->at(0) > 0)) return {};
    return eitherMask(reach.maskOf(flow.start), length > 0);
  }

  const Loop& loop_;
  GradContext& g_;
  SDBase sd_;
  Program body_;
  std::vector<NodeId> nodes_;
  size_t carries_;
  std::vector<bool> differentiated_;  ///< For each input of the body.
  std::map<ValueId, SDVariable> stacks_;
  std::vector<Flow> flows_;
  Backward back_;
};

}  // namespace

void loopGradient(const Loop& loop, GradContext& g,
                  const std::function<SDVariable(size_t)>& takeTotal) {
  LoopGradient(loop, g).build(takeTotal);
}

}  // namespace tapeless
