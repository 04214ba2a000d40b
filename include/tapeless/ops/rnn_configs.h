#pragma once

#include <cstdint>

#include "tapeless/ops/sd_variable.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The order of the axes of a sequence: Time, N for the batch, and Size. T2NS is the same as TNS,
/// and names what `BIDIR_EXTRA_DIM` makes of it.
enum class LSTMDataFormat : uint8_t { TNS, NST, NTS, T2NS };

enum class LSTMDirectionMode : uint8_t {
  FWD,
  BWD,
  BIDIR_SUM,        ///< Both, with their outputs added.
  BIDIR_CONCAT,     ///< Both, joined along the size.
  BIDIR_EXTRA_DIM,  ///< Both, as [T, 2, N, S], [N, 2, S, T] or [N, T, 2, S].
};

/// As the builders of `sd.nn()` with these names.
enum class LSTMActivations : uint8_t {
  TANH,
  SIGMOID,
  RELU,
  HARD_SIGMOID,
  ELU,
  SOFTSIGN,
  SOFTPLUS,
  IDENTITY,
};

struct LSTMLayerConfig {
  LSTMDataFormat dataFormat = LSTMDataFormat::TNS;
  LSTMDirectionMode directionMode = LSTMDirectionMode::FWD;
  LSTMActivations gateAct = LSTMActivations::SIGMOID;
  LSTMActivations cellAct = LSTMActivations::TANH;  ///< For what enters the cell.
  LSTMActivations outAct = LSTMActivations::TANH;   ///< For what leaves it.
  double cellClip = 0;                              ///< Bounds the cell state, unless it is 0.
  bool retFullSequence = true;
  bool retLastH = false;
  bool retLastC = false;
};

/// For n units, with the gates in the order input, forget, cell, output. With two directions each
/// has a leading axis of size 2, forward first.
struct LSTMLayerWeights {
  SDVariable wx;              ///< [in, 4n]
  SDVariable wr;              ///< [n, 4n]
  SDVariable bias = {};       ///< [4n], or none.
  SDVariable peepholes = {};  ///< [3n] for the input, forget and output gates, or none.
};

/// For n units, with the gates in the order reset, update, candidate.
struct GRUWeights {
  SDVariable wx;         ///< [in, 3n]
  SDVariable wh;         ///< [n, 3n]
  SDVariable bias = {};  ///< [3n], or none.
};

}  // namespace tapeless
