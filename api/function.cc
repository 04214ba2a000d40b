#include "tapeless/api/function.h"

#include <algorithm>

#include "api/compiled_graph.h"
#include "graph/weights.h"
#include "training/session.h"

namespace tapeless {

class [[gnu::visibility("hidden")]] Function::Impl {
 public:
  Impl(Graph& graph, CompileRequest request)
      : graph_(graph.weak_from_this()),
        changes_(graph.weights().changes()),
        random_(graph.random),
        compiled_(std::make_shared<const CompiledGraph>(graph, std::move(request))) {
    takeWeights(graph, compiled_);
    for (size_t i = 0; i < compiled_->states.size(); ++i) {
      const auto& [dtype, shape] = compiled_->states[i].declared.type;
      hasState_.push_back(!shape.hasUnknownDimension());
      if (hasState_[i]) stateAt(i) = NDArray::zeros(shape, dtype);
    }
  }

  Impl(const Impl& other)
      : graph_(other.graph_),
        changes_(other.changes_),
        changesSeen_(other.changesSeen_),
        random_(other.random_),
        hasState_(other.hasState_) {
    start(other.compiled_, other.weights_);
    if (compiled_->query.keyInput) own_ = OwnStream{random_->runs++, random_->restarts};
    for (size_t i = 0; i < hasState_.size(); ++i) stateAt(i) = other.stateAt(i).dup();
  }

  void refresh() {
    const std::shared_ptr<Graph> graph = graph_.lock();
    if (!graph && *changes_ == changesSeen_) return;
    if (!graph) {
      throw ValueError("refresh: the graph has been destroyed, and its new weights with it");
    }
    std::shared_ptr<const CompiledGraph> compiled = compiled_;
    if (compiled->revision != graph->revision()) {
      compiled = std::make_shared<const CompiledGraph>(*graph, compiled->request);
    }
    for (size_t i = 0; i < hasState_.size(); ++i) {
      if (hasState_[i]) {
        requireSuits(compiled->states[i].declared, stateAt(i), "refresh: the state ");
      }
    }
    takeWeights(*graph, compiled);
  }

  std::vector<NDArray> runToNewArrays(ArrayList inputs) {
    const Borrowing borrowing(*this, inputs, {});
    std::vector<NDArray> outputs(compiled_->outputs.size());
    execute(nullptr);
    std::move(results_.begin(), results_.begin() + std::ssize(outputs), outputs.begin());
    advanceState();
    return outputs;
  }

