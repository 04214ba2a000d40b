#pragma once

#include <filesystem>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tapeless/graph/graph.h"

/// The .tlg file.
namespace tapeless {

/// What a listener remembers of a call of `fit`, and a checkpoint holds for it.
struct ListenerState {
  std::map<std::string, NDArray> arrays;
  std::map<ValueId, NDArray> bestWeights;
};

/// What is stored of one trainer.
struct TrainingState {
  std::string name;
  Attributes attributes;
  std::map<std::string, ValueIds> lists;
  /// By variable and name.
  std::map<std::pair<ValueId, std::string>, NDArray> slots;
  std::map<std::string, ListenerState> listeners = {};
};

struct GraphFile {
  std::shared_ptr<Graph> graph;
  std::vector<TrainingState> trainers;
  // For writing only:
  bool withMasters = true;                  ///< See `Weights::masterOf`.
  std::map<ValueId, NDArray> weights = {};  ///< In place of the data of these variables.
};

/// Replaces the file atomically. Throws FileError if that fails.
void writeGraphFile(const GraphFile& content, const std::filesystem::path& path);
void writeGraphFile(const GraphFile& content, std::ostream& out);

/// Throws FileError for a file that is cut, damaged or newer, or that building would have refused.
GraphFile readGraphFile(const std::filesystem::path& path);
/// Reads up to the end of the graph, and leaves what follows in the stream.
GraphFile readGraphFile(std::istream& in);

}  // namespace tapeless
