#include "tapeless/api/function.h"

#include <algorithm>

#include "api/session.h"
#include "graph/scheduler/runner.h"
#include "ops/queries/query.h"

namespace tapeless {

/// Its program's inputs are the caller's, in order, and then the weights.
class Function::Impl {
 public:
  Impl(Graph& graph, ValueIds inputs, ValueIds outputs, CompileOptions options,
       const ExecutionOptions& execution)
      : graph_(graph.shared_from_this()),
        inputIds_(std::move(inputs)),
        outputIds_(std::move(outputs)),
        options_(std::move(options)),
        execution_{options_.threads, execution.optimize, options_.realtime, execution.bfloat16} {
    build();
  }

  Impl(const Impl& other)
      : graph_(other.graph_),
        inputIds_(other.inputIds_),
        outputIds_(other.outputIds_),
        options_(other.options_),
        execution_(other.execution_),
        revision_(other.revision_),
        query_(other.query_),
        cache_(other.cache_),
        arguments_(other.arguments_),
        results_(outputIds_.size()) {
    if (query_.keyInput) own_ = OwnStream{graph_->random.runs++, graph_->random.restarts};
    startRunner();
  }

  /// Null unless an edit has made its plans wrong.
  std::unique_ptr<Impl> rebuiltIfStale() const {
    if (revision_ == graph_->revision()) return nullptr;
    auto rebuilt = std::make_unique<Impl>(*graph_, inputIds_, outputIds_, options_, execution_);
    rebuilt->own_ = own_;
    return rebuilt;
  }

  void refreshWeights() {
    copyWeights();
    runner_->forgetSteadyInputs();
  }

  std::vector<NDArray> runToNewArrays(ArrayList inputs, const StopToken* stop) {
    const Borrowing borrowing(*this, inputs);
    std::vector<NDArray> outputs(outputIds_.size());
    runner_->run(arguments_, outputs, stop);
    return outputs;
  }

  void run(ArrayList inputs, ArrayList outputs, const StopToken* stop) {
    requireCount("outputs", outputs.size(), outputIds_.size());
    const Borrowing borrowing(*this, inputs);
    requireSeparate(inputs, outputs);
    const Stage* stage =
        execution_.optimize ? &runner_->prepare(std::span<const NDArray>(arguments_)) : nullptr;
    const bool knowsTypes = stage != nullptr && !stage->rest;
    for (size_t i = 0; i < outputs.size() && knowsTypes; ++i) {
      requireOutputType(i, outputs[i], stage->plan.outputTypes[i]);
      results_[i] = outputs[i];
    }
    runner_->run(arguments_, results_, stop);
    for (size_t i = 0; i < outputs.size() && !knowsTypes; ++i) {
      requireOutputType(i, outputs[i], {results_[i].dataType(), results_[i].shape()});
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!results_[i].overlaps(outputs[i])) outputs[i].copyFrom(results_[i]);
    }
  }

 private:
  /// Holds the caller's arrays for the length of one run.
  class Borrowing {
   public:
    Borrowing(Impl& function, ArrayList inputs) : function_(function) {
      function.requireInputs(inputs);
      std::ranges::copy(inputs, function.arguments_.begin());
      if (function.query_.keyInput) {
        function.query_.setKey(function.nextRandom(), function.arguments_);
      }
    }
    ~Borrowing() {
      std::fill_n(function_.arguments_.begin(), function_.inputIds_.size(), NDArray());
      std::ranges::fill(function_.results_, NDArray());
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

  RandomStream nextRandom() {
    const RandomState& random = graph_->random;
    if (!own_) return random.forNextRun();
    if (const uint64_t restarts = random.restarts; restarts != own_->restarts) {
      own_ = OwnStream{own_->number, restarts};
    }
    return random.forClone(own_->number).branch(own_->runs++);
  }

  const Program& program() const { return *query_.program; }
  const Value& inputValue(size_t i) const { return program().graph->value(program().inputs[i]); }
  const Value& outputValue(size_t i) const { return program().graph->value(program().outputs[i]); }

  static void requireCount(std::string_view what, size_t given, size_t wanted) {
    if (given != wanted) throw ValueError("the function has ", wanted, " ", what, ", not ", given);
  }

  TensorType plannedType(size_t i) const {
    const Value& input = graph_->value(inputIds_[i]);
    if (options_.shapes.empty()) return input.type;
    if (const std::optional<Shape> shape = unifyShapes(input.type.shape, options_.shapes[i])) {
      return {input.type.dtype, *shape};
    }
    throw ShapeError("the input ", input.describe(), " cannot have the shape ", options_.shapes[i]);
  }

  void build() {
    if (options_.realtime && !execution_.optimize) {
      throw ValueError("it cannot run in real time after setOptimize(false), which allocates");
    }
    if (!options_.shapes.empty()) {
      requireCount("input shapes", options_.shapes.size(), inputIds_.size());
    }
    QueryBuilder builder(*graph_, options_.mode);
    for (size_t i = 0; i < inputIds_.size(); ++i) {
      const Value& input = graph_->value(inputIds_[i]);
      if (input.kind != VariableType::PLACEHOLDER ||
          std::ranges::count(inputIds_, inputIds_[i]) > 1) {
        throw ValueError("the input ", input.describe(), " must be a placeholder, listed once");
      }
      builder.addInput(options_.realtime ? plannedType(i) : input.type, inputIds_[i]);
    }
    const Vars outputs = builder.copy(outputIds_);
    std::vector<bool>& isWeight = builder.program().steadyInputs;
    isWeight.resize(builder.sources().size());
    for (size_t i = inputIds_.size(); i < builder.sources().size(); ++i) {
      const ValueId source = builder.sources()[i];
      isWeight[i] = source != kNoValue;
      if (source == kNoValue || graph_->value(source).kind != VariableType::PLACEHOLDER) continue;
      throw ValueError("the outputs need the placeholder ", graph_->value(source).describe(),
                       ", which is not among the inputs");
    }
    query_ = std::move(builder).finish(outputs);
    revision_ = graph_->revision();
    arguments_.assign(query_.sources.size(), {});
    results_.resize(outputIds_.size());
    copyWeights();
    startRunner();
  }

  /// All of them, or none if memory runs out.
  void copyWeights() {
    std::vector<NDArray> copies = arguments_;
    for (size_t i = inputIds_.size(); i < copies.size(); ++i) {
      if (i != query_.keyInput) copies[i] = graph_->value(query_.sources[i]).array.dup();
    }
    arguments_ = std::move(copies);
  }

  void startRunner() {
    if (query_.keyInput) {
      arguments_[*query_.keyInput] = NDArray();  // A clone must not share it.
      query_.setKey(RandomStream(0), arguments_);
    }
    runner_.emplace(query_.program, cache_, execution_);
    std::vector<Shape> shapes;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      shapes.push_back(i < inputIds_.size() ? plannedType(i).shape : arguments_[i].shape());
      if (!shapes[i].hasUnknownDimension()) continue;
      if (!options_.realtime) return;
      throw ValueError("realtime needs every size of ", inputValue(i).describe(),
                       ". Give it in .shapes");
    }
    if (!execution_.optimize) return;
    const Stage& stage = runner_->prepare(std::span<const Shape>(shapes));
    if (options_.realtime) requireRealtime(stage);
  }

