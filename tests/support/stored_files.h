#pragma once

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "graph/program.h"

/// The files that earlier releases wrote. tests/stored_files/README.md describes them.
namespace tapeless {

inline const std::filesystem::path kStoredFiles = TAPELESS_SOURCE_DIR "/tests/stored_files";

/// Those whose names start with `kind`, sorted.
inline std::vector<std::filesystem::path> storedFiles(std::string_view kind) {
  std::vector<std::filesystem::path> paths;
  for (const auto& file : std::filesystem::directory_iterator(kStoredFiles)) {
    if (file.path().filename().string().starts_with(kind)) paths.push_back(file.path());
  }
  std::ranges::sort(paths);
  return paths;
}

/// "NAME/expected" for "NAME/result".
inline std::string expectedName(const std::string& result) {
  return result.substr(0, result.rfind('/')) + "/expected";
}

/// Adds the names of the ops of `graph` and of its subgraphs.
inline void collectOps(const Graph& graph, std::set<std::string>& names) {
  for (NodeId id = 0; id < graph.nodeCount(); ++id) {
    if (graph.value(graph.node(id).firstOutput).retired) continue;
    const Op& op = *graph.node(id).op;
    names.emplace(op.name());
    for (const Attribute& attribute : op.attributes()) {
      if (const auto* body = std::get_if<Subgraph>(&attribute.value)) {
        collectOps(*(*body)->graph, names);
      }
    }
  }
}

}  // namespace tapeless
