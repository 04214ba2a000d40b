#include <algorithm>
#include <map>
#include <set>

#include "graph/dependencies.h"
#include "graph/passes/batching.h"
#include "graph/passes/passes.h"
#include "graph/passes/rebuild.h"
#include "graph/passes/rewriter.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

using Kind = OpTraits::Kind;
using Role = StepsSite::Role;

bool rearranges(const OpTraits& traits) {
  return traits.kind == Kind::Reshape || traits.kind == Kind::Permute ||
         traits.kind == Kind::Broadcast;
}

class LoopMotion {
 public:
  LoopMotion(const Loop& loop, const Loop::Site& site, int64_t steps)
      : loop_(loop),
        site_(site),
        steps_(steps),
        body_(*loop.body),
        graph_(*body_.graph),
        nodes_(neededNodes(graph_, body_.roots())),
        readers_(countReaders(graph_, nodes_, body_.roots())),
        varies_(graph_.valueCount()) {
    classify();
  }

  std::optional<ValueIds> run() && {
    chooseLateWork();
    chooseEarlyWork();
    if (early_.empty() && late_.empty()) return std::nullopt;
    for (const ValueId id : early_) outside(id);
    std::vector<ValueId> results(body_.outputs.size());
    addLeanLoop(results);
    for (const auto& [carry, chain] : sums_) results[carry] = summed(carry, chain);
    for (size_t i = loop_.carries; i < results.size(); ++i) {
      const ValueId id = body_.outputs[i];
      results[i] = stacks_.contains(id) ? stacks_.at(id) : outside(id);
    }
    results.push_back(site_.inputs[0]);
    return results;
  }

 private:
  enum class Varies : uint8_t { Never, WithSlices, InLoop };

  /// The nodes that add to a carry, in order.
  using Chain = std::vector<const Node*>;

  /// Whether a stack of this value is small enough to be worth its memory.
  bool mayStack(ValueId id) const {
    constexpr int64_t kMostBytes = int64_t{32} << 20;
    const auto& [dtype, shape] = graph_.type(id);
    return dtype != DataType::UTF8 && !shape.hasUnknownDimension() &&
           shape.size() <= kMostBytes / steps_ / static_cast<int64_t>(sizeOf(dtype));
  }

  /// A node without a guard runs in every step, so it fails outside the loop only if it would
  /// inside.
  bool mayMove(const Node& node, const OpTraits& traits) const {
    // A loop around one small node frees all that follows it. A large one gains nothing by that.
    constexpr int64_t kMostElementsAlone = 4096;
    const bool mayLoopAlone = loop_.carries == 0 && !node.inputs.empty() &&
                              traits.kind != Kind::AllOf && traits.kind != Kind::Choose;
    // Its sizes may follow from the known part of a list, which a stack of such lists would lose.
    const auto isPartlyKnown = [&](ValueId id) {
      const Value& value = graph_.value(id);
      return value.kind != VariableType::CONSTANT && value.known &&
             std::ranges::any_of(*value.known, &std::optional<int64_t>::has_value);
    };
    return node.guard == kNoValue && std::ranges::none_of(node.inputs, isPartlyKnown) &&
           std::ranges::all_of(node.outputs(), [&](ValueId id) {
             const Shape& shape = graph_.type(id).shape;
             return !shape.hasUnknownDimension() &&
                    (traits.spansSteps || (mayLoopAlone && shape.size() <= kMostElementsAlone));
           });
  }

