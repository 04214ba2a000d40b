#pragma once

#include "tapeless/ops/builder.h"
#include "tapeless/ops/optional_variable.h"
#include "tapeless/ops/rnn_configs.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The builders of `sd.rnn()`, for floating data. Their weights and configs are in rnn_configs.h.
/// A layer is one `scan`, so the graph does not grow with the length of a sequence. An input that
/// is optional is left out with `{}`; a state then starts as zeros.
class SDRNN : public Builders {
 public:
  using Builders::Builders;

  // Long short-term memory

  /// Gives those of these that the config asks for: the output of every step, in the layout of x;
  /// the last output; the last cell state. States are [batch, n], or [2, batch, n] for two
  /// directions. Past its integer length an example has outputs of 0 and keeps its state, and the
  /// backward direction starts there.
  TAPELESS_LIST_BUILDER(lstmLayer,
                        (const SDVariable& x, const OptionalVariable& cLast,
                         const OptionalVariable& yLast, const OptionalVariable& lengths,
                         const LSTMLayerWeights& weights, const LSTMLayerConfig& config = {}),
                        (x, cLast, yLast, lengths, weights, config))
  TAPELESS_LIST_BUILDER(lstmLayer,
                        (const SDVariable& x, const LSTMLayerWeights& weights,
                         const LSTMLayerConfig& config = {}),
                        (x, weights, config))
  /// One step for x [batch, in], which gives the output and the cell state. Of the config only the
  /// activations and `cellClip` count.
  TAPELESS_LIST_BUILDER(lstmCell,
                        (const SDVariable& x, const OptionalVariable& cLast,
                         const OptionalVariable& yLast, const LSTMLayerWeights& weights,
                         const LSTMLayerConfig& config = {}),
                        (x, cLast, yLast, weights, config))

  // Gated recurrent units

  /// The states [time, batch, n] of `gruCell`, for x [time, batch, in] and hLast [batch, n].
  TAPELESS_BUILDER(gru,
                   (const SDVariable& x, const OptionalVariable& hLast, const SDVariable& wx,
                    const SDVariable& wh, const OptionalVariable& biases),
                   (x, hLast, wx, wh, biases))
  /// One step for x [batch, in], which gives r, u, c and the new state u * h + (1 - u) * c. The
  /// reset gate r scales h before its product with wh, as first published; PyTorch scales after.
  TAPELESS_LIST_BUILDER(gruCell,
                        (const SDVariable& x, const OptionalVariable& hLast,
                         const GRUWeights& weights),
                        (x, hLast, weights))
};

}  // namespace tapeless
