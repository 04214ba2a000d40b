// Both of our loops, as ONNX's one.

#include <algorithm>
#include <array>

#include "graph/control/loop.h"
#include "serialization/onnx/export/site.h"
#include "tapeless/graph/op_adapter.h"

namespace tapeless::onnx::writing {
namespace {

/// The body takes the iteration, the condition, a count of the iterations and the carries.
constexpr int64_t kFirstCarry = 3;

Wires looped(S s) {
  const Loop& loop = *opAs<Loop>(*s.node.op);
  Emitter& e = s.emitter;
  const Program body = loop.wholeBody();
  const Wires start(s.inputs.begin() + 1, s.inputs.end());
  const auto goesOn = [&](const Wires& state) {
    return writeProgram(*loop.condition, state, e, s.refusals)[0];
  };
  const auto step = [&](const Wires& given) {
    Wires state = start;
    std::copy(given.begin() + kFirstCarry, given.end(), state.begin());
    const Wire position = loop.reverse ? s[0] - 1 - given[0] : given[0];
    for (int64_t i = loop.carries; i < loop.carries + loop.slices; ++i) {
      state[i] = op("Gather", {start[i], position});
    }
    Wires results = writeProgram(body, state, e, s.refusals);
    std::copy_n(results.begin(), loop.carries, state.begin());
    results.insert(results.begin(), {loop.isWhile ? goesOn(state) : given[1], given[2] + 1});
    return results;
  };

  const TensorType count{DataType::INT64, {}};
  const TensorType truth{DataType::BOOL, {}};
  std::vector<TensorType> taken = {count, truth, count};
  std::vector<TensorType> given = {truth, count};
  Wires inputs = {s[0], loop.isWhile ? goesOn(start) : e.constant(NDArray::scalarOf(true)),
                  e.integer(0)};
  Wires outputs = {e.fresh("Loop", DataType::INT64)};
  for (int i = 0; i < std::ssize(body.outputs); ++i) {
    given.push_back(i < loop.carries ? s.result(i) : body.graph->type(body.outputs[i]));
    outputs.push_back(e.fresh("Loop", given.back().dtype));
    if (i >= loop.carries) continue;
    taken.push_back(s.result(i));
    inputs.push_back(start[i]);
  }
  GraphProto written = e.subgraph(taken, given, step);
  e.addNode("Loop", inputs, outputs, {{"body", &written}});
  for (size_t i = 1 + loop.carries; loop.reverse && i < outputs.size(); ++i) {
    outputs[i] = reverse(outputs[i], {0});
  }
  std::ranges::rotate(outputs, outputs.begin() + 1);
  return outputs;
}

}  // namespace

Translations loopTranslations() {
  static constexpr auto kTable = std::to_array<Translation>({{"scan", looped}, {"while", looped}});
  return kTable;
}

}  // namespace tapeless::onnx::writing
