// Attention in several heads.

#include "ops/nn/attention.h"
#include "ops/shape/checks.h"
#include "ops/shape/permute.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable projectHeads(V x, V w, int64_t heads) {
  checkRank(w, 2);
  return splitHeads(x.mmul(w), heads);
}

/// `x` [batch, time, features], with zeros at the times that are used in no head and by no example
/// that shares them. `isUsed` broadcasts against [batch, heads, time].
SDVariable usedTimes(V x, V isUsed) {
  const SDBase sd = x.sd();
  const SDVariable none = sd.fill({sd.sizeAt(x, 0), 1, sd.sizeAt(x, 1)}, DataType::FLOAT, 0);
  const SDVariable uses = sumToShapeOf(none + castLike(isUsed, none), none);
  return keptWhere(x, transposeMatrices(uses) > 0);
}

/// (q, k, v) without the queries that see nothing and the keys that nothing sees. Their gradients
/// are 0, but times a NaN in them that would spoil the gradients of the projections.
Vars withoutHidden(V q, V k, V v, const AttentionOptions& options) {
  const SDBase sd = q.sd();
  const SDVariable keys = sd.sizeAt(k, 1);
  checkFitsScores(options, {-1, -1, q.getShape()[1], k.getShape()[1]});
  if (!options.mask.isNull()) require(options.mask, kBool);
  SDVariable mask = keptPairs(options.mask, options.bias);
  if (mask.isNull()) {
    return {options.causal ? usedTimes(q, positionsFromEnd(q, 1) >= -keys) : q, k, v};
  }
  while (knownRank(mask) < 2) mask = insertAxes(mask, {0});
  // An axis of the mask that has size 1 stands for the first key, or for the last query.
  const SDVariable firstKey = sd.min(sd.where(positionsBelow(sd.sizeAt(mask, -1)), keys, mask), -1);
  const SDVariable noQuery = -1 - keys - sd.sizeAt(q, 1);
  const SDVariable lastQuery =
      sd.max(sd.where(insertAxes(positionsFromEnd(mask, -2), {1}), noQuery, mask), -2);
  const SDVariable sees =
      options.causal ? firstKey <= keys + positionsFromEnd(q, 1) : firstKey < keys;
  const SDVariable isSeen =
      options.causal ? lastQuery >= positionsFromEnd(k, 1) : lastQuery > noQuery;
  return {usedTimes(q, sees), usedTimes(k, isSeen), usedTimes(v, isSeen)};
}

}  // namespace

SDVariable splitHeads(V x, const SDInteger& heads) {
  checkRank(x, 3);
  const SDBase sd = x.sd();
  const std::string counted = heads.number() ? message(*heads.number(), " heads") : "the heads";
  const SDVariable size = exactQuotient(sd.sizeAt(x, 2), heads,
                                        ShapeError("the features do not divide among ", counted));
  return permuteAxes(sd.reshape(x, {sd.sizeAt(x, 0), sd.sizeAt(x, 1), heads, size}), {0, 2, 1, 3});
}

SDVariable joinHeads(V x) {
  const SDBase sd = x.sd();
  return sd.reshape(permuteAxes(x, {0, 2, 1, 3}),
                    {sd.sizeAt(x, 0), sd.sizeAt(x, 2), sd.sizeAt(x, 1) * sd.sizeAt(x, 3)});
}

SDVariable headsInGroups(V x, V groups, V members) {
  if (x.isNull() || knownRank(x) < 3) return x;
  if (x.getShape()[-3] == 1) return insertAxes(x, {-3});
  const SDBase sd = x.sd();
  std::vector<SDInteger> sizes;
  for (int64_t axis = 0; axis < knownRank(x); ++axis) sizes.emplace_back(sd.sizeAt(x, axis));
  const auto unlessShared = [&](V size) {
    if (x.getShape()[-3] != Shape::kUnknown) return size;
    return sd.where(numberLike(size, 1), size, sd.sizeAt(x, -3).eq(1));
  };
  sizes.end()[-3] = unlessShared(members);
  sizes.insert(sizes.end() - 3, unlessShared(groups));
  return sd.reshape(x, sizes);
}

SDVariable SDNN::groupedQueryAttentionImpl(V q, V k, V v, const AttentionOptions& options) const {
  const SDBase sd = require(q, kFloating).sd();
  const Vars in = {requireRank(q, 4), requireRank(k, 4), requireRank(v, 4)};
  const Shape& queries = in[0].getShape();
  checkFitsScores(options, {-1, queries[1], queries[2], in[1].getShape()[2]});
  const SDVariable heads = sd.sizeAt(in[0], 1);
  const SDVariable groups =
      requireEqual(sd.sizeAt(in[1], 1), sd.sizeAt(in[1], 1), sd.sizeAt(in[2], 1),
                   ShapeError("the keys and the values must have equally many heads"));
  const SDVariable quotient = heads / sd.scalarMax(groups, 1);
  const SDVariable members =
      requireEqual(quotient, quotient * groups, heads,
                   ShapeError("the heads of the queries do not divide among those of the keys"));
  AttentionOptions each = options;
  each.mask = headsInGroups(options.mask, groups, members);
  each.bias = headsInGroups(options.bias, groups, members);
  const Sizes split = {sd.sizeAt(in[0], 0), groups, members, sd.sizeAt(in[0], 2),
                       sd.sizeAt(in[0], 3)};
  const SDVariable mixed = dotProductAttention(sd.reshape(in[0], split), insertAxes(in[1], {2}),
                                               insertAxes(in[2], {2}), each);
  return sd.reshape(mixed, {sd.sizeAt(mixed, 0), heads, sd.sizeAt(mixed, 3), sd.sizeAt(mixed, 4)});
}

SDVariable SDNN::multiHeadDotProductAttentionImpl(V q, V k, V v, V wq, V wk, V wv, V wo,
                                                  int64_t heads,
                                                  const AttentionOptions& options) const {
  if (heads < 1) throw ValueError("there must be at least one head, not ", heads);
  const SDBase sd = require(q, kFloating).sd();
  AttentionOptions each = options;
  for (SDVariable* x : {&each.mask, &each.bias}) {
    if (!x->isNull() && knownRank(*x) == 3) *x = insertAxes(*x, {1});
  }
  for (const SDVariable& x : {q, k, v}) checkRank(x, 3);
  const Vars used = withoutHidden(q, k, v, each);
  const SDVariable mixed =
      dotProductAttention(projectHeads(used[0], wq, heads), projectHeads(used[1], wk, heads),
                          projectHeads(used[2], wv, heads), each);
  checkRank(wo, 2);
  return sd.mmul(joinHeads(mixed), wo);
}

}  // namespace tapeless
