#include "training/session.h"

#include "autodiff/reverse.h"
#include "graph/weights.h"
#include "tapeless/ops/builder.h"

namespace tapeless {
namespace {

struct StagedQuery {
  Query query;
  std::vector<bool> isWeight;
  std::shared_ptr<const StagedProgram> program;

  size_t bytes() const { return program->bytes(); }

  /// The present version of each weight. One that has been fed serves this run alone.
  SharedWeights weightsOf(const Graph& graph, const std::vector<NDArray>& inputs) const {
    SharedWeights weights(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!isWeight[i]) continue;
      const NDArray& data = graph.dataOf(query.sources[i]);
      weights[i] = inputs[i].isContiguous() && inputs[i].rawData() == data.rawData()
                       ? graph.weights().share(query.sources[i], data)
                       : std::make_shared<Weight>(inputs[i].contiguous());
    }
    return weights;
  }
};

StagedQuery buildQuery(const Graph& graph, const ValueIds& outputs, const ValueIds& differentiated,
                       const ValueIds& losses, const ValueIds& fed, Mode mode) {
  QueryBuilder builder(graph, mode);
  ValueIds roots = outputs;
  roots.insert(roots.end(), losses.begin(), losses.end());
  builder.feed(fed, roots);
  Vars results = builder.copy(outputs);
  const Vars ys = builder.copy(losses);
  for (const SDVariable& gradient : gradientsOfSum(ys, builder.copy(differentiated))) {
    results.push_back(gradient);
  }
  StagedQuery staged{std::move(builder).finish(results)};
  // Whoever asks for gradients is about to change the variables, so preparing those would not pay.
  for (const ValueId source : staged.query.sources) {
    const VariableType kind = source == kNoValue ? VariableType::ARRAY : graph.value(source).kind;
    staged.isWeight.push_back(kind == VariableType::CONSTANT ||
                              (kind == VariableType::VARIABLE && differentiated.empty()));
  }
  staged.program = std::make_shared<const StagedProgram>(staged.query.program, staged.isWeight);
  return staged;
}

Values pairUp(Graph& graph, const ValueIds& ids, std::span<const NDArray> arrays) {
  std::vector<Values::Entry> entries;
  for (size_t i = 0; i < ids.size(); ++i) entries.push_back({{graph, ids[i]}, arrays[i]});
  return Values(std::move(entries));
}

}  // namespace

GradientsAndOutputs Session::run(Graph& graph, const Feeds& feeds, const ValueIds& outputs,
                                 const ValueIds& differentiated, Mode mode,
                                 const RunOptions& options, std::string* schedules) const {
  mode = options.mode.value_or(mode);
  const ValueIds losses = differentiated.empty() ? ValueIds() : markedLosses(graph);
  const ValueIds fed = unusualFeeds(graph, feeds);
  PlanCache::Key key = {static_cast<int64_t>(graph.revision()), static_cast<int64_t>(mode)};
  for (const ValueIds* list : {&outputs, &differentiated, &losses, &fed}) {
    key.insert(key.end(), list->begin(), list->end());
    key.push_back(kNoValue);
  }
  const std::shared_ptr<const StagedQuery> staged = cache->get<StagedQuery>(
      key, [&] { return buildQuery(graph, outputs, differentiated, losses, fed, mode); });

  const Query& query = staged->query;
  std::vector<NDArray> inputs;
  query.gatherInputs(graph, feeds, inputs);
  if (query.keyInput) query.setKey(graph.random->forNextRun(), inputs);
  std::vector<NDArray> results(outputs.size() + differentiated.size());
  Runner runner(staged->program, staged->weightsOf(graph, inputs), cache, *execution);
  runner.schedules = schedules;
  runner.timer = options.profile;
  if (options.profile != nullptr) options.profile->countRun();
  runner.run(inputs, results, options.stop ? &*options.stop : nullptr);
  return {pairUp(graph, differentiated, std::span(results).subspan(outputs.size())),
          pairUp(graph, outputs, results)};
}

NDArray Session::eval(const SDVariable& variable, const Feeds& feeds) {
  Graph& graph = variable.graph();
  return run(graph, feeds, idsOf(graph, {variable}), {}, Mode::Inference, {}).outputs.at(variable);
}

SDVariable Session::gradient(const SDVariable& variable) {
  Graph& graph = variable.graph();
  return BuilderCall(graph, "gradient", {}, {variable, variablesOf(graph, graph.losses)}).run([&] {
    return gradientsOfSum(variablesOf(graph, markedLosses(graph)), {variable})[0];
  });
}

Values Session::infer(Graph& graph, const Feeds& feeds, const ValueIds& outputs,
                      const StopToken* stop) const {
  const RunOptions options{.stop = stop == nullptr ? std::nullopt : std::optional(*stop)};
  return run(graph, feeds, outputs, {}, Mode::Inference, options).outputs;
}

GraphFile Session::toFile(Graph& graph, bool withUpdaterState) const {
  GraphFile content{
      .graph = graph.shared_from_this(), .trainers = {}, .withMasters = withUpdaterState};
  for (const auto& [name, runner] : trainers) {
    content.trainers.push_back(runner->state().store(withUpdaterState));
  }
  return content;
}

std::shared_ptr<StepRunner> Session::addTrainer(TrainerState state) {
  requireValidName(state.name);
  const std::string name = state.name;
  if (trainers.contains(name)) throw ValueError("there are two trainers named '", name, "'");
  auto runner = std::make_shared<StepRunner>(std::move(state), cache, execution);
  runner->distribute(distribution);
  return trainers[name] = std::move(runner);
}

}  // namespace tapeless
