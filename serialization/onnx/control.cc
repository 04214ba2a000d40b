// Branches and loops.

#include <array>

#include "serialization/onnx/node.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless::onnx {
namespace {

Vars joined(Vars front, const Vars& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

/// The first `carries` of `results`, and the others.
ScanResult parted(const Vars& results, int64_t carries) {
  if (std::ssize(results) < carries) throw ValueError("its body gives too few results");
  return {{results.begin(), results.begin() + carries}, {results.begin() + carries, results.end()}};
}

Vars branch(N n) {
  const SDVariable condition = asScalar(require(n[0], kBool));
  n.ignore({"then_branch", "else_branch"});
  if (const std::optional<NDArray> known = knownValue(condition)) {
    return n.call(known->item<bool>() ? "then_branch" : "else_branch", {});
  }
  return control::choose(
      condition, [&] { return n.call("then_branch", {}); },
      [&] { return n.call("else_branch", {}); });
}

/// ONNX's loop has a limit, a condition that the body gives, carries, and values to stack.
class LoopReader {
 public:
  explicit LoopReader(N n)
      : n_(n),
        call_(n.sd.graph().currentCall),
        limit_(n.has(0) ? asScalar(n[0]) : n.sd.constant(INT64_MAX)),
        isTested_(n.has(1)),
        starts_(isTested_ ? asScalar(n[1]) : n.sd.constant(true)),
        first_(n.inputs(2)) {}

  Vars read() {
    const uint64_t streams = n_.sd.graph().random->streams;
    const Vars last = asWhileLoop();
    if (n_.outputCount() <= std::ssize(first_)) return parted(last, 2).outputs;
    // Only a scan stacks, and it needs its length.
    if (mayStop_ && n_.sd.graph().random->streams != streams) {
      throw ValueError(
          "a loop that stacks, may stop early and draws random numbers is not supported");
    }
    const SDVariable length =
        mayStop_ ? last[0] : n_.sd.scalarMax(limit_, 0) * n_.sd.castTo(starts_, DataType::INT64);
    const ScanResult result = control::scan(
        n_.sd.graph(), first_, {positionsBelow(length)},
        [&](const Vars& carries, const Vars& item) { return step(item[0], carries).second; });
    return joined(result.carry, result.outputs);
  }

 private:
  /// Whether to go on, and the body's other results.
  std::pair<SDVariable, ScanResult> step(V number, const Vars& carries) {
    const CallScope inLoop(n_.sd.graph(), call_);
    const ScanResult given =
        parted(n_.call("body", joined({number, n_.sd.constant(true)}, carries)), 1);
    const SDVariable goesOn = isTested_ ? asScalar(given.carry[0]) : n_.sd.constant(true);
    mayStop_ = uniformValue(goesOn) != 1;
    return {goesOn, parted(given.outputs, std::ssize(carries))};
  }

  /// The number of iterations, the last condition, and the carries.
  Vars asWhileLoop() {
    return control::whileLoop(
        n_.sd.graph(), joined({n_.sd.constant(int64_t{0}), starts_}, first_),
        [&](const Vars& state) {
          const CallScope inLoop(n_.sd.graph(), call_);
          return n_.math.logicalAnd(state[0] < limit_, state[1]);
        },
        [&](const Vars& state) {
          const CallScope inLoop(n_.sd.graph(), call_);
          const auto [goesOn, result] = step(state[0], parted(state, 2).outputs);
          return joined({state[0] + 1, goesOn}, result.carry);
        });
  }

  N n_;
  std::shared_ptr<const Call> call_;
  SDVariable limit_;
  bool isTested_;
  SDVariable starts_;
  Vars first_;
  bool mayStop_ = true;
};

/// A list with an entry for each of `tensors`, which is all zeros if it is not there.
List settingOfEach(N n, std::string_view name, const Vars& tensors) {
  const List list = n.integers(name, List(tensors.size()));
  if (list.size() != tensors.size()) throw ValueError(name, " needs ", tensors.size(), " entries");
  return list;
}

Vars scan(N n) {
  const int64_t sliced = n.integer("num_scan_inputs");
  if (sliced < 1 || sliced > std::ssize(n.inputs())) {
    throw ValueError("num_scan_inputs cannot be ", sliced);
  }
  const int64_t carries = std::ssize(n.inputs()) - sliced;
  auto [first, inputs] = parted(n.inputs(), carries);
  List axes = settingOfEach(n, "scan_input_axes", inputs);
  List backwards = settingOfEach(n, "scan_input_directions", inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = moveAxis(inputs[i], axes[i], 0);
    if (backwards[i] != 0) inputs[i] = n.sd.reverse(inputs[i], 0);
  }
  auto [last, outputs] =
      control::scan(n.sd.graph(), first, inputs, [&](const Vars& carry, const Vars& item) {
        return parted(n.call("body", joined(carry, item)), carries);
      });
  axes = settingOfEach(n, "scan_output_axes", outputs);
  backwards = settingOfEach(n, "scan_output_directions", outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (backwards[i] != 0) outputs[i] = n.sd.reverse(outputs[i], 0);
    outputs[i] = moveAxis(outputs[i], 0, axes[i]);
  }
  return joined(last, outputs);
}

}  // namespace

Lowerings controlLowerings() {
  constexpr std::string_view kFixedCarries = "carried values keep their shapes";
  constexpr std::string_view kOnlyTensors = "of plain tensors";
  static constexpr auto kTable = std::to_array<Lowering>({
      {"If", branch},
      {"Loop", [](N n) { return LoopReader(n).read(); }, kFixedCarries},
      {"OptionalGetElement", [](N n) { return n[0]; }, kOnlyTensors},
      {"OptionalHasElement", [](N n) { return n.sd.constant(n.has(0)); }, kOnlyTensors},
      {"Scan", scan, kFixedCarries, 9},
  });
  return kTable;
}

}  // namespace tapeless::onnx
