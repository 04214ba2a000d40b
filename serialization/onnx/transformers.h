#pragma once

#include "serialization/onnx/node.h"

/// What the rules for attention share.
namespace tapeless::onnx {

/// `groupedQueryAttention` in the dtype of `q`. If `cap` is positive, the scaled scores first
/// become cap * tanh(scores / cap). The options do not have `causal` then.
SDVariable cappedAttention(V q, V k, V v, const AttentionOptions& options, double cap);

/// The inputs of ONNX Runtime's Attention beside its projection. Each may be null.
struct ProjectedAttentionInputs {
  SDVariable maskIndex = {};
  SDVariable past = {};
  SDVariable bias = {};  ///< Of the scores.
};

/// The output and the present state of ONNX Runtime's Attention, in the dtype of `qkv`. That is
/// [batch, time, all three sizes], the projection with its bias. It reads all the node's
/// attributes.
Vars attentionOfProjection(N n, V qkv, const ProjectedAttentionInputs& inputs);

}  // namespace tapeless::onnx