  void run(ArrayList inputs, ArrayList outputs, const StopToken* stop) {
    requireCount("outputs", outputs.size(), compiled_->outputs.size());
    const Borrowing borrowing(*this, inputs, outputs);
    requireSeparate(inputs, outputs);
    execute(stop);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!results_[i].overlaps(outputs[i])) outputs[i].copyFrom(results_[i]);
    }
    advanceState();
  }

  NDArray state(const VarRef& past) const {
    const size_t i = findState(past);
    requireState(i);
    return stateAt(i).dup();
  }

  void setState(const VarRef& past, const NDArray& value) {
    const size_t i = findState(past);
    requireSuits(compiled_->states[i].declared, value, "setState: the array for ");
    // In place, so that a stream can be restarted in real time.
    if (hasState_[i] && !compiled_->states[i].output) {
      stateAt(i).copyFrom(value);
    } else {
      stateAt(i) = value.dup();
    }
    hasState_[i] = true;
  }

  std::shared_ptr<Profile> profile;

 private:
  /// Holds the caller's arrays for the length of one run.
  class Borrowing {
   public:
    Borrowing(Impl& function, ArrayList inputs, std::span<const NDArray> outputs)
        : function_(function) {
      function.requireInputs(inputs);
      std::ranges::copy(inputs, function.arguments_.begin());
      std::ranges::copy(outputs, function.results_.begin());
      function.givenOutputs_ = outputs;
    }
    ~Borrowing() {
      std::fill_n(function_.arguments_.begin(), function_.compiled_->inputs.size(), NDArray());
      std::fill_n(function_.results_.begin(), function_.compiled_->outputs.size(), NDArray());
    }
    Borrowing(const Borrowing&) = delete;
    Borrowing& operator=(const Borrowing&) = delete;

   private:
    Impl& function_;
  };

  /// A clone serves another thread, and its numbers must not depend on which thread comes first.
  struct OwnStream {
    uint64_t number;
    uint64_t restarts;  ///< The graph's, when `runs` began to count.
    uint64_t runs = 0;
  };

  /// The memory of one of the caller's arrays.
  struct Span {
    std::pair<uintptr_t, uintptr_t> addresses;
    std::optional<size_t> output;
  };

  NDArray& stateAt(size_t i) { return arguments_[compiled_->inputs.size() + i]; }
  const NDArray& stateAt(size_t i) const { return arguments_[compiled_->inputs.size() + i]; }

  void takeWeights(const Graph& graph, const std::shared_ptr<const CompiledGraph>& compiled) {
    SharedWeights weights = compiled->lendWeights(graph);
    if (!runner_ || compiled != compiled_ || weights != weights_) {
      start(compiled, std::move(weights));
    }
    changesSeen_ = *changes_;
  }

  /// Keeps the state. If it throws, it has changed nothing.
  void start(std::shared_ptr<const CompiledGraph> compiled, SharedWeights weights) {
    const ExecutionOptions& execution = compiled->request.execution;
    auto runner = std::make_unique<Runner>(compiled->program, weights, compiled->cache, execution);
    runner->checkOutput = [this](size_t i, const TensorType& type) { requireOutputType(i, type); };
    const std::vector<Shape>& shapes = compiled->plannedShapes;
    const auto open = std::ranges::find_if(shapes, &Shape::hasUnknownDimension);
    if (open == shapes.end() && execution.optimize) {
      const Runner::Start first = runner->prepare(shapes);
      if (execution.realtime) compiled->requireRealtime(first);
    } else if (execution.realtime) {
      const size_t i = open - shapes.begin();
      const size_t inputs = compiled->inputs.size();
      throw ValueError("realtime needs every size of ",
                       i < inputs
                           ? compiled->inputs[i].describe() + ". Give it in .shapes"
                           : "the state " + compiled->states[i - inputs].declared.describe());
    }

    std::vector<NDArray> arguments(shapes.size());
    const size_t kept =
        std::min(arguments_.size(), compiled->inputs.size() + compiled->states.size());
    std::copy_n(arguments_.begin(), kept, arguments.begin());
    if (compiled->query.keyInput) compiled->query.setKey(RandomStream(0), arguments);
    spans_.reserve(compiled->inputs.size() + compiled->outputs.size());
    results_ = std::vector<NDArray>(compiled->query.program->outputs.size());
    arguments_ = std::move(arguments);
    runner_ = std::move(runner);
    weights_ = std::move(weights);
    compiled_ = std::move(compiled);
  }

  RandomStream nextRandom() {
    if (!own_) return random_->forNextRun();
    if (const uint64_t restarts = random_->restarts; restarts != own_->restarts) {
      own_ = OwnStream{own_->number, restarts};
    }
    return random_->forClone(own_->number).branch(own_->runs++);
  }

  void execute(const StopToken* stop) {
    if (compiled_->query.keyInput) compiled_->query.setKey(nextRandom(), arguments_);
    runner_->timer = profile.get();
    if (profile) profile->countRun();
    runner_->run(arguments_, results_, stop);
  }

  /// The old value's memory is left to the next call's result.
  void advanceState() {
    for (size_t i = 0; i < hasState_.size(); ++i) {
      if (const std::optional<size_t> output = compiled_->states[i].output) {
        std::swap(stateAt(i), results_[*output]);
      }
    }
  }

  size_t findState(const VarRef& past) const {
    const std::shared_ptr<Graph> graph = graph_.lock();
    const ValueId id = graph ? past.resolve(*graph) : kNoValue;
    for (size_t i = 0; i < hasState_.size(); ++i) {
      const SharedName& name = compiled_->states[i].declared.name;
      if (graph ? id == compiled_->request.state[i].past : name && *name == past.name()) return i;
    }
    throw ValueError("the function has no state '", past.name(), "'");
  }

  void requireState(size_t i) const {
    if (hasState_[i]) return;
    throw ValueError("the state ", compiled_->states[i].declared.describe(),
                     " has no value yet, as not all its sizes are known. Call setState");
  }

  void requireDense(const NDArray& array, const Value& value) const {
    if (!compiled_->request.execution.realtime || array.isContiguous()) return;
    throw ValueError("in real time the array for ", value.describe(), " must be contiguous");
  }

  void requireInputs(ArrayList inputs) const {
    requireCount("inputs", inputs.size(), compiled_->inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      requireSuits(compiled_->inputs[i], inputs[i], "the input ");
      requireDense(inputs[i], compiled_->inputs[i]);
    }
    for (size_t i = 0; i < hasState_.size(); ++i) requireState(i);
  }

  void requireSeparate(ArrayList inputs, ArrayList outputs) {
    spans_.clear();
    for (const NDArray& input : inputs) {
      if (input.size() > 0) spans_.push_back({input.addresses()});
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value& value = compiled_->outputs[i];
      if (outputs[i].isReadOnly()) {
        throw ReadOnlyError("the array for the output ", value.describe(), " is read-only");
      }
      requireDense(outputs[i], value);
      if (outputs[i].size() > 0) spans_.push_back({outputs[i].addresses(), i});
    }
    std::ranges::sort(spans_, {}, &Span::addresses);
    const Span* furthest = nullptr;
    for (const Span& span : spans_) {
      if (furthest != nullptr && span.addresses.first < furthest->addresses.second) {
        if (const std::optional<size_t> output = std::max(span.output, furthest->output)) {
          throw ValueError("the array for the output ", compiled_->outputs[*output].describe(),
                           " overlaps an input or another output");
        }
      }
      if (furthest == nullptr || span.addresses.second > furthest->addresses.second) {
        furthest = &span;
      }
    }
  }

  void requireOutputType(size_t i, const TensorType& type) const {
    if (i < givenOutputs_.size()) {
      const NDArray& array = givenOutputs_[i];
      if (array.dataType() == type.dtype && array.shape() == type.shape) return;
      requireSuits({.type = type, .name = compiled_->outputs[i].name}, array,
                   "the array for the output ");
    }
    if (i < compiled_->outputs.size()) return;
    const Value& past =
        compiled_->states[compiled_->stateOfOutput[i - compiled_->outputs.size()]].declared;
    if (past.type.shape.isCompatibleWith(type.shape)) return;
    throw ShapeError("the state ", past.describe(), " cannot become ", type);
  }

  std::weak_ptr<Graph> graph_;
  std::shared_ptr<const uint64_t> changes_;
  uint64_t changesSeen_ = 0;
  std::shared_ptr<RandomState> random_;
  std::optional<OwnStream> own_;
  std::shared_ptr<const CompiledGraph> compiled_;
  SharedWeights weights_;
  std::unique_ptr<Runner> runner_;
  std::vector<bool> hasState_;
  std::vector<NDArray> arguments_;  ///< As the program takes them, but for the weights.
  std::vector<NDArray> results_;
  std::span<const NDArray> givenOutputs_;
  std::vector<Span> spans_;  ///< A member so that its memory is kept.
};

