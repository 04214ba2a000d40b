// Attention and rotary embeddings.

#include <array>
#include <limits>

#include "ops/shape/permute.h"
#include "serialization/onnx/node.h"
#include "tapeless/ops/control/control_flow.h"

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

/// Which keys each query sees, and what is added to its scores. Either may be null.
struct Masks {
  Masks(N n, V q, V k) {
    const SDVariable keyCount = n.sd.sizeAt(k, 2);
    if (n.has(3)) takeMask(n[3], q, keyCount);
    const SDVariable keys = positionsBelow(keyCount);
    const SDVariable queryCount = n.sd.sizeAt(q, 2);
    // The queries come after the cached keys, or are the last of those that are no padding.
    SDVariable queries = insertAxes(positionsBelow(queryCount), {1});
    if (n.has(4)) queries += n.sd.sizeAt(n[4], 2);
    if (n.has(6)) {
      const SDVariable lengths = insertAxes(asIndices(n[6]), {1, 2, 3});
      if (!n.has(4)) queries += lengths - queryCount;
      narrow(keys < lengths);
    }
    if (n.flag("is_causal")) narrow(keys <= queries);
    const auto limit = [&](std::string_view name, V distances) {
      const int64_t size = n.integer(name, -1);
      if (size < -1) throw ValueError("the ", name, " cannot be ", size);
      if (size >= 0) narrow(distances <= size);
    };
    limit("left_window_size", queries - keys);
    limit("right_window_size", keys - queries);
  }

  /// A mask of one column broadcasts. Any other hides the keys beyond its end.
  void takeMask(V given, V q, V keyCount) {
    const SDBase sd = q.sd();
    const bool isBool = given.dataType() == DataType::BOOL;
    const SDVariable mask =
        insertAxes(isBool ? given : castLike(given, q), axesBetween(0, 2 - knownRank(given)));
    const SDVariable width = settled(sd.sizeAt(mask, -1));
    const SDVariable missing =
        sd.scalarMax(keyCount - width, 0) * castLike(sd.neq(width, 1), width);
    const SDVariable whole = padAxis(mask, -1, numberLike(width, 0), missing, "constant",
                                     isBool ? sd.constant(false) : numberLike(q, kHidden));
    if (!isBool) bias = whole;
    narrow(isBool ? whole : sd.neq(whole, kHidden));
  }

  void narrow(V to) { visible = visible.isNull() ? to : to.math().logicalAnd(visible, to); }

  SDVariable appliedTo(V scores) const {
    if (visible.isNull()) return scores;
    return scores.sd().where(bias.isNull() ? scores : scores + bias, numberLike(scores, kHidden),
                             visible);
  }

  /// `k` with zeros for the keys that no query sees, so that a NaN there reaches no gradient.
  SDVariable seenOf(V k) const {
    if (visible.isNull()) return k;
    const SDVariable isSeen = reduce(kernels::Reduction::Max, visible, {{-2}, true});
    return k.sd().where(k, numberLike(k, 0), transposeMatrices(isSeen));
  }

  /// weights times v, in which a hidden value has no effect even if it is not finite.
  SDVariable mixed(V weights, V v) const {
    const SDBase sd = v.sd();
    const auto plain = [&] { return sd.mmul(weights, v); };
    if (visible.isNull()) return plain();
    const SDVariable isFinite = v.math().isFinite(v);
    const auto guarded = [&] {
      const SDVariable faults =
          sd.mmul(broadcastLike(castLike(visible, v), weights), castLike(logicalNot(isFinite), v));
      return sd.where(sd.stopGradient(plain()),
                      sd.mmul(weights, sd.where(v, numberLike(v, 0), isFinite)), faults > 0);
    };
    return control::choose(reduce(kernels::Reduction::Min, isFinite, {}), plain, guarded)[0];
  }

  SDVariable visible;
  SDVariable bias;
};

/// The softmax, and zeros for a query that sees no key.
SDVariable weightsOf(N n, V scores) {
  const SDVariable zero = numberLike(scores, 0);
  const SDVariable seesNone = n.sd.eq(n.sd.max(scores, true, -1), kHidden);
  return n.sd.where(zero, n.nn.softmax(n.sd.where(zero, scores, seesNone)), seesNone);
}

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
  const bool showsAllKeys = n.wants(3) && shown < 2;
  Vars stages = {n.sd.mmul(q * factor, showsAllKeys ? k : masks.seenOf(k), false, true, false)};
  stages.push_back(cap > 0 ? tanh(stages[0] / cap) * cap : stages[0]);
  stages.push_back(masks.appliedTo(stages[1]));
  stages.push_back(castLike(weightsOf(n, wantsDouble ? asDouble(stages[2]) : stages[2]), q));
  if (shown < 0 || shown >= std::ssize(stages)) {
    throw ValueError("the qk_matmul_output_mode ", shown, " is not supported");
  }
  return {joinedLikeInput(n, masks.mixed(stages[3], v)), keys, values,
          castLike(stages[shown], n[0])};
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
