// ONNX Runtime's own ops for attention, as its kernels for the CPU compute them.

#include <algorithm>
#include <array>
#include <iterator>

#include "ops/nn/attention.h"
#include "ops/nn/rotary.h"
#include "ops/shape/permute.h"
#include "serialization/onnx/transformers.h"

namespace tapeless::onnx {
namespace {

void refuseFlags(N n, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (n.flag(name)) throw ValueError(name, "=", n.integer(name), " is not supported");
  }
}

void refuseInput(N n, size_t i, std::string_view name) {
  if (n.has(i)) throw ValueError("the input '", name, "' is not supported");
}

int64_t countOfHeads(N n, std::string_view name) {
  const int64_t heads = n.integer(name);
  if (heads < 1 || heads > INT32_MAX) throw ValueError(name, " cannot be ", heads);
  return heads;
}

/// The scale, of which 0 stands for the usual one, and the bias of the scores.
AttentionOptions scaleAndBias(N n, V q, V bias) {
  AttentionOptions options;
  if (n.real("scale", 0) != 0) options.scale = n.real("scale");
  if (!bias.isNull()) options.bias = castLike(requireRank(require(bias, kFloating), 4), q);
  return options;
}

/// For a vector of where the keys of each example end, which may go on with where they start.
SDVariable keysInRange(V bounds, V batch, V keys) {
  const SDBase sd = bounds.sd();
  const SDVariable size = sd.size(bounds);
  const SDVariable count =
      requireEqual(batch, sd.min(abs(size - batch), abs(size - 2 * batch)), numberLike(size, 0),
                   ShapeError("a mask of rank 1 must have one or two numbers for each example"));
  const SDVariable both = sd.concat(0, {asIndices(bounds), sd.fill({count}, DataType::INT64, 0)});
  const auto part = [&](const SDInteger& first) {
    return insertAxes(sliceAxis(both, 0, first, count), {1, 2, 3});
  };
  return bounds.math().logicalAnd(positionsBelow(keys) < part(0),
                                  positionsBelow(keys) >= part(count));
}

/// Padding is not hidden: its scores are lowered by the node's `mask_filter_value`.
void addPadding(N n, V mask, V q, V k, AttentionOptions& options) {
  const double filter = n.real("mask_filter_value", -10000);
  if (mask.isNull()) return;
  const int64_t rank = knownRank(require(mask, kIntegers));
  if (rank < 1 || rank > 3) throw RankError("a mask of rank ", rank, " is not supported");
  const SDVariable keeps = rank == 1 ? keysInRange(mask, n.sd.sizeAt(q, 0), n.sd.sizeAt(k, 2))
                                     : insertAxes(mask > 0, rank == 2 ? List{1, 2} : List{1});
  const SDVariable term = n.sd.where(numberLike(q, 0), numberLike(q, filter), keeps);
  options.bias = options.bias.isNull() ? term : options.bias + term;
}

// MultiHeadAttention

/// Its queries, keys and values as [batch, heads, time, size], with their biases.
Vars headsOfInputs(N n) {
  const int64_t heads = countOfHeads(n, "num_heads");
  const auto unpacked = [&](V x, int64_t parts) {
    checkShape(x, {-1, -1, heads, parts, -1});
    return n.sd.unstack(permuteAxes(x, {3, 0, 2, 1, 4}), 0, parts);
  };
  size_t given = 1;
  while (given < 3 && knownRank(n[given - 1]) != 5) ++given;
  for (size_t i = given; i < 3; ++i) {
    if (n.has(i)) throw ValueError("input ", i, " cannot go with a packed input before it");
  }
  const bool isCached = given == 3 && knownRank(n[1]) == 4;
  Vars qkv = given == 1 ? unpacked(n[0], 3) : Vars{splitHeads(n[0], heads)};
  if (given == 2) std::ranges::copy(unpacked(n[1], 2), std::back_inserter(qkv));
  for (size_t i = qkv.size(); i < 3; ++i) {
    qkv.push_back(isCached ? requireRank(n[i], 4) : splitHeads(n[i], heads));
  }
  if (!n.has(3)) return qkv;
  const auto width = [&](size_t i) { return n.sd.sizeAt(qkv[i], 3) * heads; };
  const Vars biases = n.sd.splitV(requireVector(n[3]), {width(0), width(1), width(2)}, 3, 0);
  // Keys and values that come by head have had their biases added.
  for (size_t i = 0; i < (isCached ? 1 : 3); ++i) {
    qkv[i] += n.sd.reshape(biases[i], {heads, 1, n.sd.sizeAt(qkv[i], 3)});
  }
  return qkv;
}

Vars multiHeadAttention(N n) {
  refuseInput(n, 8, "past_sequence_length");
  refuseInput(n, 9, "cache_indirection");
  const Vars qkv = headsOfInputs(n);
  const bool hasPast = n.has(6) || n.has(7);
  const SDVariable q = widened(qkv[0]);
  const SDVariable k = hasPast ? n.sd.concat(2, {n[6], qkv[1]}) : qkv[1];
  const SDVariable v = hasPast ? n.sd.concat(2, {n[7], qkv[2]}) : qkv[2];
  AttentionOptions options = scaleAndBias(n, q, n.inputOrNull(5));
  addPadding(n, n.inputOrNull(4), q, k, options);
  if (n.flag("unidirectional")) {
    // The queries follow the past, however many the new keys are. The last sees all of them.
    const SDVariable count = n.sd.sizeAt(q, 2);
    const SDVariable queries = insertAxes(positionsBelow(count), {1});
    const SDVariable keys = positionsFromEnd(k, 2) + n.sd.sizeAt(qkv[1], 2);
    options.mask = n.math.logicalOr(keys <= queries, queries.eq(count - 1));
  }
  return {castLike(joinHeads(cappedAttention(q, k, v, options, 0)), n[0]), k, v};
}

// Rotary embeddings

/// Turns x [batch, heads, time, size] by the rows `positions` [batch, time] of two tables, which
/// are the node's inputs from `first` on.
SDVariable turnedByTables(N n, V x, V positions, size_t first, bool interleaved) {
  const auto rows = [&](size_t i) {
    const SDVariable table = requireRank(require(n[i], kFloating), 2);
    return insertAxes(castLike(n.sd.gather(table, positions, 0), widened(x)), {1});
  };
  return turnPairs(x, rows(first), requireShapeOf(rows(first + 1), rows(first)), interleaved);
}

/// For each of the `first` positions, a row of `count` that start there.
SDVariable positionsFrom(V first, V count) {
  return insertAxes(flattened(asIndices(first)), {1}) + positionsBelow(count);
}

SDVariable runtimeRotaryEmbedding(N n) {
  refuseFlags(n, {"is_packed_batching"});
  if (n.real("scale", 1) != 1) throw ValueError("scale=", n.real("scale"), " is not supported");
  n.ignore({"num_heads"});
  const int64_t given = n.integer("rotary_embedding_dim", 0);
  const SDVariable width = 2 * n.sd.sizeAt(n[2], 1);
  const bool isJoined = knownRank(n[0]) == 3;
  SDVariable x = isJoined ? splitHeads(n[0], given == 0 ? SDInteger(n.sd.sizeAt(n[0], 2) / width)
                                                        : SDInteger(countOfHeads(n, "num_heads")))
                          : requireRank(n[0], 4);
  const SDVariable time =
      requireEqual(n.sd.sizeAt(x, 2), width, given == 0 ? n.sd.sizeAt(x, 3) : n.sd.constant(given),
                   ShapeError("the tables must have a column for each pair that is turned"));
  const SDVariable positions = knownRank(n[1]) == 2 ? requireShape(n[1], {n.sd.sizeAt(x, 0), time})
                                                    : positionsFrom(asScalar(n[1]), time);
  x = turnedByTables(n, x, positions, 2, n.flag("interleaved"));
  return isJoined ? joinHeads(x) : x;
}

// GroupQueryAttention

void refuseRareGroupSettings(N n) {
  refuseFlags(n, {"qk_output", "sliding_window_cache", "kv_cache_bit_width"});
  if (n.integer("smooth_softmax", 0) > 0) throw ValueError("smooth_softmax is not supported");
  n.choice("k_quant_type", {"NONE"});
  n.choice("v_quant_type", {"NONE"});
  n.ignore({"qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});  // Their weights are refused.
  constexpr size_t kFirstRare = 11;
  for (size_t i = kFirstRare;
       const char* name :
       {"head_sink", "k_scale", "v_scale", "q_norm_weight", "k_norm_weight", "query_seqlens"}) {
    refuseInput(n, i++, name);
  }
}

/// Its queries, keys and values as [batch, heads, time, size].
Vars groupsOfInputs(N n) {
  const int64_t heads = countOfHeads(n, "num_heads");
  const int64_t groups = countOfHeads(n, "kv_num_heads");
  if (n.has(1) || n.has(2)) {
    return {splitHeads(n[0], heads), splitHeads(n[1], groups), splitHeads(n[2], groups)};
  }
  return n.sd.splitV(splitHeads(n[0], heads + 2 * groups), {heads, groups, groups}, 3, 1);
}

/// `past`, which may be null, grown to `length` rows, with the rows of `added` at `places`
/// [batch, time].
SDVariable cacheWith(V past, V added, V places, V length) {
  const SDBase sd = added.sd();
  const auto size = [&](int64_t axis) { return sd.sizeAt(added, axis); };
  const SDVariable missing = past.isNull() ? length : length - sd.sizeAt(past, 2);
  const SDVariable zeros = sd.fill({size(0), size(1), missing, size(3)}, added.dataType(), 0);
  const SDVariable grown = past.isNull() ? zeros : sd.concat(2, {past, zeros});
  const SDVariable starts =
      sd.reshape(positionsBelow(size(0) * size(1)), {size(0), size(1), 1}) * length;
  const SDVariable rows = sd.reshape(grown, {size(0) * size(1) * length, size(3)});
  return reshapeLike(sd.scatterUpdate(rows, starts + insertAxes(places, {1}), added), grown);
}

Vars groupQueryAttention(N n) {
  refuseRareGroupSettings(n);
  Vars qkv = groupsOfInputs(n);
  const SDVariable time =
      requireEqual(n.sd.sizeAt(qkv[0], 2), n.sd.sizeAt(qkv[0], 2), n.sd.sizeAt(qkv[1], 2),
                   ShapeError("new keys that are not as many as the queries are not supported"));
  const bool hasPast = n.has(3) || n.has(4);
  const SDVariable cached = hasPast ? n.sd.sizeAt(n[3], 2) : numberLike(time, 0);
  const SDVariable total = asIndices(asScalar(n[6]));
  const SDVariable lengths = requireShape(asIndices(flattened(n[5])), {n.sd.sizeAt(n[0], 0)}) + 1;
  // A first prompt may be padded at its end. Later tokens follow those that their example has.
  const SDVariable before = keptWhere(lengths - time, total.neq(time));
  const SDVariable places = positionsFrom(
      requireNonNegative(before, n.sd.min(n.sd.min(before, cached - before), total - lengths),
                         ValueError("seqlens_k and total_sequence_length do not fit the cache")),
      time);

  const bool isInterleaved = n.flag("rotary_interleaved");
  if (n.flag("do_rotary")) {
    // Of a first prompt's positions only the very first is read.
    const SDVariable positions = n.has(9)
                                     ? n.sd.where(positionsFrom(entryOf(flattened(n[9]), 0), time),
                                                  asIndices(n[9]), total.eq(time))
                                     : places;
    for (const size_t i : {0, 1}) qkv[i] = turnedByTables(n, qkv[i], positions, 7, isInterleaved);
  }
  const SDVariable length = n.sd.max(cached, total);
  const SDVariable k = cacheWith(hasPast ? n[3] : SDVariable(), qkv[1], places, length);
  const SDVariable v = cacheWith(hasPast ? n[4] : SDVariable(), qkv[2], places, length);

  const SDVariable q = widened(qkv[0]);
  AttentionOptions options = scaleAndBias(n, q, n.inputOrNull(10));
  const SDVariable keys = positionsBelow(total);
  const SDVariable distances = insertAxes(places, {1, 3}) - keys;
  options.mask = keys < insertAxes(lengths, {1, 2, 3});
  const int64_t window = n.integer("local_window_size", -1);
  if (n.flag("causal", true)) options.mask = n.math.logicalAnd(options.mask, distances >= 0);
  if (window != -1) {
    if (window < 1 || !n.flag("causal", true)) {
      throw ValueError("local_window_size=", window, " must be positive, and needs causal=1");
    }
    options.mask = n.math.logicalAnd(options.mask, distances < window);
  }
  const SDVariable y = cappedAttention(q, sliceAxis(k, 2, 0, total), sliceAxis(v, 2, 0, total),
                                       options, n.real("softcap", 0));
  return {castLike(joinHeads(y), n[0]), k, v};
}

// Attention

Vars projectingAttention(N n) {
  refuseInput(n, 6, "past_sequence_length");
  checkRank(n[1], 2);
  const SDVariable product = n.sd.mmul(n[0], n[1]);
  return attentionOfProjection(n, n.has(2) ? product + requireVector(n[2]) : product,
                               {n.inputOrNull(3), n.inputOrNull(4), n.inputOrNull(5)});
}

}  // namespace

Vars attentionOfProjection(N n, V qkv, const ProjectedAttentionInputs& inputs) {
  refuseFlags(n, {"do_rotary", "past_present_share_buffer"});
  n.ignore({"rotary_embedding_dim"});
  const int64_t heads = countOfHeads(n, "num_heads");
  const List sizes = n.integers("qkv_hidden_sizes", List());
  Vars parts = sizes.empty() ? n.sd.split(qkv, 3, -1) : n.sd.splitV(qkv, sizes, 3, -1);
  for (SDVariable& part : parts) part = splitHeads(part, heads);
  if (!inputs.past.isNull()) {
    const Vars past = n.sd.unstack(requireRank(inputs.past, 5), 0, 2);
    for (const size_t i : {1, 2}) parts[i] = n.sd.concat(2, {past[i - 1], parts[i]});
  }
  const SDVariable q = widened(parts[0]);
  AttentionOptions options = scaleAndBias(n, q, inputs.bias);
  options.causal = n.flag("unidirectional");
  addPadding(n, inputs.maskIndex, q, parts[1], options);
  const SDVariable y = cappedAttention(q, parts[1], parts[2], options, 0);
  return {castLike(joinHeads(y), qkv),
          n.wants(1) ? n.sd.stack(0, {parts[1], parts[2]}) : SDVariable()};
}

Lowerings runtimeAttentionLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>({
      {"com.microsoft.Attention", projectingAttention,
       "no `do_rotary`, shared buffer or mask of rank 4"},
      {"com.microsoft.GroupQueryAttention", groupQueryAttention,
       "no quantised or sliding cache, smoothing, norms, `query_seqlens` or `qk_output`"},
      {"com.microsoft.MultiHeadAttention", multiHeadAttention,
       "no shared buffer, beams or output of the scores"},
      {"com.microsoft.RotaryEmbedding", runtimeRotaryEmbedding, "no `scale` or packed batches"},
  });
  return kTable;
}

}  // namespace tapeless::onnx
