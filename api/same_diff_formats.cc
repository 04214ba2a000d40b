// The calls of SameDiff that read and write other programs' files.

#include <algorithm>
#include <ostream>

#include "serialization/dot.h"
#include "serialization/graph_file.h"
#include "serialization/onnx/export/export.h"
#include "serialization/onnx/model.h"
#include "tapeless/api/same_diff.h"
#include "tapeless/ops/primitive.h"
#include "tapeless/serialization/atomic_file.h"
#include "training/extremes.h"

namespace tapeless {
namespace {

/// A constant counts if it was named, as a frozen weight or a running statistic is.
bool isWeight(const SDVariable& x) {
  if (x.variableType() == VariableType::VARIABLE) return true;
  const std::string name = x.name().substr(x.name().rfind('/') + 1);
  const auto isGeneratedBy = [&](const char* builder) { return name.starts_with(builder); };
  return x.isConstant() && isFloating(x.dataType()) &&
         std::ranges::none_of(std::array{"constant:", "zero:", "one:"}, isGeneratedBy);
}

std::string listOfNames(const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 5;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMostNamed); ++i) {
    list += message(i == 0 ? "'" : ", '", names[i], "'");
  }
  if (names.size() > kMostNamed) list += message(" and ", names.size() - kMostNamed, " more");
  return list;
}

/// It advises a partial load only if that would set the greater part, with a matrix in it.
void requireAllMatch(const SameDiff& sd, const std::vector<std::string>& missing,
                     const std::vector<std::string>& unused) {
  constexpr std::string_view kAdvice = ". To load only what matches, give {.partial = true}";
  if (missing.empty() && unused.empty()) return;
  if (missing.empty()) {
    throw ValueError("the graph has no weight named ", listOfNames(unused), kAdvice);
  }
  struct Tally {
    int64_t numbers = 0;
    int64_t matrices = 0;

    void add(const SDVariable& x) {
      numbers += x.getShape().size();
      if (x.getShape().rank() > 1) ++matrices;
    }
  };
  Tally all;
  Tally unset;
  for (const SDVariable& x : sd.variables()) {
    if (x.variableType() == VariableType::VARIABLE) all.add(x);
  }
  for (const std::string& name : missing) unset.add(sd.getVariable(name));
  const bool isSmallPart =
      2 * unset.numbers <= all.numbers && (all.matrices == 0 || unset.matrices < all.matrices);
  throw ValueError(
      "it has no array for ", listOfNames(missing), ", so ", unset.numbers, " of the graph's ",
      all.numbers, " parameters would stay unset",
      unused.empty() ? "" : ". The graph has no weight named " + listOfNames(unused),
      isSmallPart ? kAdvice : ". Is it the file of another model, or do its arrays need renaming?");
}

ValueIds outputsOrMarked(const SameDiff& sd, const Names& outputs) {
  return (outputs.empty() ? Names(sd.outputs()) : outputs).resolve(sd.graph());
}

}  // namespace

SameDiff SameDiff::importOnnx(const std::filesystem::path& path, const OnnxOptions& options) {
  try {
    return {GraphFile{readOnnx(path, options)}, false};
  } catch (Error& error) {
    error.addContext(message("cannot import '", path.string(), "'"));
    throw;
  }
}

SameDiff SameDiff::importOnnx(std::istream& in, const OnnxOptions& options) {
  return {GraphFile{readOnnx(in, options)}, false};
}

void SameDiff::exportOnnx(const std::filesystem::path& path, const Names& outputs) const {
  writeFileAtomically(path, [&](const ByteSink& sink) {
    sink(writeOnnx(graph(), outputsOrMarked(*this, outputs)));
  });
}

void SameDiff::exportOnnx(std::ostream& out, const Names& outputs) const {
  if (!(out << writeOnnx(graph(), outputsOrMarked(*this, outputs)) << std::flush)) {
    throw FileError("cannot write the model: the stream failed");
  }
}

void SameDiff::saveWeights(const std::filesystem::path& path) const {
  NamedArrays weights;
  for (const SDVariable& x : variables()) {
    if (isWeight(x)) weights[x.name()] = graph().dataOf(x.id());
  }
  saveArrays(path, weights);
}

std::vector<std::string> SameDiff::loadWeights(const std::filesystem::path& path,
                                               const WeightOptions& options) const {
  NamedArrays stored = loadArrays(path);
  std::vector<std::pair<SDVariable, NDArray>> changes;
  std::vector<std::string> missing;
  try {
    for (const SDVariable& x : variables()) {
      const auto entry = isWeight(x) ? stored.extract(x.name()) : NamedArrays::node_type();
      if (entry.empty() && x.variableType() == VariableType::VARIABLE) missing.push_back(x.name());
      if (entry.empty()) continue;
      const NDArray& array = entry.mapped();
      const bool converts = isFloating(array.dataType()) && array.dataType() != x.dataType();
      changes.emplace_back(x, converts ? array.castTo(x.dataType()) : array);
      requireSuits(graph().value(x.id()), changes.back().second, "the array for ");
      if (const std::optional<double> number = findOverflow(array, changes.back().second)) {
        throw ValueError("the weight ", x, " cannot hold the number ", *number);
      }
    }
    std::vector<std::string> unused;
    for (const auto& [name, array] : stored) unused.push_back(name);
    if (!options.partial && !missing.empty()) requireAllMatch(*this, missing, unused);
    if (changes.empty() && !stored.empty()) {
      throw ValueError("none of its names is that of a weight: ", listOfNames(unused));
    }
    if (!options.partial) requireAllMatch(*this, missing, unused);
  } catch (Error& error) {
    error.addContext(message("cannot load the weights in '", path.string(), "'"));
    throw;
  }
  // Only a constant can refuse a value, if a shape was inferred from it, so those go first.
  std::ranges::stable_partition(changes,
                                [](const auto& change) { return change.first.isConstant(); });
  std::vector<std::pair<SDVariable, NDArray>> replaced;
  try {
    for (const auto& [weight, array] : changes) {
      if (weight.isConstant()) replaced.emplace_back(weight, graph().value(weight.id()).array);
      weight.setArray(array);
    }
  } catch (const Error&) {
    for (const auto& [weight, array] : replaced) weight.setArray(array);
    throw;
  }
  return missing;
}

std::string SameDiff::toDot(const Names& outputs) const {
  return tapeless::toDot(graph(), outputsOrMarked(*this, outputs));
}

void SameDiff::saveDot(const std::filesystem::path& path, const Names& outputs) const {
  writeFileAtomically(path, [&](const ByteSink& sink) { sink(toDot(outputs)); });
}

}  // namespace tapeless
