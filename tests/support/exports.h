#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include <tapeless/tapeless.h>

namespace tapeless {

/// If TAPELESS_EXPORTS names a folder, leaves there the export of `outputs`, the feeds and our
/// results, for tests/interop to try in ONNX Runtime.
inline void keepExport(const std::string& name, const SameDiff& sd, const Feeds& feeds,
                       const Names& outputs) {
  const char* folder = std::getenv("TAPELESS_EXPORTS");  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr) return;
  const std::string stem = std::filesystem::path(folder) / name;
  sd.exportOnnx(stem + ".onnx", outputs);
  NamedArrays arrays;
  for (const auto& [input, array] : feeds) arrays[input.name()] = array;
  for (const auto& [output, array] : sd.output(feeds, outputs)) arrays[output.name()] = array;
  saveArrays(stem + ".safetensors", arrays);
}

}  // namespace tapeless
