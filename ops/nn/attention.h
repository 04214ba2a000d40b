#pragma once

#include "tapeless/ops/sd_nn.h"

/// What the builders of attention, and the rules that import it, are made of.
namespace tapeless {

/// Both are in the dtype that the inputs are computed in.
struct Attended {
  SDVariable result;
  SDVariable statistics;

  /// [..., queries, 1]. It is 0 for a query that sees no key, and NaN if its softmax is.
  SDVariable largestWeight() const;
};

/// What `dotProductAttention` computes.
Attended attend(const SDVariable& q, const SDVariable& k, const SDVariable& v,
                const AttentionOptions& options);

/// Where the mask keeps and the bias is not -inf. Null if both the mask and the bias are null.
SDVariable keptPairs(const SDVariable& mask, const SDVariable& bias);

/// Throws ShapeError unless the mask and the bias may broadcast to `scores`.
void checkFitsScores(const AttentionOptions& options, const Shape& scores);

/// Counts the positions along `axis` from its end: the last is -1. With `causal`, a query sees the
/// keys whose count is at most its own.
SDVariable positionsFromEnd(const SDVariable& x, int64_t axis);

/// [..., heads, rows, columns] as [..., groups, members, rows, columns]. One head, or none, still
/// broadcasts.
SDVariable headsInGroups(const SDVariable& x, const SDVariable& groups, const SDVariable& members);

/// [batch, time, heads * size] as [batch, heads, time, size], and back.
SDVariable splitHeads(const SDVariable& x, const SDInteger& heads);
SDVariable joinHeads(const SDVariable& x);

}  // namespace tapeless
