// The standard ops for attention and rotary embeddings.

#include "serialization/onnx/transformers.h"

#include <array>
#include <limits>

#include "ops/nn/attention.h"
#include "ops/nn/rotary.h"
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
  return splitHeads(x, heads);
}

/// Undoes `byHead` of input 0.
SDVariable joinedLikeInput(N n, V y) {
  return castLike(knownRank(n[0]) == 4 ? y : joinHeads(y), n[0]);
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

/// A mask of one column broadcasts. Any other hides the keys beyond its end.
SDVariable paddedMask(V given, V q, V keyCount) {
  const SDBase sd = q.sd();
  const bool isBool = given.dataType() == DataType::BOOL;
  const SDVariable mask =
      insertAxes(isBool ? given : castLike(given, q), axesBetween(0, 2 - knownRank(given)));
  const SDVariable width = settled(sd.sizeAt(mask, -1));
  const SDVariable missing = sd.scalarMax(keyCount - width, 0) * castLike(sd.neq(width, 1), width);
  return padAxis(mask, -1, numberLike(width, 0), missing, "constant",
                 isBool ? sd.constant(false) : numberLike(q, kHidden));
}

AttentionOptions standardOptions(N n, V q, V k) {
  AttentionOptions options;
  if (n.hasAttribute("scale")) options.scale = n.real("scale");
  const auto narrow = [&](V to) {
    options.mask = options.mask.isNull() ? to : n.math.logicalAnd(options.mask, to);
  };
  const SDVariable keyCount = n.sd.sizeAt(k, 2);
  if (n.has(3)) {
    (n[3].dataType() == DataType::BOOL ? options.mask : options.bias) =
        paddedMask(n[3], q, keyCount);
  }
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
  return options;
}

/// Which keys each query sees, and what is added to its scores. Either may be null.
struct Masks {
  SDVariable appliedTo(V scores) const {
    if (visible.isNull()) return scores;
    return scores.sd().where(bias.isNull() ? scores : scores + bias, numberLike(scores, kHidden),
                             visible);
  }

  /// `k` with zeros for the keys that no query sees, so that a NaN there reaches no gradient.
  SDVariable seenOf(V k) const {
    if (visible.isNull()) return k;
    const SDVariable isSeen = reduce(kernels::Reduction::Max, visible, {{-2}, true});
    return keptWhere(k, transposeMatrices(isSeen));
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
      return sd.where(sd.stopGradient(plain()), sd.mmul(weights, keptWhere(v, isFinite)),
                      faults > 0);
    };
    return control::choose(reduce(kernels::Reduction::Min, isFinite, {}), plain, guarded)[0];
  }

  SDVariable visible;
  SDVariable bias;
};

/// The softmax, and zeros for a query that sees no key.
SDVariable weightsOf(V scores) {
  const SDBase sd = scores.sd();
  const SDVariable zero = numberLike(scores, 0);
  const SDVariable seesNone = sd.eq(sd.max(scores, true, -1), kHidden);
  return sd.where(zero, SDNN(scores.graph()).softmax(sd.where(zero, scores, seesNone)), seesNone);
}

/// What the fused op cannot do.
struct Unfused {
  double cap = 0;
  bool hasDoubleSoftmax = false;
  bool scoresHiddenKeys = false;

  /// The scaled scores, the capped and the masked ones, the weights, and the result.
  Vars stages(V q, V k, V v, const AttentionOptions& options) const {
    const SDBase sd = q.sd();
    const Masks masks{keptPairs(options.mask, options.bias), options.bias};
    const SDVariable factor =
        options.scale ? numberLike(q, *options.scale) : rsqrt(castLike(sd.sizeAt(q, 3), q));
    const SDVariable keys = forEachHeadOf(q, castLike(k, q));
    Vars all = {
        sd.mmul(q * factor, scoresHiddenKeys ? keys : masks.seenOf(keys), false, true, false)};
    all.push_back(cap > 0 ? tanh(all[0] / cap) * cap : all[0]);
    all.push_back(masks.appliedTo(all[1]));
    all.push_back(castLike(weightsOf(hasDoubleSoftmax ? asDouble(all[2]) : all[2]), q));
    all.push_back(masks.mixed(all[3], forEachHeadOf(q, castLike(v, q))));
    return all;
  }
};

Vars attention(N n) {
  const auto withPast = [&](size_t input, size_t past) {
    const SDVariable x = byHead(n, input, "kv_num_heads");
    return n.has(past) ? n.sd.concat(2, {n[past], x}) : x;
  };
  const SDVariable k = withPast(1, 4);
  const SDVariable v = withPast(2, 5);
  const SDVariable q = widened(byHead(n, 0, "q_num_heads"));
  const AttentionOptions options = standardOptions(n, q, k);
  const double cap = n.real("softcap", 0);
  const int64_t shown = n.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) {
    throw ValueError("the qk_matmul_output_mode ", shown, " is not supported");
  }
  const bool wantsDouble = n.dataType("softmax_precision", DataType::FLOAT) == DataType::DOUBLE;
  if (!wantsDouble && !n.wants(3)) {
    return {joinedLikeInput(n, cappedAttention(q, k, v, options, cap)), k, v};
  }
  const Vars stages = Unfused{cap, wantsDouble, n.wants(3) && shown < 2}.stages(q, k, v, options);
  return {joinedLikeInput(n, stages.back()), k, v, castLike(stages[shown], n[0])};
}

SDVariable rotaryEmbedding(N n) {
  const SDVariable x = widened(byHead(n, 0, "num_heads"));
  const int64_t given = n.integer("rotary_embedding_dim", 0);
  const SDVariable half = (given == 0 ? n.sd.sizeAt(x, 3) : n.sd.constant(given)) / 2;
  const auto table = [&](size_t input) {
    const SDVariable rows = n.has(3) ? n.sd.gather(n[input], n[3], 0) : n[input];
    return insertAxes(sliceAxis(widened(rows), -1, 0, half), {1});
  };
  return joinedLikeInput(n, turnPairs(x, table(1), table(2), n.flag("interleaved")));
}

}  // namespace

SDVariable cappedAttention(V q, V k, V v, const AttentionOptions& options, double cap) {
  if (cap > 0) return Unfused{cap}.stages(q, k, v, options).back();
  return SDNN(q.graph()).groupedQueryAttention(q, castLike(k, q), castLike(v, q), options);
}

Lowerings transformerLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"Attention", attention},
      {"RotaryEmbedding", rotaryEmbedding},
  });
  return kTable;
}

}  // namespace tapeless::onnx
