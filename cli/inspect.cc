// The commands that describe.

#include <algorithm>
#include <iostream>
#include <map>
#include <set>

#include "commands.h"

namespace tapeless::cli {
namespace {

void printVariables(std::string_view heading, const SameDiff& sd,
                    const std::vector<std::string>& names) {
  if (!names.empty()) std::cout << heading << ":\n";
  for (const std::string& name : names) {
    const SDVariable x = sd.getVariable(name);
    std::cout << "  " << printable(name) << "  " << x.dataType() << x.getShape() << '\n';
  }
}

void printArrays(const std::filesystem::path& path) {
  const std::map<std::string, ArrayInfo> arrays = listArrays(path);
  int64_t numbers = 0;
  size_t bytes = 0;
  std::cout << "arrays:\n";
  for (const auto& [name, array] : arrays) {
    std::cout << "  " << printable(name) << (name.empty() ? "" : "  ") << array.dtype << array.shape
              << '\n';
    numbers += array.shape.size();
    bytes += array.shape.size() * sizeOf(array.dtype);
  }
  std::cout << "numbers: " << numbers << " in " << arrays.size() << " arrays, " << bytes
            << " bytes\n";
}

}  // namespace

void info(const Request& request) {
  const std::set<std::string> arrayEndings = {".json", ".npy", ".npz", ".safetensors"};
  if (arrayEndings.contains(request.model.extension().string())) {
    printArrays(request.model);
    return;
  }
  const SameDiff sd = loadModel(request);
  printVariables("inputs", sd, sd.inputs());
  printVariables("outputs", sd, sd.outputs());
  printVariables("losses", sd, sd.getLossVariables());
  std::cout << "ops:\n";
  for (const auto& [builder, count] : sd.opCounts()) {
    std::cout << "  " << printable(builder) << "  " << count << '\n';
  }
  const Vars weights = sd.trainableVariables();
  int64_t parameters = 0;
  for (const SDVariable& weight : weights) parameters += weight.getShape().size();
  std::cout << "parameters: " << parameters << " in " << weights.size() << " variables\n";
}

void draw(const Request& request) {
  const SameDiff sd = loadModel(request);
  if (request.output.empty()) {
    std::cout << sd.toDot(request.fetch);
  } else {
    requireOutputPath(request, {".dot", ".gv"});
    sd.saveDot(request.output, request.fetch);
  }
}

void listOps(const Request& /*request*/) {
  std::map<std::string, std::string> byLimits;
  int64_t firstOpset = INT64_MAX;
  for (const OnnxOp& op : importableOnnxOps()) firstOpset = std::min(firstOpset, op.firstOpset);
  for (const OnnxOp& op : importableOnnxOps()) {
    std::string limits(op.limits);
    if (op.firstOpset > firstOpset) limits = message("from opset ", op.firstOpset, " on; ", limits);
    std::string& names = byLimits[limits];
    names += message(names.empty() ? "" : ", ", op.name);
  }
  std::cout << "| ops | limits |\n|---|---|\n";
  for (const auto& [limits, names] : byLimits) {
    std::cout << "| " << names << " | " << limits << " |\n";
  }
}

}  // namespace tapeless::cli
