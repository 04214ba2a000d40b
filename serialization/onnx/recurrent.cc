// RNN, GRU and LSTM, each as a scan for each direction.

#include <array>
#include <functional>

#include "serialization/onnx/quantized.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless::onnx {
namespace {

/// The weights and settings of one direction. Weights are [gates * size, inputs].
struct Direction {
  SDVariable recurrent;  ///< Null if it is quantised.
  SDVariable recurrentBias;
  SDVariable peepholes;  ///< May be null.
  std::vector<Activation> activations;
  double clip = 0;
  bool variant = false;  ///< A GRU's `linear_before_reset`, or an LSTM's `input_forget`.
  std::function<SDVariable(V)> timesQuantized = {};

  SDVariable activate(size_t which, V x) const {
    return activations[which](clip > 0 ? x.sd().clipByValue(x, -clip, clip) : x);
  }
  SDVariable fromState(V h) const {
    if (timesQuantized) return timesQuantized(h) + recurrentBias;
    return h.sd().mmul(h, recurrent, false, true, false) + recurrentBias;
  }
};

/// Takes the weighted input and the states, and gives the next states.
using Cell = Vars (*)(const Direction& d, V input, const Vars& state);

Vars plainCell(const Direction& d, V input, const Vars& state) {
  return {d.activate(0, input + d.fromState(state[0]))};
}

/// Its gates are update, reset and candidate.
Vars gruCell(const Direction& d, V input, const Vars& state) {
  const SDBase sd = input.sd();
  const Vars given = sd.split(input, 3, 1);
  const Vars remembered = sd.split(d.fromState(state[0]), 3, 1);
  const SDVariable update = d.activate(0, given[0] + remembered[0]);
  const SDVariable reset = d.activate(0, given[1] + remembered[1]);
  const Direction last{sd.split(d.recurrent, 3, 0)[2], sd.split(d.recurrentBias, 3, 0)[2]};
  const SDVariable recalled = d.variant ? reset * remembered[2] : last.fromState(reset * state[0]);
  return {(1 - update) * d.activate(1, given[2] + recalled) + update * state[0]};
}

/// Its gates are input, output, forget and candidate.
Vars lstmCell(const Direction& d, V input, const Vars& state) {
  const SDBase sd = input.sd();
  const Vars sums = sd.split(input + d.fromState(state[0]), 4, 1);
  const auto gate = [&](size_t i, V cell) {
    return d.activate(
        0, d.peepholes.isNull() ? sums[i] : sums[i] + sd.split(d.peepholes, 3, 0)[i] * cell);
  };
  const SDVariable admit = gate(0, state[1]);
  const SDVariable keep = d.variant ? 1 - admit : gate(2, state[1]);
  const SDVariable cell = keep * state[1] + admit * d.activate(1, sums[3]);
  return {gate(1, cell) * d.activations[2](cell), cell};
}

struct CellKind {
  Cell cell;
  size_t states;
  std::vector<std::string> activations;
  std::string_view variant;
  /// Whether the weights are bytes, and [inputs, gates * size]. What they multiply is quantised
  /// too.
  bool isQuantized = false;
};

/// Those of all directions. Each takes the next of the alphas and betas, if it has such.
std::vector<Activation> activationsOf(N n, const CellKind& kind, size_t directions) {
  std::vector<std::string> names = n.texts("activations");
  for (size_t i = 0; !n.hasAttribute("activations") && i < directions; ++i) {
    names.insert(names.end(), kind.activations.begin(), kind.activations.end());
  }
  if (names.size() < directions * kind.activations.size()) {
    throw ValueError("it has too few activations");
  }
  const std::vector<double> alphas = n.reals("activation_alpha");
  const std::vector<double> betas = n.reals("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    Activation& next = activations.emplace_back(name);
    if (next.parameters > 0 && alpha != alphas.end()) next.alpha = *alpha++;
    if (next.parameters > 1 && beta != betas.end()) next.beta = *beta++;
  }
  return activations;
}

class RecurrentReader {
 public:
  RecurrentReader(N n, CellKind kind)
      : n_(n),
        kind_(std::move(kind)),
        isBatchFirst_(n.flag("layout")),
        way_(n.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(way_ == "bidirectional" ? 2 : 1),
        activations_(activationsOf(n, kind_, directions_)),
        x_(swappedIfBatchFirst(widened(n[0]))) {
    const ValueIds ids = idsOf(n.sd.graph(), {n[0], n[1], n[2]});
    const InferContext c = n.sd.graph().inferContext(ids);
    c.requireRank(0, 3);
    c.requireShape(1, {directions_, -1, -1});
    const int64_t size = n.integer("hidden_size", -1);
    c.requireShape(2, {directions_, kind_.isQuantized ? size : -1, kind_.isQuantized ? -1 : size});
  }

  /// All hidden states, and the last of each state.
  Vars read() {
    std::vector<Vars> parts(1 + kind_.states);
    for (int64_t direction = 0; direction < directions_; ++direction) {
      const ScanResult result = run(direction);
      parts[0].push_back(result.outputs[0]);
      for (size_t i = 0; i < kind_.states; ++i) parts[i + 1].push_back(result.carry[i]);
    }
    const SDVariable all = n_.sd.stack(1, parts[0]);
    Vars results = {isBatchFirst_ ? moveAxis(all, 2, 0) : all};
    for (size_t i = 1; i < parts.size(); ++i) {
      results.push_back(swappedIfBatchFirst(n_.sd.stack(0, parts[i])));
    }
    for (SDVariable& result : results) result = castLike(result, n_[0]);
    return results;
  }

 private:
  static constexpr size_t kBias = 3;
  static constexpr size_t kLengths = 4;
  static constexpr size_t kFirstState = 5;
  static constexpr size_t kPeepholes = 7;
  static constexpr size_t kFirstScale = 8;

  SDVariable swappedIfBatchFirst(V x) const { return isBatchFirst_ ? moveAxis(x, 1, 0) : x; }
  SDVariable partOf(size_t input, int64_t direction) const {
    return entryOf(widened(n_[input]), direction);
  }

  /// What multiplies by the weights that are input 1 or 2. Empty unless they are quantised.
  std::function<SDVariable(V)> quantizedProduct(size_t input, int64_t direction) const {
    if (!kind_.isQuantized) return {};
    const size_t scale = kFirstScale + 2 * (input - 1);
    const Quantized w = {partOf(input, direction), partOf(scale, direction),
                         partOf(scale + 1, direction)};
    return [this, w](V x) { return productOf(n_, quantizedByRange(n_, x), w); };
  }

  SDVariable weightedInputs(int64_t direction) const {
    return kind_.isQuantized ? quantizedProduct(1, direction)(x_)
                             : n_.sd.mmul(x_, partOf(1, direction), false, true, false);
  }

  SDVariable stateSize() const { return n_.sd.sizeAt(n_[2], kind_.isQuantized ? 1 : 2); }
  SDVariable gateCount() const { return n_.sd.sizeAt(n_[2], kind_.isQuantized ? 2 : 1); }

  Direction settingsOf(int64_t direction, V recurrentBias) const {
    const int64_t count = std::ssize(kind_.activations);
    const auto first = activations_.begin() + direction * count;
    return {kind_.isQuantized ? SDVariable() : partOf(2, direction),
            recurrentBias,
            kind_.states == 2 && n_.has(kPeepholes) ? partOf(kPeepholes, direction) : SDVariable(),
            {first, first + count},
            n_.real("clip", 0),
            !kind_.variant.empty() && n_.flag(kind_.variant),
            quantizedProduct(2, direction)};
  }

  Vars firstStates(int64_t direction) const {
    Vars states;
    for (size_t input = kFirstState; input < kFirstState + kind_.states; ++input) {
      states.push_back(n_.has(input)
                           ? entryOf(swappedIfBatchFirst(widened(n_[input])), direction)
                           : n_.sd.create({n_.sd.sizeAt(x_, 1), stateSize()}, x_.dataType()));
    }
    return states;
  }

  ScanResult run(int64_t direction) const {
    const SDBase& sd = n_.sd;
    const Vars biases = n_.has(kBias) ? sd.split(partOf(kBias, direction), 2, 0)
                                      : Vars(2, sd.create({gateCount()}, x_.dataType()));
    const Direction settings = settingsOf(direction, biases[1]);
    const bool isBackwards = way_ == "reverse" || direction == 1;
    const auto inOrder = [&](V x) { return isBackwards ? sd.reverse(x, 0) : x; };
    Vars inputs = {inOrder(weightedInputs(direction) + biases[0])};
    if (n_.has(kLengths)) {
      const SDVariable steps = insertAxes(positionsBelow(sd.sizeAt(x_, 0)), {1, 2});
      inputs.push_back(inOrder(steps < insertAxes(asIndices(n_[kLengths]), {1})));
    }
    const std::shared_ptr<const Call> call = sd.graph().currentCall;
    ScanResult result = control::scan(sd.graph(), firstStates(direction), inputs,
                                      [&](const Vars& state, const Vars& item) {
                                        const CallScope inNode(sd.graph(), call);
                                        Vars next = kind_.cell(settings, item[0], state);
                                        if (item.size() == 1) return ScanResult{next, {next[0]}};
                                        // Beyond its length a sequence keeps its states, and gives
                                        // zeros.
                                        for (size_t i = 0; i < next.size(); ++i) {
                                          next[i] = sd.where(next[i], state[i], item[1]);
                                        }
                                        return ScanResult{next, {keptWhere(next[0], item[1])}};
                                      });
    result.outputs[0] = inOrder(result.outputs[0]);
    return result;
  }

  N n_;
  CellKind kind_;
  bool isBatchFirst_;
  std::string_view way_;
  int64_t directions_;
  std::vector<Activation> activations_;
  SDVariable x_;
};

Vars gru(N n) {
  return RecurrentReader(n, {gruCell, 1, {"Sigmoid", "Tanh"}, "linear_before_reset"}).read();
}

Vars lstm(N n) {
  const bool isQuantized = n.op() != "LSTM";
  return RecurrentReader(n, {lstmCell, 2, {"Sigmoid", "Tanh", "Tanh"}, "input_forget", isQuantized})
      .read();
}

Vars rnn(N n) { return RecurrentReader(n, {plainCell, 1, {"Tanh"}, ""}).read(); }

}  // namespace

Lowerings recurrentLowerings() {
  static constexpr auto kTable = std::to_array<Lowering>(
      {{"GRU", gru}, {"LSTM", lstm}, {"RNN", rnn}, {"com.microsoft.DynamicQuantizeLSTM", lstm}});
  return kTable;
}

}  // namespace tapeless::onnx
