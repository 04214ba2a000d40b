#include <memory>

#include "model.h"

namespace bench {

Workload importedModel(const std::string& stem) {
  struct Inference {
    Function function;
    std::vector<NDArray> inputs;
    std::vector<NDArray> outputs = {};
  };
  const auto build = [stem] {
    const SameDiff sd = SameDiff::importOnnx(stem + ".onnx");
    const NamedArrays arrays = loadArrays(stem + ".npz");
    std::vector<NDArray> inputs;
    for (const std::string& name : sd.inputs()) inputs.push_back(arrays.at(name));
    const auto state = std::make_shared<Inference>(sd.compile(sd.inputs(), sd.outputs()), inputs);
    return Steps{[state] { state->outputs = state->function.run(state->inputs); },
                 [state] { return std::vector{digest(state->outputs.at(0))}; }};
  };
  return {stem, build};
}

}  // namespace bench
