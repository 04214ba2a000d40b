#include "serialization/dot.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "graph/control/loop.h"
#include "graph/dependencies.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless {
namespace {

/// Graphviz gives a meaning to backslashes and to HTML's entities.
std::string escapedForDot(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') safe += '\\';
    const bool isControl = static_cast<unsigned char>(letter) < ' ';
    safe += letter == '&' ? "&amp;" : std::string(1, isControl ? ' ' : letter);
  }
  return safe;
}

/// Boxes in nested clusters, and arrows. Cluster 0 is the whole page.
class Drawing {
 public:
  static constexpr int kNoBox = -1;

  /// The same arguments give the same cluster. Where clusters nest too deeply, it gives `parent`.
  int cluster(int parent, const std::string& label, std::string_view style, int64_t identity = 0) {
    constexpr int kDeepest = 64;
    if (clusters_[parent].depth == kDeepest) return parent;
    const auto [entry, isNew] = ids_.emplace(std::tuple(parent, label, identity), clusters_.size());
    if (isNew) {
      clusters_.push_back({message("label=\"", escapedForDot(label), "\"; ", style), parent,
                           clusters_[parent].depth + 1});
      clusters_[parent].children.push_back(entry->second);
    }
    return entry->second;
  }
  int parentOf(int cluster) const { return clusters_[cluster].parent; }
  int depthOf(int cluster) const { return clusters_[cluster].depth; }

  int newBox() { return boxes_++; }
  /// Puts a box in the clusters of the scopes in its name.
  void place(int box, int within, std::string_view name, std::string_view kind,
             const TensorType& type, std::string_view style) {
    for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
      if (slash > 0) {
        within = cluster(within, std::string(name.substr(0, slash)), "style=rounded; color=gray;");
      }
      name.remove_prefix(slash + 1);
    }
    const std::string title = name.empty() ? "" : escapedForDot(name) + "\\n";
    clusters_[within].boxes +=
        message("n", box, " [label=\"", title, escapedForDot(kind), " ", type, "\"", style, "];\n");
    for (; within != 0; within = parentOf(within)) clusters_[within].isUsed = true;
  }
  void arrow(int from, int to, std::string_view style = "") {
    if (from != kNoBox && from != to) arrows_.emplace(std::pair(from, to), style);
  }

  std::string text() const {
    std::string out =
        "digraph tapeless {\ngraph [fontname=Helvetica, fontsize=11, labeljust=l];\n"
        "node [shape=box, style=filled, fillcolor=white, fontname=Helvetica, fontsize=10];\n";
    write(0, out);
    for (const auto& [ends, style] : arrows_) {
      out += message("n", ends.first, " -> n", ends.second, style, ";\n");
    }
    return out + "}\n";
  }

 private:
  struct Cluster {
    std::string heading;
    int parent = 0;
    int depth = 0;
    bool isUsed = false;
    std::string boxes = {};
    std::vector<int> children = {};
  };

  void write(int id, std::string& out) const {
    out += clusters_[id].boxes;
    for (const int child : clusters_[id].children) {
      if (!clusters_[child].isUsed) continue;
      out += message("subgraph cluster_", child, " {\n", clusters_[child].heading, "\n");
      write(child, out);
      out += "}\n";
    }
  }

  std::vector<Cluster> clusters_{1};
  std::map<std::tuple<int, std::string, int64_t>, int> ids_;
  std::map<std::pair<int, int>, std::string_view> arrows_;
  int boxes_ = 0;
};

/// Draws one graph, or the body of one loop.
class GraphDrawer {
 public:
  /// The nodes of `hidden`, the loop's own call, get no boxes.
  GraphDrawer(Drawing& drawing, const Graph& graph, int cluster, const Call* hidden = nullptr)
      : drawing_(drawing),
        graph_(graph),
        hidden_(hidden),
        base_(cluster),
        clusters_(graph.valueCount(), cluster) {}

  void link(ValueId id, int box) { boxes_[id] = box; }

  /// Gives the box of each root.
  std::vector<int> draw(const ValueIds& roots) {
    for (const NodeId id : neededNodes(graph_, roots)) add(id);
    for (const Box& box : calls_) {
      const Value& shown = graph_.value(box.shown);
      const Node& node = *graph_.producer(box.shown);
      const bool isMarked = graph_.host && std::ranges::count(roots, box.shown) > 0;
      // Generated names, such as "mul:3", say no more than the builder does.
      const std::string kind = node.call ? node.call->builder : std::string(node.op->name());
      std::string name = shown.name ? *shown.name : "";
      const size_t last = name.rfind('/') + 1;
      if (std::string_view(name).substr(last).starts_with(kind + ":")) name.resize(last);
      drawing_.place(box.id, clusters_[box.shown], name, kind, shown.type,
                     isMarked ? ", penwidth=2" : "");
    }
    std::vector<int> results;
    for (const ValueId id : roots) results.push_back(boxOf(id));
    return results;
  }

 private:
  struct Box {
    int id;
    ValueId shown;
  };

