// The calls of SameDiff that save, load and copy it.

#include <sstream>

#include "graph/weights.h"
#include "serialization/graph_file.h"
#include "tapeless/api/same_diff.h"
#include "training/session.h"

namespace tapeless {

SameDiff::SameDiff(const GraphFile& content, bool withUpdaterState) : SDBase(*content.graph) {
  graph().host = std::make_shared<Session>();
  if (!withUpdaterState) graph().weights().dropMasters();
  for (const TrainingState& stored : content.trainers) {
    try {
      Session::of(graph()).addTrainer(TrainerState::restore(graph(), stored, withUpdaterState));
    } catch (const Error& error) {
      throw FileError("cannot load the trainer '", stored.name, "': ", error.what());
    }
  }
}

GraphFile SameDiff::toFile(bool withUpdaterState) const {
  return Session::of(graph()).toFile(graph(), withUpdaterState);
}

void SameDiff::save(const std::filesystem::path& path, bool saveUpdaterState) const {
  writeGraphFile(toFile(saveUpdaterState), path);
}

void SameDiff::save(std::ostream& out, bool saveUpdaterState) const {
  writeGraphFile(toFile(saveUpdaterState), out);
}

SameDiff SameDiff::load(const std::filesystem::path& path, bool loadUpdaterState) {
  return {readGraphFile(path), loadUpdaterState};
}

SameDiff SameDiff::load(std::istream& in, bool loadUpdaterState) {
  return {readGraphFile(in), loadUpdaterState};
}

SameDiff SameDiff::dup() const {
  std::stringstream bytes;
  save(bytes);
  SameDiff copy = load(bytes);
  *Session::of(copy.graph()).execution = *Session::of(graph()).execution;
  return copy;
}

}  // namespace tapeless
