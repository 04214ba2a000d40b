#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tapeless/api/function.h"
#include "tapeless/ops/control/control_flow.h"
#include "tapeless/ops/name_scope.h"
#include "tapeless/ops/sd_base.h"
#include "tapeless/ops/sd_bitwise.h"
#include "tapeless/ops/sd_cnn.h"
#include "tapeless/ops/sd_image.h"
#include "tapeless/ops/sd_linalg.h"
#include "tapeless/ops/sd_loss.h"
#include "tapeless/ops/sd_math.h"
#include "tapeless/ops/sd_nn.h"
#include "tapeless/ops/sd_random.h"
#include "tapeless/ops/sd_rnn.h"
#include "tapeless/ops/sd_signal.h"
#include "tapeless/serialization/arrays/array_files.h"
#include "tapeless/serialization/onnx/onnx.h"
#include "tapeless/training/fit.h"
#include "tapeless/training/optimizers/lbfgs.h"
#include "tapeless/training/process_group.h"
#include "tapeless/training/profile.h"
#include "tapeless/training/run_options.h"
#include "tapeless/training/training_config.h"

namespace [[gnu::visibility("default")]] tapeless {

struct GraphFile;

/// Fixes a graph's first weights and its random numbers.
struct Seed {
  uint64_t value = 0;
};

struct WeightOptions {
  /// Lets the file lack some of the graph's VARIABLEs, and hold arrays that the graph lacks.
  bool partial = false;
};

/// How `quantize` stores a weight.
enum class WeightFormat : uint8_t {
  HALF,
  BFLOAT16,
  INT8,  ///< With a scale for each block.
  INT4,  ///< With a scale and a zero point for each block.
};

struct QuantizeOptions {
  WeightFormat weights = WeightFormat::INT8;
  /// So many terms of a sum share a scale: a multiple of 32. By default 64 for INT8, and 32 for
  /// INT4.
  int64_t blockSize = 0;
  Names keep = {};  ///< Weights to leave as they are.
};

/// A value of a model, and the one that is to stand in for it.
struct Binding {
  VarRef key;
  VarRef value;
};
using Bindings = std::vector<Binding>;

/// A graph, and all that can be done with it. Any number of threads may run it at once;
/// building, editing and training need it alone.
class SameDiff : public SDBase {
 public:
  SameDiff() : SameDiff(Seed{}) {}
  explicit SameDiff(Seed seed);
  /// It cannot be copied by accident: `dup` makes a copy.
  SameDiff(const SameDiff&) = delete;
  SameDiff& operator=(const SameDiff&) = delete;
  SameDiff(SameDiff&&) = default;
  SameDiff& operator=(SameDiff&&) = default;
  ~SameDiff() = default;

  // Builders, beside those of SDBase

  SDMath math() const { return SDMath(graph()); }
  SDNN nn() const { return SDNN(graph()); }
  SDCNN cnn() const { return SDCNN(graph()); }
  SDRNN rnn() const { return SDRNN(graph()); }
  SDLoss loss() const { return SDLoss(graph()); }
  SDLinalg linalg() const { return SDLinalg(graph()); }
  SDSignal signal() const { return SDSignal(graph()); }
  SDImage image() const { return SDImage(graph()); }
  SDBitwise bitwise() const { return SDBitwise(graph()); }
  SDRandom random() const { return SDRandom(graph()); }

  // Control flow. Each body is called once, to build, and may use outer variables.

  /// The result of one branch, by the BOOL scalar `condition`. The other does no work and raises
  /// no error. Both branches give an `SDVariable`, or both give `Vars`.
  template <class IfTrue, class IfFalse>
  auto ifCond(const SDVariable& condition, IfTrue ifTrue, IfFalse ifFalse) const {
    Vars results = buildIfCond(condition, std::move(ifTrue), std::move(ifFalse));
    if constexpr (std::same_as<std::decay_t<std::invoke_result_t<IfTrue>>, Vars>) {
      return results;
    } else {
      return results[0];
    }
  }
  /// Applies `body` to the carries for as long as `condition` of them, a BOOL scalar, is true,
  /// which may be never. Carries keep their dtypes and shapes.
  Vars whileLoop(const Vars& start, const Body<const Vars&>& condition,
                 const Body<const Vars&>& body) const;
  /// Applies `body` to the carries and to each slice of `inputs` along axis 0.
  ScanResult scan(const Vars& start, const Vars& inputs, const ScanBody& body,
                  const ScanOptions& options = {}) const;
  /// Applies `body` to each slice of `inputs` along axis 0, and stacks the results.
  Vars vmap(const Vars& inputs, const Body<const Vars&>& body) const;