ArrayList::ArrayList(std::initializer_list<NDArray> list) : span(list.begin(), list.size()) {}
ArrayList::ArrayList(const std::vector<NDArray>& list) : span(list) {}

Function::Function(Graph& graph, ValueIds inputs, ValueIds outputs, const CompileOptions& options) {
  const ExecutionOptions& ofGraph = *Session::of(graph).execution;
  CompileRequest request{std::move(inputs), std::move(outputs)};
  for (const auto& [past, present] : options.state) {
    request.state.push_back({past.resolve(graph), present.resolve(graph)});
  }
  request.shapes = options.shapes;
  request.mode = options.mode;
  request.execution = {options.threads, ofGraph.optimize, options.realtime, ofGraph.bfloat16};
  impl_ = std::make_unique<Impl>(graph, std::move(request));
}

Function::Function(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Function::Function(Function&& other) noexcept = default;
Function& Function::operator=(Function&& other) noexcept = default;
Function::~Function() = default;

Function::Impl& Function::impl() const {
  if (!impl_) throw ValueError("this Function has been moved from");
  return *impl_;
}

void Function::run(ArrayList inputs, ArrayList outputs) { impl().run(inputs, outputs, nullptr); }

void Function::run(ArrayList inputs, ArrayList outputs, const StopToken& stop) {
  impl().run(inputs, outputs, &stop);
}

std::vector<NDArray> Function::run(ArrayList inputs) { return impl().runToNewArrays(inputs); }

NDArray Function::state(const VarRef& past) const { return impl().state(past); }
void Function::setState(const VarRef& past, const NDArray& value) { impl().setState(past, value); }
void Function::setProfile(std::shared_ptr<Profile> profile) { impl().profile = std::move(profile); }
void Function::refresh() { impl().refresh(); }
Function Function::clone() const { return Function(std::make_unique<Impl>(impl())); }

}  // namespace tapeless
