// What language models use beside plain attention: layers with a state, experts, and attention
// that a graph modifies.

#include <array>

#include "ops/cnn/window.h"
#include "ops/indexing/rows.h"
#include "serialization/onnx/node.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless::onnx {
namespace {

Vars causalConvWithState(N n) {
  const SDBase& sd = n.sd;
  const SDVariable x = requireRank(require(n[0], kFloating), 3);
  requireSameType(x, n[1]);
  const Window window{{1}, {n.integer("dilation", 1)}, {0, 1}};  // An empty input needs that zero.
  window.validate();
  const SDVariable channels = sd.sizeAt(x, 1);
  const SDVariable length = sd.sizeAt(x, 2);
  const SDVariable w = requireShape(widened(n[1]), {channels, 1, sd.sizeAt(n[1], 2)});
  const SDVariable kept = (sd.sizeAt(w, 2) - 1) * window.dilations[0];
  const SDVariable past =
      n.has(3) ? n[3] : sd.create({sd.sizeAt(x, 0), channels, kept}, x.dataType());
  const SDVariable all = sd.concat(2, {requireShape(past, {sd.sizeAt(x, 0), channels, kept}), x});
  SDVariable y = convolve(moveAxis(widened(all), 1, 2), sd.transpose(w), window, 0);
  y = sliceAxis(y, 1, 0, length);
  if (n.has(2)) y += requireShape(widened(n[2]), {channels});
  if (n.choice("activation", {"none", "silu", "swish"}) != "none") y = n.nn.swish(y);
  return {moveAxis(castLike(y, x), 2, 1), sliceAxis(all, 2, length, kept)};
}

/// The state is [batch, key heads, value heads for each, key width, value width].
class LinearAttention {
 public:
  explicit LinearAttention(N n)
      : n_(n),
        rule_(n.choice("update_rule", {"gated_delta", "linear", "gated", "delta"})),
        keyHeads_(n.integer("kv_num_heads")),
        queryHeads_(n.integer("q_num_heads")),
        valueHeads_(n.integer("v_num_heads", 0) == 0 ? keyHeads_ : n.integer("v_num_heads")),
        batch_(n.sd.sizeAt(n[0], 0)),
        time_(n.sd.sizeAt(n[0], 1)) {
    n.ignore({"chunk_size"});
    requireWindowNumbers("the numbers of heads", {queryHeads_, keyHeads_, valueHeads_}, 1);
    if (queryHeads_ % keyHeads_ != 0 || valueHeads_ % keyHeads_ != 0 ||
        (queryHeads_ != keyHeads_ && n.integer("v_num_heads", 0) != 0)) {
      throw ValueError("only the queries or the values may have a multiple of the keys' heads");
    }
    if (n.has(4) != isGated() || n.has(5) != isDelta()) {
      throw ValueError("the update_rule '", rule_, "' takes ", isGated() ? "a" : "no",
                       " decay and ", isDelta() ? "a" : "no", " beta");
    }
  }

  Vars read() const {
    const SDBase& sd = n_.sd;
    const int64_t shared = valueHeads_ / keyHeads_;
    Vars steps = {scaled(byStep(n_[0], 1, queryHeads_ / keyHeads_)), byStep(n_[1], 1, 1),
                  byStep(n_[2], shared, 1)};
    if (isGated()) steps.push_back(transposeMatrices(exp(byStep(n_[4], shared, 1))));
    if (isDelta()) {
      const SDVariable rates = broadcastTo(n_[5], sizeList({batch_, time_, valueHeads_}));
      steps.push_back(byStep(rates, shared, 1));
    }
    const SDVariable widths = sizeList({sd.sizeAt(steps[1], -1), sd.sizeAt(steps[2], -1)});
    const SDVariable stateShape = sizeList({batch_, valueHeads_, widths});
    const SDVariable past =
        n_.has(3) ? requireShape(n_[3], stateShape) : sd.create(stateShape, n_[0].dataType());
    const ScanResult run = control::scan(
        sd.graph(), {sd.reshape(widened(past), {batch_, keyHeads_, shared, widths})}, steps,
        [&](const Vars& state, const Vars& token) { return step(state[0], token); });
    const SDVariable y = moveAxis(run.outputs[0], 0, 1);
    Vars results = {castLike(sd.reshape(y, {batch_, time_, sizeOver(y, {2, 3, 4, 5})}), n_[0]),
                    castLike(sd.reshape(run.carry[0], stateShape), past)};
    if (!n_.wants(2)) return results;
    const SDVariable states = moveAxis(run.outputs[1], 0, 1);
    results.push_back(castLike(sd.reshape(states, {batch_, time_, valueHeads_, widths}), past));
    return results;
  }

 private:
  bool isGated() const { return rule_.starts_with("gated"); }
  bool isDelta() const { return rule_.ends_with("delta"); }
  SDVariable sizeList(const Sizes& sizes) const { return sizes.toVariable(n_.sd.graph()); }

