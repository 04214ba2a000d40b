#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>

#include "tapeless/graph/graph.h"
#include "tapeless/serialization/onnx/onnx.h"

namespace tapeless {

/// Throws FileError for a model that is damaged or has something that is not supported.
std::shared_ptr<Graph> readOnnx(const std::filesystem::path& path, const OnnxOptions& options);
/// The model in the rest of a stream, which cannot have external data.
std::shared_ptr<Graph> readOnnx(std::istream& in, const OnnxOptions& options);

}  // namespace tapeless