  int boxOf(ValueId id) {
    id = graph_.behindSwitches(id);
    const Value& leaf = graph_.value(id);
    if (boxes_.contains(id)) return boxes_[id];
    if (!leaf.name || leaf.node != kNoNode) return Drawing::kNoBox;
    std::string_view style = ", fillcolor=gray92";
    if (leaf.kind == VariableType::PLACEHOLDER) style = ", fillcolor=lightblue";
    if (leaf.kind == VariableType::VARIABLE) style = ", fillcolor=lightyellow";
    drawing_.place(boxes_[id] = drawing_.newBox(), base_, *leaf.name, toString(leaf.kind),
                   leaf.type, style);
    return boxes_[id];
  }

  int clusterOf(const Node& node) const {
    int deepest = base_;
    for (const ValueId input : node.inputs) {
      if (drawing_.depthOf(clusters_[input]) > drawing_.depthOf(deepest)) {
        deepest = clusters_[input];
      }
    }
    const bool leaves = node.op->traits().kind == OpTraits::Kind::Merge && deepest != base_;
    return leaves ? drawing_.parentOf(deepest) : deepest;
  }

  void addSwitch(const Node& node) {
    const ValueId predicate = graph_.behindSwitches(node.inputs[1]);
    const SharedName& name = graph_.value(predicate).name;
    for (const int side : {0, 1}) {
      const int branch = drawing_.cluster(clusterOf(node),
                                          message(side == 1 ? "if " : "if not ", name ? *name : ""),
                                          "style=dashed; color=darkgreen;", predicate);
      clusters_[node.firstOutput + side] = branch;
      predicates_[branch] = predicate;
    }
  }

  void add(NodeId id) {
    const Node& node = graph_.node(id);
    if (node.op->traits().kind == OpTraits::Kind::Switch) {
      addSwitch(node);
      return;
    }
    const bool isHidden = hidden_ != nullptr && node.call.get() == hidden_ && !node.inputs.empty();
    const int box = isHidden ? boxOf(node.inputs[0]) : boxFor(node);
    for (const ValueId output : node.outputs()) {
      clusters_[output] = clusterOf(node);
      boxes_[output] = box;
    }
    if (isHidden) return;
    if (const Loop* loop = opAs<Loop>(*node.op)) {
      addLoop(*loop, node, box);
      return;
    }
    for (const ValueId input : node.inputs) {
      drawing_.arrow(boxOf(input), box);
      if (node.op->traits().kind == OpTraits::Kind::Merge &&
          predicates_.contains(clusters_[input])) {
        drawing_.arrow(boxOf(predicates_[clusters_[input]]), box, " [style=dotted]");
      }
    }
  }

  /// A call's box shows its last named result, or else its last result.
  int boxFor(const Node& node) {
    const void* key = node.call ? static_cast<const void*>(node.call.get()) : &node;
    const auto [entry, isNew] = positions_.emplace(key, calls_.size());
    if (isNew) calls_.push_back({drawing_.newBox(), node.firstOutput});
    Box& box = calls_[entry->second];
    for (const ValueId output : node.outputs()) {
      const bool isFirst = output == node.firstOutput;
      if (graph_.value(output).name || (isFirst && !graph_.value(box.shown).name)) {
        box.shown = output;
      }
    }
    return box.id;
  }

  void addLoop(const Loop& loop, const Node& node, int box) {
    const int inside =
        drawing_.cluster(clusterOf(node), std::string(loop.name()), "style=bold; color=navy;", box);
    const Program& body = *loop.body;
    // The builders add a first carry, which counts the iterations.
    const Node* first = loop.carries > 0 ? body.graph->producer(body.outputs[0]) : nullptr;
    const int counters =
        first != nullptr && first->call == node.call && first->op->traits().isSum ? 1 : 0;
    std::vector<int> given(body.inputs.size(), Drawing::kNoBox);
    for (int i = counters; i < std::ssize(given); ++i) {
      const int source = boxOf(node.inputs[i + 1]);
      given[i] = i < loop.carries + loop.slices ? drawing_.newBox() : source;
      if (given[i] == source) continue;
      drawing_.place(given[i], inside, "", i < loop.carries ? "carry" : "slice",
                     body.graph->type(body.inputs[i]), ", shape=ellipse");
      drawing_.arrow(source, given[i]);
    }
    const auto drawn = [&](const Program& program, int skipped) {
      GraphDrawer inner(drawing_, *program.graph, inside, node.call.get());
      for (size_t i = 0; i < given.size(); ++i) inner.link(program.inputs[i], given[i]);
      return inner.draw({program.outputs.begin() + skipped, program.outputs.end()});
    };
    const std::vector<int> results = drawn(body, counters);
    for (int i = 0; i < std::ssize(results); ++i) {
      drawing_.arrow(results[i], box);
      if (i + counters >= loop.carries) continue;
      drawing_.arrow(results[i], given[i + counters], " [style=dashed, constraint=false]");
    }
    if (loop.isWhile) drawing_.arrow(drawn(*loop.condition, 0)[0], box, " [style=dotted]");
  }

  Drawing& drawing_;
  const Graph& graph_;
  const Call* hidden_;
  int base_;
  std::vector<int> clusters_;  ///< For each value, that of its branch.
  std::map<int, ValueId> predicates_;
  std::map<ValueId, int> boxes_;
  std::map<const void*, size_t> positions_;
  std::vector<Box> calls_;
};

}  // namespace

std::string toDot(const Graph& graph, const ValueIds& outputs) {
  Drawing drawing;
  GraphDrawer(drawing, graph, 0).draw(outputs);
  return drawing.text();
}

}  // namespace tapeless
