// The calls of SameDiff that read and write other programs' files.

#include <algorithm>
#include <array>
#include <ostream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "serialization/arrays/catalog.h"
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

NDArray readSuitedTo(const SDVariable& weight, const StoredArray& stored) {
  const NDArray array = stored.read();
  const bool converts = isFloating(array.dataType()) && array.dataType() != weight.dataType();
  NDArray suited = converts ? array.castTo(weight.dataType()) : array;
  requireSuits(weight.graph().value(weight.id()), suited, "the array for ");
  if (suited.byteSize() > array.byteSize()) return suited;
  if (const std::optional<double> number = findOverflow(array, suited)) {
    throw ValueError("the weight ", weight, " cannot hold the number ", *number);
  }
  return suited;
}

using WeightChanges = std::vector<std::pair<SDVariable, NDArray>>;

/// Makes all the changes or none, and frees each array once its weight has a copy.
void applyChanges(WeightChanges changes) {
  // Only a constant can refuse a value, if a shape was inferred from it, so those go first.
  std::ranges::stable_partition(changes,
                                [](const auto& change) { return change.first.isConstant(); });
  WeightChanges replaced;
  try {
    for (auto& [weight, array] : changes) {
      if (weight.isConstant()) replaced.emplace_back(weight, weight.graph().dataOf(weight.id()));
      [[maybe_unused]] const size_t bytes = array.byteSize();
      weight.setArray(std::exchange(array, {}));
#ifdef __GLIBC__
      // The heap would keep those pages, while weights that were only zeros take new ones.
      constexpr size_t kWorthReturning = size_t{1} << 20;
      if (bytes >= kWorthReturning) malloc_trim(0);
#endif
    }
  } catch (const Error&) {
    for (const auto& [weight, array] : replaced) weight.setArray(array);
    throw;
  }
}

std::vector<std::string> takeWeights(const SameDiff& sd, const std::function<Catalog()>& open,
                                     const WeightOptions& options, const std::string& context) {
  WeightChanges changes;
  std::vector<std::string> missing;
  try {
    Catalog stored = open();
    for (const SDVariable& x : sd.variables()) {
      const auto entry = isWeight(x) ? stored.extract(x.name()) : Catalog::node_type();
      if (entry.empty() && x.variableType() == VariableType::VARIABLE) missing.push_back(x.name());
      if (!entry.empty()) changes.emplace_back(x, readSuitedTo(x, entry.mapped()));
    }
    std::vector<std::string> unused;
    for (const auto& [name, array] : stored) unused.push_back(name);
    if (!options.partial && !missing.empty()) requireAllMatch(sd, missing, unused);
    if (changes.empty() && !stored.empty()) {
      throw ValueError("none of its names is that of a weight: ", listOfNames(unused));
    }
    if (!options.partial) requireAllMatch(sd, missing, unused);
  } catch (Error& error) {
    error.addContext(context);
    throw;
  }
  applyChanges(std::move(changes));
  return missing;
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
    writeOnnx(graph(), outputsOrMarked(*this, outputs), sink);
  });
}

void SameDiff::exportOnnx(std::ostream& out, const Names& outputs) const {
  writeOnnx(graph(), outputsOrMarked(*this, outputs), [&](std::string_view bytes) {
    out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  });
  if (!out.flush()) throw FileError("cannot write the model: the stream failed");
}

void SameDiff::saveWeights(const std::filesystem::path& path, const Names& weights) const {
  const ValueIds listed = weights.resolveOptional(graph(), "saveWeights: `weights`");
  NamedArrays arrays;
  for (const SDVariable& x : listed.empty() ? variables() : variablesOf(graph(), listed)) {
    if (isWeight(x)) {
      arrays[x.name()] = graph().dataOf(x.id());
    } else if (!listed.empty()) {
      throw ValueError("saveWeights: ", x, " is neither a variable nor a named floating constant");
    }
  }
  saveArrays(path, arrays);
}

std::vector<std::string> SameDiff::loadWeights(const std::filesystem::path& path,
                                               const WeightOptions& options) const {
  return takeWeights(
      *this, [&] { return openArrays(path); }, options,
      message("cannot load the weights in '", path.string(), "'"));
}

std::vector<std::string> SameDiff::setWeights(const NamedArrays& arrays,
                                              const WeightOptions& options) const {
  const auto open = [&] {
    Catalog catalog;
    for (const auto& entry : arrays) {
      catalog[entry.first].read = [&entry] { return entry.second.contiguous(); };
    }
    return catalog;
  };
  return takeWeights(*this, open, options, "setWeights");
}

std::string SameDiff::toDot(const Names& outputs) const {
  return tapeless::toDot(graph(), outputsOrMarked(*this, outputs));
}

void SameDiff::saveDot(const std::filesystem::path& path, const Names& outputs) const {
  writeFileAtomically(path, [&](const ByteSink& sink) { sink(toDot(outputs)); });
}

}  // namespace tapeless