  void classify() {
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      const ValueId id = body_.inputs[i];
      if (std::cmp_less(i, loop_.carries)) {
        varies_[id] = Varies::InLoop;
        continue;
      }
      varies_[id] = loop_.isSliced(i) ? Varies::WithSlices : Varies::Never;
      outside_[id] = site_.inputs[i + 1];
    }
    for (const NodeId id : nodes_) {
      const Node& node = graph_.node(id);
      Varies how = mayMove(node, node.op->traits()) ? Varies::Never : Varies::InLoop;
      for (const ValueId input : node.inputs) {
        how = std::max(how, varies_[input]);
        lastReaders_[input] = &node;
      }
      const auto fits = [&](ValueId output) { return mayStack(output); };
      if (how == Varies::WithSlices && !std::ranges::all_of(node.outputs(), fits)) {
        how = Varies::InLoop;
      }
      for (const ValueId output : node.outputs()) varies_[output] = how;
    }
  }

  void chooseEarlyWork() {
    for (const NodeId id : nodes_) {
      const Node& node = graph_.node(id);
      if (varies_[node.firstOutput] != Varies::WithSlices || late_.contains(node.firstOutput)) {
        continue;
      }
      const OpTraits traits = node.op->traits();
      if (loop_.carries == 0 || traits.isCostly || traits.work == OpTraits::Work::Loop) {
        early_.push_back(node.firstOutput);
      }
    }
  }

  /// Empty unless the carry is only ever added to.
  Chain chainOf(size_t carry) const {
    Chain chain;
    for (ValueId sum = body_.inputs[carry]; readers_[sum] == 1; sum = chain.back()->firstOutput) {
      if (sum == body_.outputs[carry]) return chain;
      const auto reader = lastReaders_.find(sum);
      if (reader == lastReaders_.end()) break;
      const Node& node = *reader->second;
      const auto isAlike = [&](ValueId id) { return graph_.type(id) == graph_.type(sum); };
      if (!node.op->traits().isSum || node.guard != kNoValue ||
          !std::ranges::all_of(node.inputs, isAlike)) {
        break;
      }
      chain.push_back(&node);
    }
    return {};
  }

  /// What must come out of the loop for a node to be computed after it.
  struct LateWork {
    ValueIds nodes;
    ValueIds stacks;
  };

  /// Views go with their reader, so that it is their source that is stacked.
  bool gather(ValueId id, LateWork& work) const {
    for (const Node* node = graph_.producer(id); varies_[id] == Varies::InLoop;
         node = graph_.producer(id)) {
      const OpTraits traits = node == nullptr ? OpTraits{} : node->op->traits();
      if (!rearranges(traits) || !mayMove(*node, traits) || !mayStack(id)) {
        work.stacks.push_back(id);
        return mayStack(id);
      }
      work.nodes.push_back(id);
      id = node->inputs[0];
    }
    return true;
  }

  /// A product can leave, and so can a sum of what is stacked anyway. The order of the terms is
  /// not fixed in either.
  bool planLate(ValueId id, LateWork& work) const {
    const Node* node = graph_.producer(id);
    while (node != nullptr && node->op->traits().kind == Kind::Reshape && readers_[id] == 1 &&
           mayStack(id) && node->guard == kNoValue) {
      work.nodes.push_back(id);
      node = graph_.producer(id = node->inputs[0]);
    }
    if (node == nullptr || node->outputCount != 1 || readers_[id] != 1 ||
        varies_[id] == Varies::Never) {
      return false;
    }
    const OpTraits traits = node->op->traits();
    const bool reducesStack = traits.kind == Kind::Reduce && stacked_.contains(node->inputs[0]);
    // A convolution is as fast in each step, where its operands are still in the cache.
    const bool gains = traits.isCostly && traits.work != OpTraits::Work::Convolution;
    if (!mayMove(*node, traits) || !(gains || reducesStack)) return false;
    // A sum of products is one product, and needs no stack of them, only if both factors vary.
    const auto isInvariant = [&](ValueId input) { return varies_[input] == Varies::Never; };
    if (std::ranges::any_of(node->inputs, isInvariant) && !mayStack(id)) return false;
    work.nodes.push_back(id);
    return std::ranges::all_of(node->inputs, [&](ValueId input) { return gather(input, work); });
  }

  void adopt(const LateWork& work) {
    late_.insert(work.nodes.begin(), work.nodes.end());
    stacked_.insert(work.stacks.begin(), work.stacks.end());
    for (const ValueId id : work.nodes) {
      for (const ValueId input : graph_.producer(id)->inputs) {
        const bool isPlanned = std::ranges::count(work.nodes, input) > 0;
        if (varies_[input] == Varies::WithSlices && !isPlanned) early_.push_back(input);
      }
    }
  }

  static ValueId termOf(const Node& add, ValueId sum) {
    return add.inputs[add.inputs[0] == sum ? 1 : 0];
  }

  void tryLateSum(size_t carry) {
    const Chain chain = chainOf(carry);
    LateWork work;
    ValueId sum = body_.inputs[carry];
    for (const Node* add : chain) {
      if (!planLate(termOf(*add, std::exchange(sum, add->firstOutput)), work)) return;
    }
    if (chain.empty() || !sums_.emplace(carry, chain).second) return;
    adopt(work);
  }

  void chooseLateWork() {
    // The second round finds the sums of what the first has had stacked.
    for (int round = 0; round < 2; ++round) {
      for (int64_t carry = 0; carry < loop_.carries; ++carry) tryLateSum(carry);
    }
    for (const ValueId output : std::span(body_.outputs).subspan(loop_.carries)) {
      LateWork work;
      if (varies_[output] == Varies::InLoop && planLate(output, work)) adopt(work);
    }
  }

  Role roleOf(ValueId id) const {
    return varies_[id] == Varies::Never ? Role::Same : Role::Stacked;
  }

  /// A value of the body in the graph around it: as it is if it never varies, else stacked.
  ValueId outside(ValueId wanted) {
    Graph& outer = site_.graph;
    const auto isKnown = [&](ValueId id) {
      if (graph_.producer(id) == nullptr && !outside_.contains(id)) {
        outside_[id] = outer.addLeaf(graph_.value(id));
      }
      return outside_.contains(id);
    };
    for (const NodeId id : neededNodes(graph_, {&wanted, 1}, isKnown)) {
      const Node& node = graph_.node(id);
      const CallScope call(outer, node.call);
      StepsSite site{outer, {}, {}, graph_.type(node.firstOutput), steps_};
      for (const ValueId input : node.inputs) {
        site.inputs.push_back(outside_.at(input));
        site.roles.push_back(roleOf(input));
      }
      const ValueIds results = varies_[node.firstOutput] == Varies::Never
                                   ? outer.addNode(node.op, site.inputs)
                                   : batchNode(graph_, node, site);
      for (int32_t i = 0; i < node.outputCount; ++i) outside_[node.firstOutput + i] = results[i];
    }
    return outside_.at(wanted);
  }

  ValueId summed(size_t carry, const Chain& chain) {
    ValueId total = site_.inputs[carry + 1];
    ValueId sum = body_.inputs[carry];
    for (const Node* add : chain) {
      const ValueId terms = outside(termOf(*add, std::exchange(sum, add->firstOutput)));
      const CallScope call(site_.graph, add->call);
      total = batchNode(graph_, *add,
                        {site_.graph,
                         {total, terms},
                         {Role::Carried, Role::Stacked},
                         graph_.type(sum),
                         steps_})[0];
    }
    return total;
  }

  /// Adds the loop that is left. Fills in the results that it carries, and notes what it stacks.
  void addLeanLoop(ValueIds& results) {
    Program body{.graph = body_.graph, .checks = body_.checks};
    ValueIds inputs = {site_.inputs[0]};
    const auto addInput = [&](ValueId inside, ValueId given) {
      body.inputs.push_back(inside);
      inputs.push_back(given);
    };
    std::vector<size_t> carried;
    for (size_t i = 0; std::cmp_less(i, loop_.carries); ++i) {
      if (sums_.contains(i)) continue;
      addInput(body_.inputs[i], site_.inputs[i + 1]);
      body.outputs.push_back(body_.outputs[carried.emplace_back(i)]);
    }
    for (const auto& [id, stack] : outside_) {
      const Node* node = graph_.producer(id);
      const bool isView = node != nullptr && rearranges(node->op->traits());
      if (varies_[id] == Varies::WithSlices && !isView) addInput(id, stack);
    }
    Loop lean{.carries = std::ssize(carried),
              .slices = std::ssize(body.inputs) - std::ssize(carried),
              .reverse = loop_.reverse};
    for (size_t i = loop_.carries + loop_.slices; i < body_.inputs.size(); ++i) {
      addInput(body_.inputs[i], site_.inputs[i + 1]);
    }
    for (const ValueId output : std::span(body_.outputs).subspan(loop_.carries)) {
      if (!late_.contains(output) &&
          (varies_[output] != Varies::WithSlices || !outside_.contains(output))) {
        stacked_.insert(output);
      }
    }
    body.outputs.insert(body.outputs.end(), stacked_.begin(), stacked_.end());

    lean.body = std::make_shared<const Program>(
        rebuild(body, [](Rebuilder& r, const Node& node) { return r.keep(node); }));
    const ValueIds outputs = site_.graph.addNode(makeOp(std::move(lean)), inputs);
    auto output = outputs.begin();
    for (const size_t carry : carried) results[carry] = *output++;
    for (const ValueId id : stacked_) stacks_[id] = *output++;
    for (const auto& [id, stack] : stacks_) {
      if (varies_[id] == Varies::InLoop) outside_[id] = stack;
    }
  }

  const Loop& loop_;
  const Loop::Site& site_;
  int64_t steps_;
  const Program& body_;
  const Graph& graph_;
  std::vector<NodeId> nodes_;
  std::vector<int32_t> readers_;
  std::map<ValueId, const Node*> lastReaders_;
  std::vector<Varies> varies_;

  ValueIds early_;
  std::set<ValueId> late_;
  std::map<size_t, Chain> sums_;  ///< By carry.
  std::set<ValueId> stacked_;     ///< What the lean loop must stack.
  std::map<ValueId, ValueId> stacks_;
  std::map<ValueId, ValueId> outside_;
};

std::optional<ValueIds> moveWorkOutOfLoop(const Loop& loop, const Loop::Site& site) {
  const std::optional<std::vector<int64_t>> steps = site.graph.inferContext(site.inputs).ints(0);
  if (loop.isWhile || !steps || steps->at(0) < 2) return std::nullopt;
  const int nesting = loop.body->graph->nesting();
  if (nesting == 0 || (nesting > 1 && loop.carries > 0)) {
    return LoopMotion(loop, site, steps->at(0)).run();
  }
  // What leaves the inner loops first can then leave this one too.
  Loop outer = loop;
  outer.body = std::make_shared<const Program>(trimLoops(moveWorkOutOfLoops(*loop.body)));
  return LoopMotion(outer, site, steps->at(0)).run();
}

}  // namespace

Program moveWorkOutOfLoops(Program program) {
  if (!hasLoop(*program.graph)) return program;
  std::vector<KnownInput> inputs;
  for (const ValueId id : program.inputs) inputs.push_back({program.graph->type(id).shape});
  return rewrite(program, inputs, moveWorkOutOfLoop).program;
}

}  // namespace tapeless