  /// [batch, time, heads * width] as [time, batch, key heads, `states`, `rows`, width].
  SDVariable byStep(V x, int64_t states, int64_t rows) const {
    const SDVariable width = n_.sd.sizeAt(x, 2) / (keyHeads_ * states * rows);
    const SDVariable packed = requireShape(widened(require(x, kFloating)),
                                           {batch_, time_, width * (keyHeads_ * states * rows)});
    return moveAxis(n_.sd.reshape(packed, {batch_, time_, keyHeads_, states, rows, width}), 1, 0);
  }

  SDVariable scaled(V q) const {
    const double scale = n_.real("scale", 0);
    return scale != 0 ? q * scale : q * rsqrt(castLike(n_.sd.sizeAt(q, -1), q));
  }

  ScanResult step(SDVariable state, const Vars& token) const {
    const SDVariable& key = token[1];
    if (isGated()) state *= token[3];
    const SDVariable news =
        isDelta() ? token.back() * (token[2] - n_.sd.mmul(key, state)) : token[2];
    state += transposeMatrices(key) * news;
    ScanResult result = {{state}, {n_.sd.mmul(token[0], state)}};
    if (n_.wants(2)) result.outputs.push_back(state);
    return result;
  }

  N n_;
  std::string_view rule_;
  int64_t keyHeads_;
  int64_t queryHeads_;
  int64_t valueHeads_;
  SDVariable batch_;
  SDVariable time_;
};

SDVariable groupedMatMul(N n) {
  const SDBase& sd = n.sd;
  requireSameType(n[0], n[1]);
  const SDVariable x = requireRank(n[0], 2);
  const SDVariable w = requireRank(n[1], 3);
  const SDVariable groups = requireShape(asIndices(n[2]), {sd.sizeAt(x, 0), sd.sizeAt(n[2], 1)});
  const bool isTurned = n.flag("transB");
  const auto byChosenGroups = [&] {
    const SDVariable rows = widened(insertAxes(x, {1, 2}));
    return dropAxes(sd.mmul(rows, widened(gatherRows(w, groups)), false, isTurned, false), {2});
  };
  const auto byAllGroups = [&] {
    const SDVariable all = sd.mmul(widened(x), widened(w), false, isTurned, false);
    const SDVariable tokens =
        broadcastLike(insertAxes(positionsBelow(sd.sizeAt(x, 0)), {1}), groups);
    return sd.gatherNd(all, sd.stack(-1, {groups, tokens}));
  };
  // Gathering copies a matrix for each token's choice, which pays only if those are few.
  SDVariable y =
      control::choose(2 * sd.size(groups) <= sd.sizeAt(w, 0), byChosenGroups, byAllGroups)[0];
  if (n.has(3)) {
    y += gatherRows(requireShape(widened(n[3]), {sd.sizeAt(w, 0), sd.sizeAt(y, 2)}), groups);
  }
  return castLike(y, x);
}

SDVariable flexAttention(N n) {
  const SDBase& sd = n.sd;
  const SDVariable q = requireRank(widened(require(n[0], kFloating)), 4);
  const auto size = [&](int64_t axis) { return sd.sizeAt(q, axis); };
  const SDVariable keyHeads = sd.sizeAt(n[1], 1);
  // The heads that share their keys are stacked as rows of one matrix.
  const auto product = [&](V rows, V shared, bool isTurned) {
    const SDVariable stacked =
        sd.reshape(rows, {size(0), keyHeads, size(1) / keyHeads * size(2), sd.sizeAt(rows, 3)});
    const SDVariable y = sd.mmul(stacked, requireRank(widened(shared), 4), false, isTurned, false);
    return sd.reshape(y, {size(0), size(1), size(2), sd.sizeAt(y, 3)});
  };
  const auto modified = [&](std::string_view graph, V x) {
    if (!n.hasAttribute(graph)) return x;
    const Vars results = n.call(graph, {x});
    if (results.size() != 1) throw ValueError("its ", graph, " must give one result");
    return requireShapeOf(results[0], x);
  };
  const SDVariable scale =
      n.hasAttribute("scale") ? numberLike(q, n.real("scale")) : rsqrt(castLike(size(3), q));
  const SDVariable scores =
      sd.castTo(product(q, n[1], true) * scale, n.dataType("softmax_precision", q.dataType()));
  const SDVariable weights = modified("prob_mod", n.nn.softmax(modified("score_mod", scores)));
  return castLike(product(castLike(weights, q), n[2], false), n[0]);
}

}  // namespace

Lowerings mixerLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"CausalConvWithState", causalConvWithState},
      {"GroupedMatMul", groupedMatMul, "unless the tokens are few, every group multiplies all"},
      {"LinearAttention", [](N n) { return LinearAttention(n).read(); }},
      {"ai.onnx.preview.FlexAttention", flexAttention, "holds all its scores"},
  });
  return kTable;
}

}  // namespace tapeless::onnx
