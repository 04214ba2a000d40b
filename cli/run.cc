// The commands that run a model, or write it anew.

#include <iostream>

#include "commands.h"

namespace tapeless::cli {

void run(const Request& request) {
  if (!request.output.empty()) requireOutputPath(request, {".npz", ".safetensors"});
  const auto [sd, feeds] = loadWithInputs(request);
  const Names outputs = outputsOf(sd, request);
  if (request.givesGradients) sd.setLossVariables(outputs);
  const Values values = request.givesGradients
                            ? sd.calculateGradients(feeds, sd.trainableVariables(), Mode::Inference)
                            : sd.output(feeds, outputs);
  NamedArrays results;
  for (const auto& [variable, array] : values) {
    results[variable.name()] = array;
    if (request.output.empty()) std::cout << printable(message(variable.name(), "  ", array, '\n'));
  }
  if (!request.output.empty()) saveArrays(request.output, results);
}

void profile(const Request& request) {
  if (!request.output.empty()) requireOutputPath(request, {".json"});
  const auto [sd, feeds] = loadWithInputs(request);
  const Profile times = sd.profile(feeds, outputsOf(sd, request), request.runs);
  std::cout << printable(times.table());
  if (!request.output.empty()) times.writeChromeTrace(request.output);
}

void convert(const Request& request) {
  requireOutputPath(request, {".tlg", ".onnx", ".safetensors", ".npz"});
  SameDiff sd = loadModel(request);
  if (!request.fetch.empty()) sd.setOutputs(request.fetch);
  if (request.weights) {
    if (request.output.extension() != ".tlg" && request.output.extension() != ".onnx") {
      throw FileError("narrow weights can be written only to a .tlg or .onnx file");
    }
    sd = sd.quantize({*request.weights, request.blockSize, request.keep});
  }
  if (request.output.extension() == ".tlg") {
    sd.save(request.output);
  } else if (request.output.extension() == ".onnx") {
    sd.exportOnnx(request.output);
  } else {
    sd.saveWeights(request.output);
  }
}

}  // namespace tapeless::cli
