#include "tests/ops/harness/case_graph.h"

namespace tapeless::testing {
namespace {

NDArray transposedCopy(const NDArray& array) {
  const SameDiff sd;
  return sd.transpose(sd.constant(array)).eval();
}

SDVariable asReal(const SDVariable& z) {
  return isComplex(z.dataType()) ? z.sd().stack(0, {z.math().real(z), z.math().imag(z)}) : z;
}

NDArray unequalWeights(const NDArray& like) {
  const NDArray weights = NDArray::zeros({like.size()}, like.dataType());
  for (int64_t i = 0; i < like.size(); ++i) {
    weights.setScalar(0.5 + static_cast<double>(i * 3 % 7) / 4, {i});
  }
  return weights.withShape(like.shape());
}

}  // namespace

std::string inputName(size_t i) { return i < 3 ? std::string(1, "xyz"[i]) : message("input", i); }

CaseGraph::CaseGraph(const Entry& entry, const Case& source, Leaves leaves)
    : case_(source), leaves_(leaves) {
  for (const Case::Input& input : source.inputs) {
    if (leaves == Leaves::Parts && isComplex(input.array.dataType())) {
      const std::string name = inputName(inputs.size());
      const Vars parts = {addInput(name + "Re", {input.array.real()}),
                          addInput(name + "Im", {input.array.imag()})};
      inputs.push_back(sd.math().complex(name, parts[0], parts[1]));
      floatingInputs.insert(floatingInputs.end(), parts.begin(), parts.end());
      continue;
    }
    inputs.push_back(addInput(inputName(inputs.size()), input));
    if (isFloating(input.array.dataType())) floatingInputs.push_back(inputs.back());
  }
  const auto inputOrNull = [&](size_t i) { return i < inputs.size() ? inputs[i] : SDVariable(); };
  outputs =
      entry.build(sd, inputOrNull(0), inputOrNull(1), inputOrNull(2), {source, inputs}).variables;
}

SDVariable CaseGraph::addInput(const std::string& name, const Case::Input& input) {
  const NDArray& array = input.array;
  if (leaves_ == Leaves::Constants || input.mustBeConstant) return sd.constant(name, array);
  if (leaves_ == Leaves::Transposed && array.rank() > 1) {
    const NDArray stored = transposedCopy(array);
    feeds.set(name + "Stored", stored);
    return sd.transpose(name, sd.placeHolder(name + "Stored", stored.dataType(), stored.shape()));
  }
  Shape shape = array.shape();
  if (!input.mustBeShaped) {
    if (leaves_ == Leaves::UnknownSizes) shape = std::vector(array.rank(), Shape::kUnknown);
    if (leaves_ == Leaves::UnknownRank) shape = Shape::unknown();
  }
  feeds.set(name, array.dup());
  return sd.placeHolder(name, array.dataType(), shape);
}

void CaseGraph::addGradients() {
  if (floatingInputs.empty()) return;
  SDVariable loss;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!kFloatingOrComplex.contains(outputs[i].dataType())) continue;
    const SDVariable output = realOutputs.emplace_back(asReal(outputs[i]));
    const Shape& shape = case_.outputs.at(i).shape();
    const NDArray ones = NDArray::ones(isComplex(outputs[i].dataType()) ? shape.prepend(2) : shape,
                                       output.dataType());
    const NDArray values = case_.gradients.empty() ? unequalWeights(ones) : ones;
    weights.push_back(addInput(message("weights", i), {values}));
    const SDVariable term =
        sd.castTo(sd.sum(sd.math().mul(output, weights.back())), DataType::DOUBLE);
    loss = loss.isNull() ? term : sd.math().add(loss, term);
  }
  if (!loss.isNull()) gradients = sd.gradients(loss, floatingInputs);
}

}  // namespace tapeless::testing