  // Composing. A stand-in must have its key's dtype, and a shape that the key may have.

  /// `outputs` again, with the same weights but with stand-ins for the keys, which may be any
  /// values. It works inside a body. The copy draws random numbers of its own.
  Vars substitute(const Names& outputs, const Bindings& bindings) const;
  /// Copies what the `outputs` of `other` need, weights included, and puts "scope/" before the
  /// names. The keys are values of `other`. A placeholder that is no key becomes a new one.
  Vars include(Name scope, const SameDiff& other, const Names& outputs,
               const Bindings& bindings = {}) const;
  /// From now on all that read `old` read `next`, but for `next` itself and what it is made by. So
  /// do the lists of losses and outputs. `old` keeps its name and its value.
  void replace(const VarRef& old, const VarRef& next) const;

  // Names

  /// Until the guard is destroyed, new names start with "name/". Scopes nest.
  [[nodiscard]] NameScope withNameScope(Name name) const { return {graph(), name}; }
  bool hasVariable(Name name) const;
  /// Throws ValueError if there is none.
  SDVariable getVariable(const VarRef& name) const;
  void renameVariable(const VarRef& variable, Name name) const {
    getVariable(variable).rename(name);
  }
  /// Every named value, of all four kinds.
  Vars variables() const;
  /// The VARIABLEs, but for the running statistics of `batchNormLayer`.
  Vars trainableVariables() const;
  /// Those of them that `results` depend on, in the order of their first use.
  Vars trainableVariables(const Names& results) const;
  Vars constants() const { return variablesOfKind(VariableType::CONSTANT); }
  Vars placeHolders() const { return variablesOfKind(VariableType::PLACEHOLDER); }
  /// The results of builders.
  Vars ops() const { return variablesOfKind(VariableType::ARRAY); }
  Vars getVariablesInScope(Name scope) const;
  /// The placeholders' names.
  std::vector<std::string> inputs() const;
  /// The names given to `setOutputs`, or else those of the results that nothing reads.
  std::vector<std::string> outputs() const;
  void setOutputs(const Names& outputs) const;
  /// A table of the named values, and the number of parameters.
  std::string summary() const;
  /// For each builder, or op of an imported model, how many named values it has made.
  std::map<std::string, int64_t> opCounts() const;

  // Editing

  NDArray getArrForVarName(const VarRef& variable) const { return getVariable(variable).getArr(); }
  void setArrayForVariable(const VarRef& variable, const NDArray& array) const;
  SDVariable convertToConstant(const VarRef& variable) const;
  SDVariable convertToVariable(const VarRef& constant) const;
  /// These convert all that are listed, or none.
  void convertToConstants(const Names& variables) const;
  void convertToVariables(const Names& constants) const;
  /// Makes every variable a constant, in this graph or in a `dup` of it, and gives that graph.
  SameDiff freeze(Flag inPlace) const;
  /// Converts floating variables, constants and placeholders to FLOAT or DOUBLE. The results and
  /// constants that must share a dtype with them follow; numbers keep the rounding that they have.
  /// Throws, and changes nothing, if a variable or placeholder would have to follow, or if a
  /// trainer has state in the old dtype.
  void convertDataTypes(const std::vector<std::pair<VarRef, DataType>>& dtypes) const;
  /// A copy without trainers, in which the matrices of products and embeddings are stored narrow.
  /// Such a weight keeps its name and dtype, but is no longer trained: it is computed from the
  /// constants "name/codes" and, for integers, "name/scales" and "name/zeros".
  SameDiff quantize(const QuantizeOptions& options = {}) const;
  /// Sets each of `to` to tau * from + (1 - tau) * to, as for a target network.
  void copyVariables(const Names& from, const Names& to, double tau = 1) const;
  /// An independent copy, trainers included.
  SameDiff dup() const;
  /// Restarts the random numbers, those of the graph's `Function`s too.
  void setSeed(uint64_t seed) const;