  void requireRealtime(const Stage& stage) const {
    const auto refuse = [](const std::shared_ptr<const Call>& call, std::string_view cause) {
      ValueError error("it cannot run in real time, because ", cause);
      if (call) call->explain(error);
      return error;
    };
    if (stage.rest) {
      throw refuse(stage.rest->graph->node(stage.shapeFinders[0]).call,
                   "its shape depends on data");
    }
    for (const Plan::Step& step : stage.plan.steps) {
      if (step.allocates) throw refuse(step.call, "its kernel allocates");
    }
    for (const ValueIds* ids : {&program().inputs, &program().outputs}) {
      for (const ValueId id : *ids) {
        const Value& value = program().graph->value(id);
        if (value.type.dtype == DataType::UTF8) {
          throw refuse(nullptr, value.describe() + " is text");
        }
      }
    }
  }

  void requireDense(const NDArray& array, const Value& value) const {
    if (!options_.realtime || array.isContiguous()) return;
    throw ValueError("in real time the array for ", value.describe(), " must be contiguous");
  }

  void requireInputs(ArrayList inputs) const {
    requireCount("inputs", inputs.size(), inputIds_.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      requireSuits(inputValue(i), inputs[i], "the input ");
      requireDense(inputs[i], inputValue(i));
    }
  }

  void requireSeparate(ArrayList inputs, ArrayList outputs) const {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto overlaps = [&](const NDArray& other) { return outputs[i].overlaps(other); };
      if (std::ranges::any_of(inputs, overlaps) ||
          std::ranges::any_of(outputs.first(i), overlaps)) {
        throw ValueError("the array for the output ", outputValue(i).describe(),
                         " overlaps an input or another output");
      }
      if (outputs[i].isReadOnly()) {
        throw ReadOnlyError("the array for the output ", outputValue(i).describe(),
                            " is read-only");
      }
      requireDense(outputs[i], outputValue(i));
    }
  }

  void requireOutputType(size_t i, const NDArray& array, const TensorType& type) const {
    if (array.dataType() == type.dtype && array.shape() == type.shape) return;
    requireSuits({.type = type, .name = graph_->value(outputIds_[i]).name}, array,
                 "the array for the output ");
  }

  std::shared_ptr<Graph> graph_;
  ValueIds inputIds_;
  ValueIds outputIds_;
  CompileOptions options_;
  ExecutionOptions execution_;
  uint64_t revision_ = 0;
  Query query_;
  std::optional<OwnStream> own_;
  std::shared_ptr<PlanCache> cache_ = std::make_shared<PlanCache>();
  std::vector<NDArray> arguments_;
  std::vector<NDArray> results_;
  std::optional<Runner> runner_;
};

ArrayList::ArrayList(std::initializer_list<NDArray> list) : span(list.begin(), list.size()) {}
ArrayList::ArrayList(const std::vector<NDArray>& list) : span(list) {}

Function::Function(Graph& graph, ValueIds inputs, ValueIds outputs, const CompileOptions& options)
    : impl_(std::make_unique<Impl>(graph, std::move(inputs), std::move(outputs), options,
                                   *Session::of(graph).execution)) {}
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

std::vector<NDArray> Function::run(ArrayList inputs) {
  return impl().runToNewArrays(inputs, nullptr);
}
void Function::refresh() {
  if (std::unique_ptr<Impl> rebuilt = impl().rebuiltIfStale()) {
    impl_ = std::move(rebuilt);
  } else {
    impl_->refreshWeights();
  }
}

Function Function::clone() const { return Function(std::make_unique<Impl>(impl())); }

}  // namespace tapeless
