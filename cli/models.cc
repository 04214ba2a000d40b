// What the commands share.

#include <algorithm>
#include <system_error>

#include "commands.h"

namespace tapeless::cli {

SameDiff loadModel(const Request& request, const NamedArrays& inputs) {
  SameDiff sd = request.model.extension() == ".onnx"
                    ? SameDiff::importOnnx(request.model, {.knownInputs = inputs})
                    : SameDiff::load(request.model);
  sd.setThreads(request.threads);
  return sd;
}

LoadedModel loadWithInputs(const Request& request) {
  const NamedArrays arrays = request.inputs.empty() ? NamedArrays() : loadArrays(request.inputs);
  LoadedModel loaded{loadModel(request, arrays), {}};
  for (const auto& [name, array] : arrays) {
    // An input that an import needed is a constant by now.
    if (loaded.sd.hasVariable(name) && loaded.sd.getVariable(name).isConstant() &&
        loaded.sd.getArrForVarName(name) == array) {
      continue;
    }
    loaded.feeds.set(name, array);
  }
  return loaded;
}

std::vector<std::string> outputsOf(const SameDiff& sd, const Request& request) {
  return request.fetch.empty() ? sd.outputs() : request.fetch;
}

void requireOutputPath(const Request& request, const std::vector<std::string>& endings) {
  const std::filesystem::path& path = request.output;
  const std::string refusal = message("cannot write '", path.string(), "': ");
  if (!std::filesystem::is_directory(std::filesystem::absolute(path).parent_path())) {
    throw FileError(refusal, "its folder does not exist");
  }
  if (std::error_code missing; std::filesystem::equivalent(path, request.inputs, missing)) {
    throw FileError(refusal, "it holds the inputs");
  }
  if (std::ranges::count(endings, path.extension().string()) > 0) {
    requireWritable(path);
    return;
  }
  std::string list;
  for (const std::string& ending : endings) list += message(list.empty() ? "" : " or ", ending);
  throw FileError(refusal, "the name must end in ", list);
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, '?');
  return text;
}

}  // namespace tapeless::cli