  // Running

  /// Runs only what `names` need, in inference mode unless told otherwise.
  Values output(const Feeds& feeds, const Names& names, const RunOptions& options = {}) const;
  Values output(const Feeds& feeds, const Names& names, Mode mode) const;
  NDArray outputSingle(const Feeds& feeds, const VarRef& name) const;
  Function compile(const Names& inputs, const Names& outputs, CompileOptions options = {}) const;
  /// Runs once to warm up, and then times each kernel over `runs` runs.
  Profile profile(const Feeds& feeds, const Names& names, int64_t runs = 10,
                  Mode mode = Mode::Inference) const;
  /// Runs once, and lists the steps that the engine made of the graph for these shapes. It is for
  /// people to read, and may change in any release.
  std::string schedule(const Feeds& feeds, const Names& names, Mode mode = Mode::Inference) const;
  /// Limits this graph's threads; 0 lifts the limit.
  void setThreads(int threads) const;
  /// Applies to the runs, trainers and later `compile`s of this graph, and is not saved. Gives what
  /// is in force: `FLOAT` on a CPU that has no instructions for BFLOAT16.
  Precision setPrecision(Precision precision) const;
  /// False runs node by node, with no passes and no reuse of memory: slow, and a second opinion.
  /// It applies to later `compile`s too.
  void setOptimize(bool optimize) const;

  // Differentiating. Gradients are those of the sum of all elements of all losses.

  void setLossVariables(const Names& losses) const;
  void addLossVariable(const VarRef& loss) const { getVariable(loss).markAsLoss(); }
  std::vector<std::string> getLossVariables() const;
  /// For any floating or complex values; zeros for one that the losses do not depend on. It runs in
  /// training mode unless told otherwise, and changes no weight.
  Values calculateGradients(const Feeds& feeds, const Names& names,
                            const RunOptions& options = {}) const;
  Values calculateGradients(const Feeds& feeds, const Names& names, Mode mode) const;
  GradientsAndOutputs calculateGradientsAndOutputs(const Feeds& feeds, const Names& outputs,
                                                   const Names& names,
                                                   const RunOptions& options = {}) const;
  /// The gradient of the losses as a variable.
  SDVariable grad(const VarRef& variable) const { return getVariable(variable).gradient(); }
  /// The gradients of the sum of `y`, as ordinary variables that can be differentiated again.
  Vars gradients(const VarRef& y, const Names& xs) const;
  /// How `ys` change as `xs` move along `tangents`.
  Vars jvp(const Names& ys, const Names& xs, const Names& tangents) const;
  /// The gradients of the sum of each y times its cotangent, which counts as given even if it
  /// depends on `xs`.
  Vars vjp(const Names& ys, const Names& xs, const Names& cotangents) const;
  /// The derivative of each element of `y` by each of `x`, of shape y + x. It costs a pass for each
  /// element of `y`, or of `x` if those are under half as many.
  SDVariable jacobian(const VarRef& y, const VarRef& x) const;
  /// The second derivatives, of shape y + x + x.
  SDVariable hessian(const VarRef& y, const VarRef& x) const;
  /// `body(inputs)`, whose inner values are computed again for the gradient instead of being kept.
  Vars recompute(const Vars& inputs, const Body<const Vars&>& body) const;
  /// `body(inputs)`, with the gradients of `inputs` given by `rule(inputs, outputs, gradients)`; a
  /// null variable stands for zeros. Outer variables in `body` get their ordinary gradients.
  Vars customGradient(const Vars& inputs, const Body<const Vars&>& body,
                      const GradientRule& rule) const;

  // Training

