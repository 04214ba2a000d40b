// Attention and rotary embeddings.

#include <array>
#include <limits>

#include "tapeless/ops/shape/permute.h"
#include "tapeless/serialization/onnx/node_internal.h"

namespace tapeless::onnx {
namespace {

constexpr double kHidden = -std::numeric_limits<double>::infinity();

/// Input `i` as [batch, heads, time, size]. It is that, or [batch, time, heads * size].
SDVariable byHead(N n, size_t i, std::string_view headCount) {
  const SDVariable x = n[i];
  n.ignore({headCount});
  if (knownRank(x) == 4) return x;
  const int64_t heads = n.integer(headCount);
  if (knownRank(x) != 3 || heads < 1) {
    throw RankError("cannot split ", x, " into ", heads, " heads");
  }
  const auto size = [&](int64_t axis) { return n.sd.sizeAt(x, axis); };
  return permuteAxes(n.sd.reshape(x, {size(0), size(1), heads, size(2) / heads}), {0, 2, 1, 3});
}

/// Undoes `byHead` of input 0.
SDVariable joinedLikeInput(N n, V y) {
  if (knownRank(n[0]) == 4) return castLike(y, n[0]);
  const Sizes sizes = {n.sd.sizeAt(y, 0), n.sd.sizeAt(y, 2), sizeOver(y, {1, 3})};
  return castLike(n.sd.reshape(permuteAxes(y, {0, 2, 1, 3}), sizes), n[0]);
}

/// Keys or values, with each head repeated for the heads of `q` that share it.
SDVariable forEachHeadOf(V q, V x) {
  const SDBase sd = q.sd();
  const int64_t heads = x.getShape()[1];
  if (heads == 1 || (heads > 0 && heads == q.getShape()[1])) return x;
  const auto size = [&](int64_t axis) { return sd.sizeAt(x, axis); };
  const Sizes shared = {size(0), size(1), sd.sizeAt(q, 1) / size(1), size(2), size(3)};
  return sd.reshape(broadcastTo(insertAxes(x, {2}), shared.toVariable(q.graph())),
                    {size(0), sd.sizeAt(q, 1), size(2), size(3)});
}

/// What is to be hidden from the scores, and added to them. Either may be null.
struct Masks {
  Masks(N n, V q, V k) {
    const SDVariable keyCount = n.sd.sizeAt(k, 2);
    const SDVariable keys = positionsBelow(keyCount);
    if (n.has(3)) {
      const bool isBool = n[3].dataType() == DataType::BOOL;
      const SDVariable mask = isBool ? n[3] : castLike(n[3], q);
      // Opset 24 hides the keys beyond a short mask, which opset 23 broadcasts.
      const SDVariable missing = keyCount - (n.opset > 23 ? n.sd.sizeAt(mask, -1) : keyCount);
      (isBool ? visible : bias) = padAxis(mask, -1, numberLike(keys, 0), missing, "constant",
                                          isBool ? n.sd.constant(false) : numberLike(q, kHidden));
    }
    if (n.flag("is_causal")) {
      const SDVariable queries = insertAxes(positionsBelow(n.sd.sizeAt(q, 2)), {1});
      narrow(keys <= (n.has(4) ? queries + n.sd.sizeAt(n[4], 2) : queries));
    }
    if (n.has(6)) narrow(keys < insertAxes(asIndices(n[6]), {1, 2, 3}));
  }

  void narrow(V to) { visible = visible.isNull() ? to : to.math().logicalAnd(visible, to); }
  SDVariable appliedTo(V scores) const {
    const SDVariable biased = bias.isNull() ? scores : scores + bias;
    return visible.isNull() ? biased
                            : scores.sd().where(biased, numberLike(scores, kHidden), visible);
  }

  SDVariable visible;
  SDVariable bias;
};

Vars attention(N n) {
  const auto withPast = [&](size_t input, size_t past) {
    const SDVariable x = byHead(n, input, "kv_num_heads");
    return n.has(past) ? n.sd.concat(2, {n[past], x}) : x;
  };
  const SDVariable keys = withPast(1, 4);
  const SDVariable values = withPast(2, 5);
  const SDVariable q = widened(byHead(n, 0, "q_num_heads"));
  const SDVariable k = forEachHeadOf(q, castLike(keys, q));
  const SDVariable v = forEachHeadOf(q, castLike(values, q));
  const Masks masks(n, q, k);
  std::optional<double> scale;
  if (n.hasAttribute("scale")) scale = n.real("scale");
  const double cap = n.real("softcap", 0);
  const int64_t shown = n.integer("qk_matmul_output_mode", 0);
  const bool wantsDouble = n.dataType("softmax_precision", DataType::FLOAT) == DataType::DOUBLE;
  if (masks.bias.isNull() && cap <= 0 && !wantsDouble && !n.wants(3)) {
    const SDVariable y = n.nn.dotProductAttention(q, k, v, {.mask = masks.visible, .scale = scale});
    return {joinedLikeInput(n, y), keys, values};
  }

  const SDVariable factor = scale ? numberLike(q, *scale) : rsqrt(castLike(n.sd.sizeAt(q, 3), q));
  Vars stages = {n.sd.mmul(q, k, false, true, false) * factor};
  stages.push_back(masks.appliedTo(stages[0]));
  stages.push_back(cap > 0 ? tanh(stages[1] / cap) * cap : stages[1]);
  stages.push_back(castLike(
      n.nn.softmax(wantsDouble ? n.sd.castTo(stages[2], DataType::DOUBLE) : stages[2]), q));
  if (shown < 0 || shown >= std::ssize(stages)) {
    throw ValueError("the qk_matmul_output_mode ", shown, " is not supported");
  }
  return {joinedLikeInput(n, n.sd.mmul(stages[3], v)), keys, values, castLike(stages[shown], n[0])};
}

SDVariable rotaryEmbedding(N n) {
  const SDVariable x = widened(byHead(n, 0, "num_heads"));
  const int64_t given = n.integer("rotary_embedding_dim", 0);
  const SDVariable turned = given == 0 ? n.sd.sizeAt(x, 3) : n.sd.constant(given);
  const SDVariable half = turned / 2;
  const auto table = [&](size_t input) {
    const SDVariable rows = n.has(3) ? n.sd.gather(n[input], n[3], 0) : n[input];
    return insertAxes(sliceAxis(widened(rows), -1, 0, half), {1});
  };
  const auto part = [&](const SDInteger& begin, int64_t stride, V end) {
    const SDIndex all = SDIndex::all();
    return n.sd.createView(x, {all, all, all, SDIndex::interval(begin, stride, end)});
  };
  const bool isInterleaved = n.flag("interleaved");
  const SDVariable re = isInterleaved ? part(0, 2, turned) : part(0, 1, half);
  const SDVariable im = isInterleaved ? part(1, 2, turned) : part(half, 1, turned);
  const SDVariable cosines = table(1);
  const SDVariable sines = table(2);
  const SDVariable pairs =
      n.sd.stack(isInterleaved ? 4 : 3, {cosines * re - sines * im, sines * re + cosines * im});
  const SDVariable rotated = reshapeLike(pairs, sliceAxis(x, 3, 0, turned));
  return joinedLikeInput(n, n.sd.concat(3, {rotated, sliceAxis(x, 3, turned, -1)}));
}

}  // namespace

Lowerings transformerLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"Attention", attention},
      {"RotaryEmbedding", rotaryEmbedding},
  });
  return kTable;
}

}  // namespace tapeless::onnx