  /// Configures the trainer that `fit` uses, whose name is "default".
  void setTrainingConfig(const TrainingConfig& config) const;
  /// Makes a trainer, or configures it anew. Its state is kept if the kind of updater is.
  Trainer trainer(Name name, const TrainingConfig& config) const;
  /// A trainer that exists already, such as one that was loaded.
  Trainer trainer(Name name) const;
  /// Finishes `epochs` more passes over `data`. One that was interrupted goes on where it stood.
  History fit(DataSetIterator& data, int64_t epochs, const FitOptions& options = {}) const;
  History fit(DataSetIterator&& data, int64_t epochs, const FitOptions& options = {}) const;
  /// For every `fit`, before the listeners in its options. They are neither saved nor copied.
  void setListeners(const Listeners& listeners) const;
  void addListeners(const Listeners& listeners) const;
  Listeners getListeners() const;
  /// Adds each batch, run in inference mode, to the evaluations, and gives their metrics:
  /// `evaluate(data, {{"y", "logits", accuracy}})`. With no targets, it gives the mean "loss".
  Metrics evaluate(DataSetIterator& data, const EvaluationTargets& targets = {}) const;
  Metrics evaluate(DataSetIterator&& data, const EvaluationTargets& targets = {}) const;
  /// The `outputs` of all batches, run in inference mode and joined along axis 0.
  Values predict(DataSetIterator& data, const Names& outputs) const;
  Values predict(DataSetIterator&& data, const Names& outputs) const;
  /// From now on, trainers, `fit` and `evaluate` share their work among the ranks of `group`, which
  /// must all make the same calls. The variables become those of rank 0. Null ends that.
  void distribute(std::shared_ptr<ProcessGroup> group, const DistributeOptions& options = {}) const;
  /// Minimises the marked losses on one set of feeds, over `variables` or else all. Running
  /// statistics become those of the feeds. If it is stopped, the weights keep the progress so far.
  MinimizeResult minimize(const Feeds& feeds, const Lbfgs& options, const Names& variables = {},
                          const std::optional<StopToken>& stop = {}) const;

  // Files

  /// Writes the graph, its weights and its trainers. A file is replaced atomically.
  void save(const std::filesystem::path& path, bool saveUpdaterState = true) const;
  void save(std::ostream& out, bool saveUpdaterState = true) const;
  /// Throws FileError, with the cause, for anything but a whole and valid file.
  static SameDiff load(const std::filesystem::path& path, bool loadUpdaterState = true);
  static SameDiff load(std::istream& in, bool loadUpdaterState = true);

  // Other formats. Where `outputs` is empty, `outputs()` are taken.

  /// Keeps the model's names, and makes its floating weights VARIABLEs. Throws FileError for a
  /// damaged model, and for one with unsupported ops, all of which it lists.
  static SameDiff importOnnx(const std::filesystem::path& path, const OnnxOptions& options = {});
  static SameDiff importOnnx(std::istream& in, const OnnxOptions& options = {});
  /// Writes what `outputs` compute in inference mode. Throws ValueError, listing them, for ops that
  /// ONNX cannot express.
  void exportOnnx(const std::filesystem::path& path, const Names& outputs = {}) const;
  void exportOnnx(std::ostream& out, const Names& outputs = {}) const;
  /// Writes the VARIABLEs and the floating constants that were given names, as .safetensors or
  /// .npz. If `weights` are listed, it writes only those.
  void saveWeights(const std::filesystem::path& path, const Names& weights = {}) const;
  /// Sets them by name, converting between floating dtypes, and gives the VARIABLEs that the file
  /// lacks. A number that its weight's dtype cannot hold is an error. If it throws, no weight has
  /// changed.
  std::vector<std::string> loadWeights(const std::filesystem::path& path,
                                       const WeightOptions& options = {}) const;
  /// The same for arrays in memory, which are copied.
  std::vector<std::string> setWeights(const NamedArrays& arrays,
                                      const WeightOptions& options = {}) const;
  /// The graph in Graphviz's language, with scopes, branches and loops as clusters.
  std::string toDot(const Names& outputs = {}) const;
  void saveDot(const std::filesystem::path& path, const Names& outputs = {}) const;

 private:
  explicit SameDiff(Graph& shared) : SDBase(shared) {}
  SameDiff(const GraphFile& content, bool withUpdaterState);
  Vars buildIfCond(const SDVariable& condition, const Body<>& ifTrue, const Body<>& ifFalse) const;
  GraphFile toFile(bool withUpdaterState) const;
  Vars variablesOfKind(VariableType kind) const;
};

}  // namespace tapeless
